// What must always hold. `muster prove` checks these on every step that can happen, and `muster audit`
// on every step that did. Each looks only at what the step touched.
import type { Effect, Input, Job, JobKind } from './messages.ts'
import { bounds } from './rules.ts'
import { stateOf, type MissionContext, type TaskContext } from './snapshot.ts'
import { jobNamedBy, missionIn, taskIn } from './witness.ts'
import type { Cell, MissionRecord, TaskRecord, World } from './witness.ts'

type Task = Cell<TaskContext, TaskRecord>

/** One taken step. */
export interface Seen {
  input: Input
  effects: Effect[]
  before: World
  after: World
  /** The mission after the step, and each task that the step touched. */
  mission: Cell<MissionContext, MissionRecord>
  touched: { was: Task | undefined; now: Task }[]
}

export interface Invariant {
  statement: string
  /** Absent where only a search of all states can tell. */
  holds?: (seen: Seen) => boolean
}

const range = (length: number) => Array.from({ length }, (_, index) => index)
const distinct = (values: (number | null)[]) =>
  values.every((value, index) => value === null || values.indexOf(value) === index)
const isCompleted = ({ mission }: Seen) => stateOf(mission.snapshot) === 'completed'

/** Whether every job of this kind that the step started passes the test. */
const starts = ({ effects, after }: Seen, kind: JobKind, test: (task: TaskRecord, job: Job) => boolean) =>
  effects.every(
    (effect) =>
      effect.type !== 'run' ||
      effect.job.kind !== kind ||
      (effect.job.task !== null && test(taskIn(after, effect.job.task).record, effect.job)),
  )

const accepts = ({ touched }: Seen, test: (task: TaskRecord) => boolean) =>
  touched.every(
    ({ was, now }) =>
      stateOf(now.snapshot) !== 'accepted' || was?.record.fate === 'merged' || test(now.record),
  )

const openIn = (touched: Seen['touched']) =>
  touched.flatMap(({ now }) => (now.record.fate === 'open' ? now : []))

function lastSuccessor(world: World, index: number): TaskRecord {
  let { record } = taskIn(world, index)
  while (record.successor !== null) record = taskIn(world, record.successor).record
  return record
}

export const invariants = {
  'complete-means-accepted': {
    statement:
      'A completed mission has accepted every task that the owner did not replace or cancel, and those tasks cover every criterion.',
    holds(seen) {
      if (!isCompleted(seen)) return true
      const { tasks, criteria } = seen.mission.record
      const records = range(tasks).map((index) => taskIn(seen.after, index).record)
      const covered = new Set(records.flatMap(({ fate, covers }) => (fate === 'merged' ? covers : [])))
      return records.every(({ fate }) => fate !== 'open') && range(criteria).every((one) => covered.has(one))
    },
  },
  'delivered-tree-is-green': {
    statement: 'Completion rests on green checks of the very tree that is delivered.',
    holds(seen) {
      const { event } = seen.input
      const { head, verified } = seen.mission.snapshot.context
      return !isCompleted(seen) || (event.type === 'verified' && event.head === head && verified === head)
    },
  },
  'independent-verdict': {
    statement:
      'A reviewed task is accepted only on a verdict on its latest submission, backed by checks or evidence, from a member who did not write it.',
    holds: (seen) =>
      starts(seen, 'review', ({ writers }, { member }) => member !== null && !writers.includes(member)) &&
      accepts(seen, ({ reviewed, acceptedBy }) => !reviewed || acceptedBy !== null),
  },
  'never-past-red': {
    statement: 'No task is reviewed or accepted unless the checks are green on its latest submission.',
    holds: (seen) =>
      starts(seen, 'review', ({ green }) => green !== null) && accepts(seen, ({ green }) => green !== null),
  },
  'rework-is-bounded': {
    statement:
      'Rework never passes its allowance, and work that was turned down is tried again only once it or its task has changed.',
    holds: (seen) =>
      seen.touched.every(({ now: { record } }) => record.reworks <= record.allowance) &&
      starts(seen, 'check', ({ turnedDown }) => !turnedDown),
  },
  'one-job-at-a-time': {
    statement:
      'A task has at most one live job, the mission at most one final check, and a member at most one assignment. An attempt or a review lives exactly as long as its job.',
    holds({ before, after, mission: { record, snapshot } }) {
      const { running } = record
      const { live } = snapshot.context
      const runs = ({ id }: Job) => running.some((job) => job.id === id)
      const lives = ({ id, kind }: Job) =>
        after(kind === 'work' ? `attempt/${id}` : `review/${id}`)?.snapshot.status === 'active'
      const ran = missionIn(before)?.record.running ?? []
      const startedOrEnded = [
        ...running.filter((job) => !ran.includes(job)),
        ...ran.filter((job) => !running.includes(job)),
      ]
      return (
        distinct(running.map(({ task }) => task ?? -1)) &&
        distinct(running.map(({ member }) => member)) &&
        live.length === running.length &&
        live.every(runs) &&
        startedOrEnded.every((job) => job.member === null || lives(job) === runs(job))
      )
    },
  },
  'stale-changes-nothing': {
    statement: 'A second launch, or a late or repeated report on a job that has ended, changes nothing.',
    holds({ input, before }) {
      const record = missionIn(before)?.record
      if (input.event.type === 'launch') return record === undefined
      const named = jobNamedBy(input)
      return named === null || (record?.running.some(({ id }) => id === named) ?? false)
    },
  },
  'prerequisites-first': {
    statement:
      'No task starts before its prerequisites, or their replacements, are accepted, unless the owner cancelled one and chose to go on.',
    holds: (seen) =>
      starts(seen, 'work', ({ needs, waived }) =>
        needs.every((need) => {
          const { fate } = lastSuccessor(seen.after, need)
          return fate === 'merged' || (fate === 'cancelled' && waived)
        }),
      ),
  },
  'merged-once': {
    statement: 'Accepted work is merged exactly once, one merge at a time, and never reopens.',
    holds: (seen) =>
      seen.mission.record.head === seen.mission.snapshot.context.head &&
      seen.mission.record.running.filter(({ kind }) => kind === 'merge').length <= 1 &&
      starts(seen, 'merge', ({ fate }) => fate === 'open') &&
      seen.touched.every(
        ({ was, now }) =>
          (now.record.fate === 'merged') === (stateOf(now.snapshot) === 'accepted') &&
          (was?.record.fate !== 'merged' || now.record.fate === 'merged'),
      ),
  },
  'replacement-keeps-criteria': {
    statement: 'A replacement covers every criterion of the task that it replaces.',
    holds: ({ touched }) =>
      touched.every(
        ({ was, now }) =>
          was !== undefined || now.record.covers.every((one) => now.snapshot.context.covers.includes(one)),
      ),
  },
  'held-means-idle': {
    statement: 'Nothing starts or runs while a mission is paused, stopped or out of budget.',
    holds: ({ mission: { record } }) => record.heldBy === null || record.running.length === 0,
  },
  'right-member': {
    statement:
      'A job goes to a member of the team: work to the author if there is one and otherwise never to the reviewer, a review to the reviewer if there is one.',
    holds: ({ effects, before, mission }) =>
      effects.every((effect) => {
        if (effect.type !== 'run' || effect.job.member === null || effect.job.task === null) return true
        const { kind, task, member } = effect.job
        const { author, reviewer, reviewed, pins } = taskIn(before, task).snapshot.context
        if (member >= mission.record.team) return false
        if (kind === 'review') return member === (pins.reviewer ?? reviewer ?? member)
        return author === null ? !reviewed || member !== reviewer : member === (pins.author ?? author)
      }),
  },
  'challenge-is-heard': {
    statement:
      'A challenged task is accepted only after a rejection or the ruling of the owner, who can uphold only a challenge that is open.',
    holds(seen) {
      const { event } = seen.input
      if (event.type === 'decide' && event.decisions.some(({ type }) => type === 'uphold'))
        return taskIn(seen.before, event.task).record.notice === 'challenge_open'
      return accepts(seen, ({ challenged }) => !challenged)
    },
  },
  'retries-are-bounded': {
    statement:
      'Retries after faults and conflicts, repair tasks and proposed tasks stay within their bounds.',
    holds: ({ mission: { record, snapshot }, touched }) =>
      snapshot.context.faults <= bounds.faults &&
      record.repairs <= bounds.repairs &&
      record.proposals <= bounds.proposals &&
      openIn(touched).every(
        ({ snapshot: { context } }) =>
          context.faults <= bounds.faults && context.conflicts <= bounds.conflicts,
      ),
  },
  'owner-is-told': {
    statement:
      'A task or a mission that blocks tells the owner why. A completed mission says so, and one that ends is closed.',
    holds({ before, mission: { snapshot }, touched, effects }) {
      const { cause } = snapshot.context
      const state = stateOf(snapshot)
      const says = (news: string) =>
        effects.some((effect) => effect.type === 'notify' && effect.cause === news)
      return (
        (cause !== null) === (state === 'blocked' || state === 'outOfBudget') &&
        (cause === null || cause === missionIn(before)?.snapshot.context.cause || says(cause)) &&
        says('completed') === (state === 'completed') &&
        effects.some(({ type }) => type === 'close') === (snapshot.status === 'done') &&
        openIn(touched).every(
          (task) =>
            task.record.notice === task.snapshot.context.cause &&
            (task.record.notice !== null) === (stateOf(task.snapshot) === 'blocked'),
        )
      )
    },
  },
  'no-dead-end': {
    statement:
      'A running mission can always go on without its owner, until it is completed or all that is left waits on an open notice.',
  },
  'remedies-work': {
    statement: 'Each remedy that an open notice offers is accepted, and closes the notice.',
  },
  'no-endless-loop': {
    statement:
      'Without the owner, every run ends in finitely many steps, if the host restarts only finitely often.',
  },
  'never-throws': { statement: 'No input makes a machine throw.' },
} satisfies Record<string, Invariant>

export type InvariantName = keyof typeof invariants

const named = Object.entries(invariants) as [InvariantName, Invariant][]

export const brokenBy = (seen: Seen): InvariantName | undefined =>
  named.find(([, { holds }]) => holds !== undefined && !holds(seen))?.[0]
