// A run's stages as tasks: one for each agent, in the same order in every milestone.
import { taskSchema } from '../../schemas/plan.ts'
import type { TaskSpec } from '../runtime/facts.ts'
import type { Ledger } from '../runtime/ledger.ts'
import { read, type Brief, type Output, type RunStage } from './journal.ts'

const placesOf = ({ stages }: Brief) =>
  stages.flatMap((stage) => Array.from({ length: stage.count }, (_, index) => ({ stage, copy: index + 1 })))

export const tasksPerMilestone = (brief: Brief): number => placesOf(brief).length

export function placeOf(brief: Brief, task: number): { stage: RunStage; copy: number; milestone: number } {
  const places = placesOf(brief)
  return { ...places[task % places.length]!, milestone: Math.floor(task / places.length) + 1 }
}

export const tasksOf = (brief: Brief, stage: string, milestone: number): number[] =>
  placesOf(brief).flatMap((place, index, all) =>
    place.stage.id === stage ? [(milestone - 1) * all.length + index] : [],
  )

/** What a stage's agents returned. Those that failed left nothing. */
export const outputsOf = (ledger: Ledger, brief: Brief, stage: string, milestone: number): Output[] =>
  tasksOf(brief, stage, milestone).flatMap((task) => read(ledger, `output ${task}`) ?? [])

export const makerOf = ({ stages }: Brief, artifact: string): RunStage | undefined =>
  stages.find((stage) => stage.artifact === artifact)

/** The run's result as this milestone left it. */
export function resultOf(ledger: Ledger, brief: Brief, milestone: number): string | undefined {
  const maker = makerOf(brief, brief.completion)
  return maker ? outputsOf(ledger, brief, maker.id, milestone)[0]?.text : brief.objective
}

function idOf(brief: Brief, task: number): string {
  const { stage, copy, milestone } = placeOf(brief, task)
  return `${brief.climb ? `${milestone}.` : ''}${stage.id}${stage.count > 1 ? `.${copy}` : ''}`
}

const blank = taskSchema.parse({ id: 'stage', objective: 'stage', kind: 'research', maxRework: 0 })

export const taskSpecs = (brief: Brief, milestone: number): TaskSpec[] =>
  brief.stages.flatMap(({ id, needs, prompt, specialist }) =>
    tasksOf(brief, id, milestone).map((task) => ({
      ...blank,
      id: idOf(brief, task),
      objective: prompt || brief.title,
      needs: needs.flatMap((need) => tasksOf(brief, need, milestone)).map((need) => idOf(brief, need)),
      budget: brief.roles[specialist]!.budget,
      origin: 'plan' as const,
    })),
  )

export const conversationOf = (run: string, brief: Brief, task: number): string =>
  brief.conversation ?? `${run}-${task}`
