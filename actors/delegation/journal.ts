// What a delegation or a strategy keeps in its journal, beside what every mission keeps.
import type { Budget } from '../../schemas/budget.ts'
import type { Fault } from '../../support/refusal.ts'
import type { RouteCandidate } from '../../specialists/specialist.ts'
import type { Advancement, Contract, PauseReason } from '../../specialists/strategy.ts'
import type { Fact } from '../runtime/facts.ts'
import type { Ledger } from '../runtime/ledger.ts'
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
export interface Brief {
  title: string
  objective: string
  strategy: string | null
  heritage: InheritedPolicy
  roles: Record<string, Role>
  stages: RunStage[]
  /** The artifact that is its result. */
  completion: string
  maxConcurrent: number
  maxOutputBytes: number
  budget: Budget
  /** Set when it repeats its stages, milestone by milestone. `planner` and `verifier` are stages. */
  climb?: Advancement & { planner: string; verifier: string; maxStarts: number }
  /** Set when it goes on with the conversation of an earlier delegation. */
  conversation?: string
}

/** What the planner and the verifier of a milestone report beside their results. */
export interface MilestoneReport {
  concerns?: PauseReason[]
  verified?: boolean
  progress?: boolean
  done?: boolean
  artifacts?: string[]
}

export interface Output {
  /** Prose, or the JSON of a structured result. */
  text: string
  milestone?: MilestoneReport
}

export interface Switch {
  from: Route
  to: Route
  code: string
}

/** How one agent's task has gone so far. */
export interface Progress {
  begun?: true
  route?: Route
  switches?: Switch[]
  /** How many steering messages it has been given. */
  heard?: number
  failure?: Fault
  /** Its stage goes on without it. */
  excused?: true
}

interface Data {
  brief: Brief
  steering: string[]
  /** Why no further agent may start until the run is resumed. */
  gate: Fault | null
  /** Why it rests without a result. `paused` tells a planned rest from a failure. */
  halt: (Fault & { paused: boolean }) | null
  /** Whether its owner knows that it rests. */
  told: boolean
  /** How many tasks were accepted when it was last resumed. */
  resumedAt: number
  [task: `progress ${number}`]: Progress
  [task: `output ${number}`]: Output
}

export const read = <Key extends keyof Data>({ data }: Ledger, key: Key): Data[Key] | undefined =>
  data.get(key) as Data[Key] | undefined

export const note = <Key extends keyof Data>(key: Key, value: Data[Key]): Fact => ({
  type: 'data',
  key,
  value,
})

export const briefOf = (ledger: Ledger): Brief => read(ledger, 'brief')!

export const progressOf = (ledger: Ledger, task: number): Progress => read(ledger, `progress ${task}`) ?? {}

export const progressed = (ledger: Ledger, task: number, changes: Progress): Fact =>
  note(`progress ${task}`, { ...progressOf(ledger, task), ...changes })
