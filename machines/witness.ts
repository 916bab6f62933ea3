// What an onlooker knows from inputs and effects alone. The invariants hold the machines to this
// record, so a machine cannot pass by keeping false books. The runtime never needs it.
import type { Address, Decision, Effect, Input, Job, NewTask, TaskCause } from './messages.ts'
import type { MissionContext, Snapshot, TaskContext } from './snapshot.ts'

export interface MissionRecord {
  team: number
  criteria: number
  tasks: number
  heldBy: 'pause' | 'exhaust' | 'stop' | null
  running: Job[]
  head: string | null
  repairs: number
  proposals: number
}

export interface TaskRecord {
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

export const missionIn = (world: World) => world('mission') as Cell<MissionContext, MissionRecord> | undefined
export const taskIn = (world: World, task: number) => world(`task/${task}`) as Cell<TaskContext, TaskRecord>
export const numberOf = (address: Address): number => Number(address.slice(address.indexOf('/') + 1))

/** The id of the job that an input reports on. */
export function jobNamedBy({ to, event }: Input): number | null {
  if (to !== 'mission') return numberOf(to)
  return 'job' in event && typeof event.job === 'number' ? event.job : null
}

export const notLaunched: MissionRecord = {
  team: 0,
  criteria: 0,
  tasks: 0,
  heldBy: null,
  running: [],
  head: null,
  repairs: 0,
  proposals: 0,
}

const noEvidence = { green: null, acceptedBy: null }
const turnedDown = { ...noEvidence, turnedDown: true }
const union = (a: number[], b: number[]) => [...new Set([...a, ...b])].sort((x, y) => x - y)

export const opened = ({
  needs = [],
  covers = [],
  reviewed = true,
  allowance = 0,
}: Partial<NewTask>): TaskRecord => ({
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

function decided({ notice, challenged }: TaskRecord, decision: Decision): Partial<TaskRecord> {
  const settled = { notice: null, challenged: challenged && notice !== 'challenge_open' }
  if (decision.type === 'allow') return { allowance: decision.allowance }
  if (decision.type === 'amend')
    return notice === 'rework_exhausted' ? { ...noEvidence, turnedDown: false } : noEvidence
  if (decision.type === 'cancel') return { fate: 'cancelled', notice: null }
  if (decision.type === 'uphold') return { ...settled, ...turnedDown }
  if (decision.type !== 'retry') return {}
  return notice === 'prerequisite_cancelled' ? { ...settled, waived: true } : settled
}

/** The records that one taken input and its effects change. */
export function witness(world: World, input: Input, effects: Effect[]): Map<Address, unknown> {
  const mission = { ...(missionIn(world)?.record ?? notLaunched) }
  const records = new Map<Address, unknown>([['mission', mission]])
  const task = (index: number) => (records.get(`task/${index}`) ?? taskIn(world, index).record) as TaskRecord
  const note = (index: number, news: Partial<TaskRecord>) =>
    records.set(`task/${index}`, { ...task(index), ...news })
  const open = (tasks: NewTask[]) => {
    for (const each of tasks) records.set(`task/${mission.tasks++}`, opened(each))
  }
  const end = (id: number) => (mission.running = mission.running.filter((job) => job.id !== id))

  const named = jobNamedBy(input)
  const job = mission.running.find(({ id }) => id === named)
  const event = input.event.type === 'finish' ? input.event.result : input.event
  if (job && event.type !== 'silent') end(job.id)

  if (job && job.task !== null) {
    if (event.type === 'red') note(job.task, turnedDown)
    if (event.type === 'reject') note(job.task, { ...turnedDown, challenged: false })
    if (event.type === 'conflict') note(job.task, noEvidence)
    if (event.type === 'green') note(job.task, { green: event.checked ? 'checked' : 'unchecked' })
    if (
      event.type === 'accept' &&
      (task(job.task).green === 'checked' || ('backed' in event && event.backed))
    )
      note(job.task, { acceptedBy: job.member })
    if (event.type === 'merged') {
      note(job.task, { fate: 'merged' })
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
    if (order.type === 'replace') {
      note(order.task, { fate: 'replaced', successor: mission.tasks, notice: null })
      open([{ ...order.by, covers: union(order.by.covers, task(order.task).covers) }])
    }
    if (order.type === 'decide')
      for (const decision of order.decisions) note(order.task, decided(task(order.task), decision))
    if (order.type === 'challenge') note(order.task, { challenged: true })
    if (order.type === 'hire') mission.team++
    if (order.type === 'resume') mission.heldBy = null
    if (order.type === 'pause' || order.type === 'exhaust' || order.type === 'stop')
      mission.heldBy = order.type
  }

  for (const effect of effects) {
    if (effect.type === 'halt') end(effect.job.id)
    if (effect.type === 'notify' && effect.task !== null)
      note(effect.task, {
        notice: effect.cause as TaskCause,
        waived: task(effect.task).waived && effect.cause !== 'prerequisite_cancelled',
      })
    if (effect.type !== 'run') continue
    const { kind, task: index, member } = effect.job
    mission.running = [...mission.running, effect.job].sort((a, b) => a.id - b.id)
    if (kind !== 'work' || index === null || member === null) continue
    const was = task(index)
    const reworks = was.reworks + Number(was.turnedDown)
    note(index, { ...noEvidence, reworks, turnedDown: false, writers: union(was.writers, [member]) })
  }
  return records
}
