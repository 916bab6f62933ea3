// The world around the machines: every input that may arrive in a state. It holds no lifecycle rule.
// It offers each job to each member at any time, and leaves it to the machines to refuse.
import type { AttemptEvent, Decision, Input, Job, JobKind } from '../machines/messages.ts'
import type { MissionEvent, NewTask, Result, ReviewEvent, TurnEvent, turnOf } from '../machines/messages.ts'
import { missionIn, taskIn, type WitnessedMission, type World } from '../machines/invariants/witness.ts'
import { groupsFor, resultsForOthers } from './queue-moves.ts'

/** What can happen besides plain success. */
export const features = {
  red: 'red checks',
  reject: 'rejections',
  conflict: 'merge conflicts',
  group: 'groups in the merge queue',
  defer: 'merges that wait their turn',
  fault: 'faults and timeouts',
  silence: 'turns that end in prose',
  raise: 'questions and obstacles',
  unchecked: 'tasks without checks',
  handoff: 'handoffs',
  challenge: 'challenges',
  propose: 'proposed tasks',
  refute: 'red final checks',
  restart: 'restarts',
  exhaust: 'exhausted budgets',
  pause: 'pause',
  stop: 'stop',
  retry: 'retries and rulings',
  allow: 'a raised allowance',
  amend: 'amendments',
  assign: 'reassignments',
  hire: 'one more member',
  cancel: 'cancellations',
  replace: 'replacements',
  add: 'added tasks',
  steer: 'a further criterion',
  revise: 'revisions',
  sync: 'two syncs',
  hold: 'warnings and checkpoints',
} as const
export type Feature = keyof typeof features

export interface MissionScenario {
  name: string
  team: number
  criteria: number
  tasks: NewTask[]
  /** How many tasks may be added, proposed, or opened as a replacement or a repair. */
  extra: number
  features: readonly Feature[]
}

export interface Move {
  input: Input
  /** Absent on the way of plain success. */
  feature: Feature | undefined
}

/** Gives an id that no running job has. */
export type NextId = (task: number | null, running: Job[]) => number

/**
 * The runtime never reuses an id. The machines only compare ids, so here each task has one, which
 * keeps the states finite. A job offered while that id runs gets a spare one.
 */
export const reusedId: NextId = (task, running) => {
  const id = (task ?? -1) + 2
  return running.some((job) => job.id === id) ? -1 : id
}

/** The id of a job that ended long ago. */
export const staleId = 0

export const newTask = (task: Partial<NewTask> = {}): NewTask => ({
  needs: [],
  covers: [],
  allowance: 0,
  reviewed: true,
  pins: { author: null, reviewer: null },
  ...task,
})

export const range = (length: number): number[] => Array.from({ length }, (_, index) => index)
export const ofMission = (event: MissionEvent): Input => ({ to: 'mission', event })
export const decide = (task: number, decision: Decision): Input =>
  ofMission({ type: 'decide', task, decision })
export const launch = ({ team, criteria, tasks }: MissionScenario): Input =>
  ofMission({ type: 'launch', team, criteria, tasks })

const ownerEvents = new Set([
  'launch',
  'add',
  'replace',
  'steer',
  'revise',
  'sync',
  'decide',
  'add_member',
  'raise_budget',
  'amend',
  'cancel',
  'retry',
  'pause',
  'resume',
  'stop',
])
const asides = new Set(['propose', 'challenge', 'hold', 'exhaust', 'restart'])
/** Whether the mission can count on this input: a job starts, or a job that runs reports. */
export const isProgress = ({ event }: Input): boolean =>
  !ownerEvents.has(event.type) && !asides.has(event.type)
/** Whether a run that repeats this input for ever would be an endless loop. */
export const isUnattended = ({ event }: Input): boolean =>
  !ownerEvents.has(event.type) && event.type !== 'restart'

type Offer = (input: Input, feature?: Feature) => void

export function collect(allowed: readonly Feature[], fill: (offer: Offer) => void): Move[] {
  const moves: Move[] = []
  fill((input, feature) => {
    if (feature === undefined || allowed.includes(feature)) moves.push({ input, feature })
  })
  return moves
}

/** How any member's turn can end without a result. */
export function offerTurn(offer: Offer, to: ReturnType<typeof turnOf>): void {
  const turn = (event: TurnEvent) => ({ to, event }) as Input
  offer(turn({ type: 'silent' }), 'silence')
  offer(turn({ type: 'silent', worked: true }), 'silence')
  offer(turn({ type: 'fail' }), 'fault')
  for (const cause of ['question', 'provider_failed', 'task_budget_exhausted'] as const)
    offer(turn({ type: 'raise', cause }), 'raise')
}

const nextHead = ({ head }: WitnessedMission) => `h${Number(head?.slice(1) ?? 0) + 1}`

function offerReports(
  offer: Offer,
  id: number,
  kind: JobKind,
  mission: WitnessedMission,
  rejected?: string | null,
) {
  const finish = (result: Result) => ofMission({ type: 'finish', job: id, result })
  const attempt = (event: AttemptEvent): Input => ({ to: `attempt/${id}`, event })
  const review = (event: ReviewEvent): Input => ({ to: `review/${id}`, event })
  if (kind === 'work') {
    // Submissions are only ever compared with the rejected one, so two names stand for all.
    offer(attempt({ type: 'submit', submission: 'a' }))
    if (rejected) offer(attempt({ type: 'submit', submission: 'b' }))
    for (const member of range(mission.team + 1)) offer(attempt({ type: 'handoff', member }), 'handoff')
  }
  if (kind === 'review') {
    offer(review({ type: 'accept', backed: false }))
    offer(review({ type: 'accept', backed: true }), 'unchecked')
    offer(review({ type: 'reject' }), 'reject')
  }
  if (kind === 'work' || kind === 'review')
    offerTurn(offer, kind === 'work' ? `attempt/${id}` : `review/${id}`)
  if (kind === 'check') {
    offer(finish({ type: 'green', checked: true }))
    offer(finish({ type: 'green', checked: false }), 'unchecked')
    offer(finish({ type: 'red' }), 'red')
  }
  if (kind === 'merge') {
    offer(finish({ type: 'merged', head: nextHead(mission) }))
    offer(finish({ type: 'conflict' }), 'conflict')
    offer(finish({ type: 'red' }), 'red')
  }
  if (kind === 'check' || kind === 'merge') offer(finish({ type: 'fault' }), 'fault')
}

const hasRoom = ({ tasks, extra }: MissionScenario, mission: WitnessedMission) =>
  mission.tasks < tasks.length + extra

/** Inputs about one task. */
export function taskMoves(scenario: MissionScenario, world: World, task: number, nextId: NextId): Move[] {
  const mission = missionIn(world)?.record
  if (!mission || task >= mission.tasks) return []
  const { record, snapshot } = taskIn(world, task)
  return collect(scenario.features, (offer) => {
    const id = nextId(task, mission.running)
    const dispatch = (kind: JobKind, member: number | null) =>
      offer(ofMission({ type: 'dispatch', job: { id, kind, task, member } as Job }))
    dispatch('check', null)
    dispatch('merge', null)
    // One more than the team holds, so that a stranger is offered too.
    for (const member of range(mission.team + 1)) {
      dispatch('work', member)
      dispatch('review', member)
      offer(decide(task, { type: 'reassign', author: member }), 'assign')
      offer(decide(task, { type: 'reassign', reviewer: member }), 'assign')
    }
    for (const job of mission.running)
      if (job.task === task) offerReports(offer, job.id, job.kind, mission, snapshot.context.rejected)
    if (scenario.features.includes('group'))
      for (const ahead of groupsFor(world, task))
        offer(ofMission({ type: 'dispatch', job: { id, kind: 'merge', task, member: null, ahead } }), 'group')
    for (const job of mission.running)
      for (const result of job.task === task ? resultsForOthers(world, job) : [])
        offer(ofMission({ type: 'finish', job: job.id, result }), result.type)
    offer(ofMission({ type: 'challenge', task }), 'challenge')
    for (const type of ['retry', 'answer', 'uphold', 'raise_budget', 'resume'] as const)
      offer(decide(task, { type }), 'retry')
    for (const type of ['amend', 'recheck'] as const) offer(decide(task, { type }), 'amend')
    offer(decide(task, { type: 'add_member' }), 'hire')
    offer(decide(task, { type: 'cancel' }), 'cancel')
    for (const allowance of [0, (scenario.tasks[task]?.allowance ?? 0) + 1])
      offer(decide(task, { type: 'raise_rework', allowance }), 'allow')
    const steer = { type: 'steer', criterion: mission.criteria } as const
    for (const only of mission.criteria === scenario.criteria ? [task, null] : []) {
      offer(ofMission({ ...steer, only, coveredBy: task, tasks: [] }), 'steer')
      const last = newTask({ needs: [task], covers: [steer.criterion] })
      if (hasRoom(scenario, mission))
        offer(ofMission({ ...steer, only, coveredBy: null, tasks: [last] }), 'steer')
    }
    if (!hasRoom(scenario, mission)) return
    offer(ofMission({ type: 'replace', task, by: newTask({ needs: record.needs }) }), 'replace')
    offer(ofMission({ type: 'add', tasks: [newTask({ needs: [task] })] }), 'add')
  })
}

/** Inputs that end every job. They reach many actors, so the explorer remembers them apart. */
export const interruptions = (scenario: MissionScenario): Move[] =>
  collect(scenario.features, (offer) => {
    for (const type of ['restart', 'pause', 'exhaust', 'stop'] as const) offer(ofMission({ type }), type)
  })

/** The other inputs about the mission, and every kind of late or repeated one. */
export function missionMoves(scenario: MissionScenario, world: World, nextId: NextId): Move[] {
  const mission = missionIn(world)?.record
  return collect(scenario.features, (offer) => {
    offer(launch(scenario))
    if (!mission) return
    const room = hasRoom(scenario, mission)
    const id = nextId(null, mission.running)
    offer(ofMission({ type: 'dispatch', job: { id, kind: 'verify', task: null, member: null } }))
    const verifications = mission.running.filter(({ kind }) => kind === 'verify').map((job) => job.id)
    for (const job of [...verifications, staleId]) {
      for (const head of [mission.head ?? 'h0', 'another tree'])
        offer(ofMission({ type: 'verified', job, head }))
      offer(ofMission({ type: 'unverified', job }), 'fault')
      offer(ofMission({ type: 'refuted', job, repair: null }), 'refute')
      if (room) offer(ofMission({ type: 'refuted', job, repair: newTask() }), 'refute')
    }
    for (const kind of ['work', 'check', 'review', 'merge'] as const)
      offerReports(offer, staleId, kind, mission)
    offer(ofMission({ type: 'resume' }))
    offer(ofMission({ type: 'raise_budget' }))
    for (const type of ['retry', 'amend'] as const) offer(ofMission({ type }), 'retry')
    if (mission.team === scenario.team) offer(ofMission({ type: 'add_member' }), 'hire')
    const sync = { type: 'sync', head: nextHead(mission) } as const
    const maySync = mission.syncs < 2
    if (maySync) offer(ofMission({ ...sync, tasks: [] }), 'sync')
    if (!room) return
    if (maySync) offer(ofMission({ ...sync, tasks: [newTask()] }), 'sync')
    offer(ofMission({ type: 'revise', tasks: [newTask({ needs: [0] })] }), 'revise')
    offer(ofMission({ type: 'propose', tasks: [newTask({ needs: [mission.tasks - 1] })] }), 'propose')
    offer(ofMission({ type: 'add', tasks: [newTask({ covers: range(mission.criteria) })] }), 'add')
  })
}
