// Which decision lifts which cause. The statecharts guard their transitions with these tables, and the
// notices, the panel's buttons and the proof read the same ones. Plain data, so a view needs no XState.
import type { Decision, MissionCause, MissionEvent, TaskCause } from './messages.ts'

/** A decision that a notice can offer. */
export type Remedy = Exclude<Decision['type'], 'resume' | 'reassign' | 'recheck'> | 'replace' | 'add'

interface Remedies {
  /** What the notice offers, best first. The proof shows that each of them closes it. */
  offered: readonly Remedy[]
  /** Decisions that are meant for something else, and lift this cause too. */
  also: readonly Decision['type'][]
}

export const taskRemedies: Record<TaskCause, Remedies> = {
  question: { offered: ['answer', 'replace', 'cancel'], also: ['retry', 'amend', 'reassign'] },
  provider_failed: { offered: ['retry', 'cancel'], also: ['resume', 'amend', 'reassign'] },
  task_budget_exhausted: { offered: ['raise_budget', 'replace', 'cancel'], also: ['retry'] },
  rework_exhausted: { offered: ['raise_rework', 'amend', 'replace', 'cancel'], also: ['recheck'] },
  conflicts_exhausted: { offered: ['retry', 'replace', 'cancel'], also: ['amend'] },
  member_failed: { offered: ['retry', 'replace', 'cancel'], also: ['resume', 'amend', 'reassign'] },
  check_faulted: { offered: ['retry', 'amend', 'cancel'], also: ['uphold', 'resume', 'reassign', 'recheck'] },
  review_path_missing: { offered: ['add_member', 'replace', 'cancel'], also: [] },
  challenge_open: { offered: ['retry', 'uphold', 'replace', 'cancel'], also: [] },
  prerequisite_cancelled: { offered: ['retry', 'replace', 'cancel'], also: [] },
}

export const missionRemedies: Record<MissionCause, Remedies> = {
  criteria_uncovered: { offered: ['add'], also: ['retry'] },
  check_failing: { offered: ['add', 'amend', 'retry'], also: [] },
  check_faulted: { offered: ['retry', 'amend'], also: ['resume'] },
  budget_exhausted: { offered: ['raise_budget'], also: [] },
}

export const lifts = <Cause extends string>(
  table: Record<Cause, Remedies>,
  cause: Cause | null,
  decision: string,
): boolean =>
  cause !== null && [...table[cause].offered, ...table[cause].also].some((each) => each === decision)

/** What a decision about the whole mission means for each of its blocked tasks. */
const forTasks = { retry: 'resume', resume: 'resume', amend: 'recheck', add_member: 'add_member' } as const

/** The inputs of one decision, in order. Each machine takes only those that apply to it. */
export function inputsOf(decision: MissionEvent, blockedTasks: readonly number[]): MissionEvent[] {
  if (!(decision.type in forTasks)) return [decision]
  const type = forTasks[decision.type as keyof typeof forTasks]
  return [decision, ...blockedTasks.map((task) => ({ type: 'decide', task, decision: { type } }) as const)]
}
