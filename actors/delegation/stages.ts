// A run's stages as tasks: one for each agent, in the same order in every milestone.
import { taskSchema } from '../../schemas/plan.ts'
import type { TaskSpec } from '../runtime/facts.ts'
import type { Ledger } from '../runtime/ledger.ts'
import type { AgentResult, RunSpec, RunStage } from '../runtime/run-facts.ts'

const placesOf = ({ stages }: RunSpec) =>
  stages.flatMap((stage) => Array.from({ length: stage.count }, (_, index) => ({ stage, copy: index + 1 })))

export const tasksPerMilestone = (spec: RunSpec): number => placesOf(spec).length

export function placeOf(spec: RunSpec, task: number): { stage: RunStage; copy: number; milestone: number } {
  const places = placesOf(spec)
  return { ...places[task % places.length]!, milestone: Math.floor(task / places.length) + 1 }
}

export const tasksOf = (spec: RunSpec, stage: string, milestone: number): number[] =>
  placesOf(spec).flatMap((place, index, all) =>
    place.stage.id === stage ? [(milestone - 1) * all.length + index] : [],
  )

/** What a stage's agents returned. Those that failed left nothing. */
export const answersOf = (ledger: Ledger, spec: RunSpec, stage: string, milestone: number): AgentResult[] =>
  tasksOf(spec, stage, milestone).flatMap((task) => ledger.task(task).answer ?? [])

export const makerOf = ({ stages }: RunSpec, artifact: string): RunStage | undefined =>
  stages.find((stage) => stage.artifact === artifact)

/** The run's result as this milestone left it. */
export function runResult(ledger: Ledger, spec: RunSpec, milestone: number): string | undefined {
  const maker = makerOf(spec, spec.completion)
  return maker ? answersOf(ledger, spec, maker.id, milestone)[0]?.text : spec.objective
}

function idOf(spec: RunSpec, task: number): string {
  const { stage, copy, milestone } = placeOf(spec, task)
  return `${spec.milestones ? `${milestone}.` : ''}${stage.id}${stage.count > 1 ? `.${copy}` : ''}`
}

const blank = taskSchema.parse({ id: 'stage', objective: 'stage', kind: 'research', maxRework: 0 })

export const taskSpecs = (spec: RunSpec, milestone: number): TaskSpec[] =>
  spec.stages.flatMap(({ id, needs, prompt, specialist }) =>
    tasksOf(spec, id, milestone).map((task) => ({
      ...blank,
      id: idOf(spec, task),
      objective: prompt || spec.title,
      needs: needs.flatMap((need) => tasksOf(spec, need, milestone)).map((need) => idOf(spec, need)),
      budget: spec.roles[specialist]!.budget,
      origin: 'plan' as const,
    })),
  )

export const agentConversation = (run: string, spec: RunSpec, task: number): string =>
  spec.conversation ?? `${run}-${task}`
