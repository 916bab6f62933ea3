// The bounds and the rules that the scheduler and the notices must agree on with the statecharts.
import type { MissionCause, TaskCause } from './messages.ts'
import type { TaskContext } from './snapshot.ts'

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

export type Remedy =
  | 'retry'
  | 'answer'
  | 'raise_rework'
  | 'raise_budget'
  | 'uphold'
  | 'add_member'
  | 'add'
  | 'amend'
  | 'replace'
  | 'cancel'

/** What each notice offers. The proof shows that every one of them is accepted. */
export const taskRemedies: Record<TaskCause, readonly Remedy[]> = {
  question: ['answer', 'replace', 'cancel'],
  provider_failed: ['retry', 'cancel'],
  task_budget_exhausted: ['raise_budget', 'replace', 'cancel'],
  rework_exhausted: ['raise_rework', 'amend', 'replace', 'cancel'],
  conflicts_exhausted: ['retry', 'replace', 'cancel'],
  member_failed: ['retry', 'replace', 'cancel'],
  check_faulted: ['retry', 'amend', 'cancel'],
  review_path_missing: ['add_member', 'replace', 'cancel'],
  challenge_open: ['retry', 'uphold', 'replace', 'cancel'],
  prerequisite_cancelled: ['retry', 'replace', 'cancel'],
}

export const missionRemedies: Record<MissionCause, readonly Remedy[]> = {
  criteria_uncovered: ['add'],
  check_failing: ['add', 'amend', 'retry'],
  check_faulted: ['retry', 'amend'],
  budget_exhausted: ['raise_budget'],
}
