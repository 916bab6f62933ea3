// What must hold of a mission's tasks. Each looks only at what the step touched.
import type { Invariant, Seen } from './common.ts'
import type { Job, JobKind } from '../messages.ts'
import { lifts, missionRemedies, taskRemedies } from '../remedies.ts'
import { bounds } from '../rules.ts'
import { stateOf, type MissionContext, type TaskContext } from '../snapshot.ts'
import { missionIn, steered, taskIn, unmerged } from './witness.ts'
import type { Cell, WitnessedMission, WitnessedTask, World } from './witness.ts'

type Task = Cell<TaskContext, WitnessedTask>

/** The mission after the step, and each task that the step touched. */
export interface MissionStep extends Seen {
  mission: Cell<MissionContext, WitnessedMission>
  touched: { was: Task | undefined; now: Task }[]
}

const range = (length: number) => Array.from({ length }, (_, index) => index)
const isCompleted = ({ mission }: MissionStep) => stateOf(mission.snapshot) === 'completed'

/** Whether every job of this kind that the step started passes the test. */
const starts = (
  { effects, after }: MissionStep,
  kind: JobKind,
  test: (task: WitnessedTask, job: Job) => boolean,
) =>
  effects.every(
    (effect) =>
      effect.type !== 'run' ||
      effect.job.kind !== kind ||
      (effect.job.task !== null && test(taskIn(after, effect.job.task).record, effect.job)),
  )

const accepts = ({ touched }: MissionStep, test: (task: WitnessedTask) => boolean) =>
  touched.every(
    ({ was, now }) =>
      stateOf(now.snapshot) !== 'accepted' || was?.record.fate === 'merged' || test(now.record),
  )

const openIn = (touched: MissionStep['touched']) =>
  touched.flatMap(({ now }) => (now.record.fate === 'open' ? now : []))

function lastSuccessor(world: World, index: number): WitnessedTask {
  let { record } = taskIn(world, index)
  while (record.successor !== null) record = taskIn(world, record.successor).record
  return record
}

const isGreen = ({ green, turnedDown }: WitnessedTask) => green !== null && !turnedDown

export const missionInvariants = {
  'complete-means-accepted': {
    statement:
      'A completed mission has accepted every task that the owner did not replace or cancel, and those tasks cover every criterion. No conflict of a sync is left unresolved.',
    holds(seen) {
      if (!isCompleted(seen)) return true
      const { tasks, criteria, resolver } = seen.mission.record
      if (resolver !== null && lastSuccessor(seen.after, resolver).fate !== 'merged') return false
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
  'result-is-kept': {
    statement:
      'A verified result stays until the next one is verified, whatever comes of a revision or a sync. A sync moves only accepted work, and only while no task is open and no job runs.',
    holds({ input: { event }, before, mission: { record, snapshot } }) {
      if (snapshot.context.verified !== record.result) return false
      if (event.type !== 'sync') return true
      const { head, running, tasks } = missionIn(before)!.record
      const isOpen = (task: number) => taskIn(before, task).record.fate === 'open'
      return head !== null && running.length === 0 && !range(tasks).some(isOpen)
    },
  },
  'steer-is-heard': {
    statement:
      'A further criterion voids each verdict and ends each review of the open tasks that it is for, and no other job.',
    holds({ input, before, after, mission }) {
      if (input.event.type !== 'steer') return true
      const tasks = steered(before, input).filter((task) => taskIn(before, task).record.reviewed)
      const isOutdated = (job: Job) =>
        job.kind === 'review'
          ? tasks.includes(job.task)
          : unmerged(before, job).some((task) => tasks.includes(task))
      return (
        tasks.every((task) => taskIn(after, task).snapshot.context.verdict === null) &&
        missionIn(before)!.record.running.every(
          (job) => job.kind === 'verify' || mission.record.running.includes(job) !== isOutdated(job),
        )
      )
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
    holds: (seen) => starts(seen, 'review', isGreen) && accepts(seen, isGreen),
  },
  'rework-is-bounded': {
    statement:
      'Rework never passes its allowance, and work that was turned down is tried again only once it or its task has changed.',
    holds: (seen) =>
      seen.touched.every(({ now: { record } }) => record.reworks <= record.allowance) &&
      seen.touched.every(
        ({ now: { record, snapshot } }) =>
          record.fate !== 'open' || snapshot.context.reworks <= record.allowance,
      ) &&
      starts(seen, 'check', ({ turnedDown }) => !turnedDown),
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
    statement: 'Accepted work is merged exactly once, and never reopens.',
    holds: (seen) =>
      seen.mission.record.head === seen.mission.snapshot.context.head &&
      starts(seen, 'merge', ({ fate }) => fate === 'open') &&
      seen.touched.every(
        ({ was, now }) =>
          (now.record.fate === 'merged') === (stateOf(now.snapshot) === 'accepted') &&
          (was?.record.fate !== 'merged' || now.record.fate === 'merged'),
      ),
  },
  'head-was-green': {
    statement:
      'The head moves only to a group that was checked as it lands. Merge jobs that run together agree on one order, and hold only approved work that has not changed since they began.',
    holds({ after, mission: { record } }) {
      const merges = record.running.filter(({ kind }) => kind === 'merge')
      const groups = merges.map((job) => unmerged(after, job))
      const isApproved = (task: WitnessedTask) =>
        task.fate === 'open' && isGreen(task) && (!task.reviewed || task.acceptedBy !== null)
      return groups.every(
        (group, at) =>
          group.at(-1) === merges[at]!.task &&
          group.every((task) => isApproved(taskIn(after, task).record)) &&
          groups.every((other) => group.every((task, place) => task === (other[place] ?? task))),
      )
    },
  },
  'group-blames-nobody': {
    statement:
      'A group that is red, or cannot be checked, costs none of its tasks a round or a retry, and blocks none.',
    holds({ input: { event }, before, touched }) {
      if (event.type !== 'finish' || !['red', 'fault'].includes(event.result.type)) return true
      const job = missionIn(before)!.record.running.find(({ id }) => id === event.job)!
      const cost = ({ snapshot: { context } }: Task) =>
        [context.reworks, context.conflicts, context.faults, context.cause].join()
      return unmerged(before, job).length < 2 || touched.every(({ was, now }) => cost(was!) === cost(now))
    },
  },
  'replacement-keeps-criteria': {
    statement: 'A replacement covers every criterion of the task that it replaces.',
    holds: ({ touched }) =>
      touched.every(
        ({ was, now }) =>
          was !== undefined || now.record.covers.every((one) => now.snapshot.context.covers.includes(one)),
      ),
  },
  'right-member': {
    statement:
      'A job goes to a member of the team: work to the author if there is one and otherwise never to the reviewer, a review to the reviewer if there is one.',
    holds: ({ effects, before, mission }) =>
      effects.every((effect) => {
        if (effect.type !== 'run' || effect.job.member === null) return true
        const { kind, task, member } = effect.job
        const { author, reviewer, reviewed, pins } = taskIn(before, task).snapshot.context
        if (member >= mission.record.team) return false
        if (kind === 'review') return member === (pins.reviewer ?? reviewer ?? member)
        return author === null ? !reviewed || member !== reviewer : member === (pins.author ?? author)
      }),
  },
  'challenge-is-heard': {
    statement: 'A challenged task is accepted only after a rejection or a decision of the owner.',
    holds: (seen) => accepts(seen, ({ challenged }) => !challenged),
  },
  'remedy-fits-cause': {
    statement:
      'A decision whose only purpose is to lift a cause is taken only for a cause that it is a remedy for.',
    holds({ input: { event }, before }) {
      if (event.type === 'decide') {
        const { type } = event.decision
        const hasOwnPurpose = ['amend', 'reassign', 'raise_rework', 'cancel'].includes(type)
        return hasOwnPurpose || lifts(taskRemedies, taskIn(before, event.task).record.notice, type)
      }
      const cause = missionIn(before)?.snapshot.context.cause ?? null
      const isRemedy = ['retry', 'resume', 'amend', 'raise_budget'].includes(event.type)
      return !isRemedy || cause === null || lifts(missionRemedies, cause, event.type)
    },
  },
  'reassignment-is-kept': {
    statement: 'A reassignment ends the job of the role that it names, and no other job.',
    holds({ input: { event }, before, mission }) {
      if (event.type !== 'decide' || event.decision.type !== 'reassign') return true
      const job = missionIn(before)?.record.running.find(({ task }) => task === event.task)
      const isNamed =
        (job?.kind === 'work' && 'author' in event.decision) ||
        (job?.kind === 'review' && 'reviewer' in event.decision)
      return !job || mission.record.running.includes(job) !== isNamed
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
        effects.some(({ type }) => type === 'close') === (state === 'completed' || state === 'stopped') &&
        openIn(touched).every(
          (task) =>
            task.record.notice === task.snapshot.context.cause &&
            (task.record.notice !== null) === (stateOf(task.snapshot) === 'blocked'),
        )
      )
    },
  },
} satisfies Record<string, Invariant<MissionStep>>
