// What an attempt and a review have in common: one member's turns on one job.
import { toMission, type Effect, type Job, type Result } from './messages.ts'
import type { TurnContext } from './snapshot.ts'

export const noJob: Job = { id: 0, kind: 'work', task: null, member: null }

export const jobEffect = ({ job }: TurnContext, type: 'run' | 'nudge' | 'halt'): Effect => ({ type, job })

export const finishing = ({ job }: TurnContext, result: Result) =>
  toMission({ type: 'finish', job: job.id, result })
