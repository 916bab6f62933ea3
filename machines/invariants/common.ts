// What must hold of every mission and every run.
import { turnOf, type Effect, type Input, type Job } from '../messages.ts'
import { jobNamedBy, rootIn, type World } from './witness.ts'

/** One taken step. */
export interface Seen {
  input: Input
  effects: Effect[]
  before: World
  after: World
}

export interface Invariant<Step = Seen> {
  statement: string
  /** Absent where only a search of all states can tell. */
  holds?: (step: Step) => boolean
}

const distinct = (values: (number | null)[]) =>
  values.every((value, index) => value === null || values.indexOf(value) === index)

export const commonInvariants = {
  'stale-changes-nothing': {
    statement: 'A second launch, or a late or repeated report on a job that has ended, changes nothing.',
    holds({ input, before }) {
      const record = rootIn(before)?.record
      if (input.event.type === 'launch') return record === undefined
      const named = jobNamedBy(input)
      return named === null || (record?.running.some(({ id }) => id === named) ?? false)
    },
  },
  'one-job-at-a-time': {
    statement:
      'A task has at most one live job, a mission at most one final check, and a member at most one assignment. An attempt or a review lives exactly as long as its job, and the machines say when each job ends.',
    holds({ before, after, effects }) {
      const { record, snapshot } = rootIn(after)!
      const { running } = record
      const { live } = snapshot.context
      const runs = ({ id }: Job) => running.some((job) => job.id === id)
      const lives = (job: Job) => after(turnOf(job))?.snapshot.status === 'active'
      const ran = rootIn(before)?.record.running ?? []
      const ended = ran.filter((job) => !running.includes(job))
      const announced = effects.flatMap((effect) => (effect.type === 'end' ? effect.job : []))
      return (
        distinct(running.map(({ task }) => task ?? -1)) &&
        distinct(running.map(({ member }) => member)) &&
        live.length === running.length &&
        live.every(runs) &&
        announced.length === ended.length &&
        ended.every(({ id }) => announced.includes(id)) &&
        [...running.filter((job) => !ran.includes(job)), ...ended].every(
          (job) => job.member === null || lives(job) === runs(job),
        )
      )
    },
  },
  'held-means-idle': {
    statement: 'Nothing starts or runs while a mission or a run is paused, stopped or out of budget.',
    holds({ after }) {
      const { heldBy, running } = rootIn(after)!.record
      return heldBy === null || running.length === 0
    },
  },
  'no-dead-end': {
    statement:
      'A running mission or run can always go on without its owner, until it is completed or all that is left waits on an open notice.',
  },
  'remedies-work': {
    statement: 'Each remedy that an open notice offers is accepted, and closes the notice.',
  },
  'no-endless-loop': {
    statement:
      'Without the owner, every mission or run ends in finitely many steps, if the host restarts only finitely often.',
  },
  'never-throws': { statement: 'No input makes a machine throw.' },
} satisfies Record<string, Invariant>
