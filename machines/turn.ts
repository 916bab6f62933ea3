// What an attempt and a review have in common: one member's turns on one job.
import type { MemberJob, Order, Output, Result } from './messages.ts'
import type { TurnContext } from './snapshot.ts'

export const noJob: MemberJob = { id: 0, kind: 'work', task: 0, member: 0 }

/** A member that went back to work after a reminder has not stalled, so it gets up to two more. */
export const hasWorked = ({ event }: { event: { type: string; worked?: boolean } }): boolean =>
  event.worked === true

export const jobEffect = ({ job }: TurnContext, type: 'run' | 'nudge' | 'halt'): Order => ({ type, job })

export const finishing = ({ job }: TurnContext, result: Result): Output => ({
  type: 'send',
  to: job.kind === 'delegate' ? 'run' : 'mission',
  event: { type: 'finish', job: job.id, result },
})
