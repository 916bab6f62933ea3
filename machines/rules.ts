// The bounds and the rules that the schedulers must agree on with the statecharts.
import type { AgentGroup } from './messages.ts'
import type { QueueContext, RunContext, TaskContext } from './snapshot.ts'

export const bounds = {
  /** Further tries of a job that came to nothing. */
  faults: 1,
  /** Times that a merge may send a task back. */
  conflicts: 3,
  /** Repair tasks that a mission opens by itself. */
  repairs: 2,
  /** Tasks that members may add. */
  proposals: 8,
} as const

/** A criterion that only the task of a sync covers: the head holds all accepted work again. */
export const wholeAgain = -1

export const mayWrite = ({ author, reviewer, reviewed }: TaskContext, member: number | null): boolean =>
  member !== null && (author === null ? !reviewed || member !== reviewer : member === author)

export const mayReview = ({ authors, reviewer }: TaskContext, member: number | null): boolean =>
  member !== null && !authors.includes(member) && (reviewer === null || member === reviewer)

/** A handoff goes to someone new, and must leave a member who can still review. */
export const mayTakeOver = (task: TaskContext, member: number, team: number): boolean =>
  task.pins.author === null &&
  member < team &&
  member !== task.reviewer &&
  !task.authors.includes(member) &&
  task.authors.length + 2 <= team

/** The tasks that come before this one in a list, or all of them if it is not there. */
export const ahead = (list: readonly number[], task: number): readonly number[] =>
  list.includes(task) ? list.slice(0, list.indexOf(task)) : list

/** A task waits only for one that came first, so no two can wait for each other. */
export const mayWait = ({ line, turns }: QueueContext, task: number, behind: number): boolean =>
  ahead(line, task).includes(behind) || ahead(turns, task).includes(behind)

/** The stage of the agent at this place, with the place of that stage's first agent. */
export function stageOf(
  stages: readonly AgentGroup[],
  agent: number,
): AgentGroup & { index: number; first: number } {
  let first = 0
  for (const [index, stage] of stages.entries()) {
    if (agent < first + stage.count) return { ...stage, index, first }
    first += stage.count
  }
  throw new Error(`A run has no agent ${agent}`)
}

/** The task of the agent at this place. Tasks are numbered on from one milestone to the next. */
export const taskAt = ({ milestone, agents }: RunContext, place: number): number =>
  (milestone - 1) * agents.length + place

/** The tasks of a run that may start now. */
export function readyTasks(run: RunContext): number[] {
  const { stages, agents, live } = run
  const open = agents.flatMap((agent, place) =>
    agent === 'open' ? { place, stage: stageOf(stages, place) } : [],
  )
  const unfinished = new Set(open.map(({ stage }) => stage.index))
  return open
    .filter(({ stage }) => !stage.needs.some((need) => unfinished.has(need)))
    .map(({ place }) => taskAt(run, place))
    .filter((task) => !live.some((job) => job.task === task))
}
