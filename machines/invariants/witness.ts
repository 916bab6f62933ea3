// What an onlooker knows from inputs and effects alone. The invariants hold the machines to this
// record, so a machine cannot pass by keeping false books. The runtime never needs it.
import { groupOf, isRoot, numberOf } from '../messages.ts'
import type { Address, Decision, Effect, Input, Job, NewTask, TaskCause } from '../messages.ts'
import { lifts, taskRemedies } from '../remedies.ts'
import type { MissionContext, Snapshot, TaskContext } from '../snapshot.ts'

/** What is known alike of a mission and of a run. */
export interface WitnessedRoot {
  team: number
  /** Why nothing may run, if so. */
  heldBy: string | null
  running: Job[]
}

export interface WitnessedMission extends WitnessedRoot {
  criteria: number
  tasks: number
  head: string | null
  /** The head that was last verified. */
  result: string | null
  syncs: number
  /** The task that resolves the conflicts of the latest sync. */
  resolver: number | null
  /** Since the launch, or the latest revision or sync. */
  repairs: number
  proposals: number
}

export interface WitnessedTask {
  fate: 'open' | 'merged' | 'replaced' | 'cancelled'
  needs: number[]
  covers: number[]
  successor: number | null
  reviewed: boolean
  allowance: number
  reworks: number
  turnedDown: boolean
  writers: number[]
  /** The evidence on the latest submission. */
  green: 'checked' | 'unchecked' | null
  acceptedBy: number | null
  challenged: boolean
  notice: TaskCause | null
  /** The owner chose to go on without a cancelled prerequisite. */
  waived: boolean
}

/** An actor, and the record of it. Attempts and reviews have none: `running` speaks for them. */
export interface Cell<Context = unknown, Record = unknown> {
  snapshot: Snapshot<Context>
  record: Record
}
export type World = (address: Address) => Cell | undefined

export const missionIn = (world: World) =>
  world('mission') as Cell<MissionContext, WitnessedMission> | undefined
export const taskIn = (world: World, task: number) =>
  world(`task/${task}`) as Cell<TaskContext, WitnessedTask>
export const rootIn = (world: World) =>
  (world('mission') ?? world('run')) as Cell<{ live: Job[] }, WitnessedRoot> | undefined

/** The tasks whose work a merge job would still bring to the head. */
export const unmerged = (world: World, job: Job): number[] =>
  job.kind === 'merge' ? groupOf(job).filter((task) => taskIn(world, task).record.fate !== 'merged') : []

/** The open tasks that an input gives a further criterion. */
export const steered = (world: World, { event }: Input): number[] =>
  event.type === 'steer' && 'only' in event
    ? Array.from({ length: missionIn(world)!.record.tasks }, (_, task) => task)
        .filter((task) => task === (event.only ?? task) || task === event.coveredBy)
        .filter((task) => taskIn(world, task).record.fate === 'open')
    : []

/** The id of the job that an input reports on. */
export function jobNamedBy({ to, event }: Input): number | null {
  if (!isRoot(to)) return numberOf(to)
  return 'job' in event && typeof event.job === 'number' ? event.job : null
}

/** The jobs that run after a step. A job ends with its report, unless that is a first silence, or with a halt. */
export function runningAfter(before: readonly Job[], input: Input, effects: readonly Effect[]): Job[] {
  const reported = input.event.type === 'silent' ? null : jobNamedBy(input)
  const isHalted = ({ id }: Job) => effects.some((effect) => effect.type === 'halt' && effect.job.id === id)
  return [
    ...before.filter((job) => job.id !== reported && !isHalted(job)),
    ...effects.flatMap((effect) => (effect.type === 'run' ? effect.job : [])),
  ].sort((a, b) => a.id - b.id)
}

export const notLaunched: WitnessedMission = {
  team: 0,
  criteria: 0,
  tasks: 0,
  heldBy: null,
  running: [],
  head: null,
  result: null,
  syncs: 0,
  resolver: null,
  repairs: 0,
  proposals: 0,
}

const noEvidence = { green: null, acceptedBy: null }
const turnedDown = { acceptedBy: null, turnedDown: true }
const union = (a: number[], b: number[]) => [...new Set([...a, ...b])].sort((x, y) => x - y)

export const opened = ({
  needs = [],
  covers = [],
  reviewed = true,
  allowance = 0,
}: Partial<NewTask>): WitnessedTask => ({
  fate: 'open',
  needs,
  covers,
  successor: null,
  reviewed,
  allowance,
  reworks: 0,
  turnedDown: false,
  writers: [],
  ...noEvidence,
  challenged: false,
  notice: null,
  waived: false,
})

function decided(task: WitnessedTask, decision: Decision): Partial<WitnessedTask> {
  const { notice, challenged, waived, green } = task
  const { type } = decision
  if (type === 'cancel') return { fate: 'cancelled', notice: null }
  const voidsEvidence =
    type === 'amend' || (type === 'recheck' && notice === 'rework_exhausted' && green === null)
  return {
    ...(lifts(taskRemedies, notice, type) && {
      notice: null,
      challenged: challenged && notice !== 'challenge_open',
      waived: waived || notice === 'prerequisite_cancelled',
    }),
    ...(voidsEvidence && { ...noEvidence, turnedDown: task.turnedDown && notice !== 'rework_exhausted' }),
    ...(type === 'raise_rework' && { allowance: decision.allowance }),
    ...(type === 'uphold' && turnedDown),
  }
}

/** The records that one taken input and its effects change. */
export function witness(world: World, input: Input, effects: Effect[]): Map<Address, unknown> {
  const mission = { ...(missionIn(world)?.record ?? notLaunched) }
  const records = new Map<Address, unknown>([['mission', mission]])
  const task = (index: number) =>
    (records.get(`task/${index}`) ?? taskIn(world, index).record) as WitnessedTask
  const note = (index: number, news: Partial<WitnessedTask>) =>
    records.set(`task/${index}`, { ...task(index), ...news })
  const open = (tasks: NewTask[]) => {
    for (const each of tasks) records.set(`task/${mission.tasks++}`, opened(each))
  }

  const named = jobNamedBy(input)
  const job = mission.running.find(({ id }) => id === named)
  const event = input.event.type === 'finish' ? input.event.result : input.event
  mission.running = runningAfter(mission.running, input, effects)

  if (job && job.task !== null) {
    if (event.type === 'red' && job.kind === 'check') note(job.task, turnedDown)
    if (event.type === 'reject') note(job.task, { ...turnedDown, challenged: false })
    if (event.type === 'conflict') note(event.task ?? job.task, noEvidence)
    if (event.type === 'green') note(job.task, { green: event.checked ? 'checked' : 'unchecked' })
    if (
      event.type === 'accept' &&
      (task(job.task).green === 'checked' || ('backed' in event && event.backed))
    )
      note(job.task, { acceptedBy: job.member })
    if (event.type === 'merged') {
      for (const each of unmerged(world, job)) note(each, { fate: 'merged' })
      mission.head = event.head
    }
  } else if (input.to === 'mission') {
    const { event: order } = input
    if (order.type === 'launch') Object.assign(mission, { team: order.team, criteria: order.criteria })
    if ('tasks' in order) open(order.tasks)
    if (order.type === 'refuted' && !effects.some(({ type }) => type === 'notify')) {
      open(order.repair ? [order.repair] : [])
      mission.repairs++
    }
    if (order.type === 'propose') mission.proposals++
    if (order.type === 'verified') mission.result = order.head
    if (order.type === 'revise' || order.type === 'sync') mission.repairs = 0
    if (order.type === 'sync')
      Object.assign(mission, {
        head: order.head,
        syncs: mission.syncs + 1,
        resolver: order.tasks.length > 0 ? mission.tasks - 1 : null,
      })
    if (order.type === 'steer') mission.criteria++
    for (const each of steered(world, input)) note(each, { acceptedBy: null })
    if (order.type === 'steer' && order.coveredBy !== null)
      note(order.coveredBy, { covers: union(task(order.coveredBy).covers, [order.criterion]) })
    if (order.type === 'replace') {
      note(order.task, { fate: 'replaced', successor: mission.tasks, notice: null })
      open([{ ...order.by, covers: union(order.by.covers, task(order.task).covers) }])
    }
    if (order.type === 'decide') note(order.task, decided(task(order.task), order.decision))
    if (order.type === 'challenge') note(order.task, { challenged: true })
    if (order.type === 'add_member') mission.team++
    if (order.type === (mission.heldBy === 'exhaust' ? 'raise_budget' : 'resume')) mission.heldBy = null
    if (order.type === 'pause' || order.type === 'exhaust' || order.type === 'stop')
      mission.heldBy = order.type
  }

  for (const effect of effects) {
    if (effect.type === 'notify' && effect.task !== null)
      note(effect.task, {
        notice: effect.cause as TaskCause,
        waived: task(effect.task).waived && effect.cause !== 'prerequisite_cancelled',
      })
    if (effect.type !== 'run' || effect.job.kind !== 'work') continue
    const { task: index, member } = effect.job
    const was = task(index)
    const reworks = was.reworks + Number(was.turnedDown)
    note(index, { ...noEvidence, reworks, turnedDown: false, writers: union(was.writers, [member]) })
  }
  return records
}
