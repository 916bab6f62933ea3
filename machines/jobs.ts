// What a mission and a run have in common: each lists its live jobs, and says when one ends.
import { turnOf, type Job, type Output } from './messages.ts'

export const withJob = (live: readonly Job[], job: Job): Job[] => [...live, job].sort((a, b) => a.id - b.id)

export const isFree = ({ live, team }: { live: readonly Job[]; team: number }, member: number): boolean =>
  member < team && !live.some((job) => job.member === member)

export const ending = (job: number, abandoned = false): Output => ({
  type: 'end',
  job,
  ...(abandoned && { abandoned }),
})

/** Ends a job before it has a result. */
export const halting = (job: Job): Output[] => [
  ...(job.member === null ? [] : [{ type: 'send', to: turnOf(job), event: { type: 'halt' } } as Output]),
  { type: 'halt', job },
  ending(job.id),
]
