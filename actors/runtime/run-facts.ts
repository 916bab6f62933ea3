// What the journal of a delegation or a strategy records, beside the facts that it shares with a mission's.
import type { RunEvent } from '../../machines/messages.ts'
import type { Budget } from '../../schemas/budget.ts'
import type { Fault } from '../../support/refusal.ts'
import type { RouteCandidate } from '../../specialists/specialist.ts'
import type { Advancement, Contract, PauseReason } from '../../specialists/strategy.ts'
import type { InheritedPolicy, Policy, Route } from '../ports/host.ts'

export const runKind = 'delegation'

export const isRunId = (id: string | undefined): id is `d-${string}` => id?.startsWith('d-') === true

/** A specialist, as it was when the run began. */
export interface Role {
  backend: string
  native: boolean
  policy: Policy
  routes: RouteCandidate[]
  result: Contract
  budget: Budget
  maxDepth?: number
}

export interface RunStage {
  id: string
  member: string
  specialist: string
  /** How many agents it starts, and how many of them may fail. */
  count: number
  spare: number
  /** The stages that end before it, and the artifacts that it reads. */
  needs: string[]
  inputs: string[]
  artifact: string
  prompt: string
}

/** All that a run needs, fixed at its start. A lone delegation is a run of one stage. */
export interface RunSpec {
  title: string
  objective: string
  strategy: string | null
  inherited: InheritedPolicy
  roles: Record<string, Role>
  stages: RunStage[]
  /** The artifact that is its result. */
  completion: string
  maxConcurrent: number
  maxOutputBytes: number
  budget: Budget
  /** Set when it repeats its stages, milestone by milestone. `planner` and `verifier` are stages. */
  milestones?: Advancement & { planner: string; verifier: string; maxStarts: number }
  /** Set when it goes on with the conversation of an earlier delegation. */
  conversation?: string
}

/** The same run in the numbers that its machine knows. */
export const launchOf = ({ maxConcurrent, stages, milestones }: RunSpec): RunEvent => ({
  type: 'launch',
  team: maxConcurrent,
  stages: stages.map(({ count, spare, needs }) => ({
    count,
    spare,
    needs: needs.map((need) => stages.findIndex(({ id }) => id === need)),
  })),
  milestones: milestones?.maxMilestones ?? null,
})

/** What the planner and the verifier of a milestone report beside their results. */
export interface MilestoneReport {
  concerns?: PauseReason[]
  verified?: boolean
  progress?: boolean
  done?: boolean
  artifacts?: string[]
}

export interface AgentResult {
  /** Prose, or the JSON of a structured result. */
  text: string
  milestone?: MilestoneReport
}

export interface Switch {
  from: Route
  to: Route
  code: string
}

export type RunFact =
  | { type: 'run_spec'; spec: RunSpec }
  /** An agent asks a route for the first time, or starts outside the host. */
  | { type: 'routed'; task: number; route: Route | null }
  | { type: 'answered'; task: number; answer: AgentResult }
  | { type: 'failed'; task: number; failure: Fault }
  | { type: 'steered'; text: string }
  /** Why no further agent may start. */
  | { type: 'held'; reason: Fault }
  /** `ended` counts the agents that had ended by then. */
  | { type: 'resumed'; ended: number }
