import { refusal } from '../../support/refusal.ts'
import type { Address, Job, Root } from '../../machines/messages.ts'
import { stateOf } from '../../machines/snapshot.ts'
import type {
  MissionContext,
  QueueContext,
  RunContext,
  Snapshot,
  TaskContext,
} from '../../machines/snapshot.ts'
import type { Entry } from './facts.ts'
import { chainHash } from '../../support/hash-chain.ts'
import { Ledger } from './ledger.ts'
import type { JournalRow, MissionRow, Store } from '../ports/store.ts'

/** A mission or a run at one moment. Reading it needs no statechart. */
export class State {
  readonly row: MissionRow
  readonly ledger: Ledger
  readonly snapshots: Map<Address, Snapshot>

  constructor(row: MissionRow, ledger = new Ledger(), snapshots = new Map<Address, Snapshot>()) {
    this.row = row
    this.ledger = ledger
    this.snapshots = snapshots
  }

  /** Undefined for a draft. */
  get mission(): Snapshot<MissionContext> | undefined {
    return this.snapshots.get('mission') as Snapshot<MissionContext> | undefined
  }

  /** Undefined until it is first used. */
  get queue(): Snapshot<QueueContext> | undefined {
    return this.snapshots.get('queue') as Snapshot<QueueContext> | undefined
  }

  get run(): Snapshot<RunContext> | undefined {
    return this.snapshots.get('run') as Snapshot<RunContext> | undefined
  }

  /** The actor that starts and ends every job, and its address. */
  get root() {
    return this.run ?? this.mission
  }

  get rootAddress(): Root {
    return this.run ? 'run' : 'mission'
  }

  get live(): readonly Job[] {
    return this.root?.context.live ?? []
  }

  isLive(job: number): boolean {
    return this.live.some(({ id }) => id === job)
  }

  get missionState() {
    return this.mission ? stateOf(this.mission) : 'draft'
  }

  /** Launched, and neither completed nor stopped. */
  get isUnderWay(): boolean {
    return !['draft', 'completed', 'stopped'].includes(this.missionState)
  }

  task(index: number): Snapshot<TaskContext> {
    const snapshot = this.snapshots.get(`task/${index}`)
    if (!snapshot) throw new Error(`Task ${index} has no snapshot`)
    return snapshot as Snapshot<TaskContext>
  }
}

const damaged = (what: string, cause?: unknown) =>
  refusal(
    'store_damaged',
    what,
    'Restore the store from a backup. "muster audit" names the first bad entry; other missions are not affected.',
    cause,
  )

export function entryOf({ seq, body }: JournalRow): Entry {
  try {
    return JSON.parse(body) as Entry
  } catch (error) {
    throw damaged(`Entry ${seq} of the mission's journal cannot be read.`, error)
  }
}

export const unknownMission = (id: string) =>
  refusal('unknown_mission', `There is no mission "${id}".`, 'See "muster list".')

/** SQLite keeps no checksums, so damage can leave a row that reads well and says something else. */
function verifyJournal({ id, updatedAt }: MissionRow, journal: readonly JournalRow[]): void {
  const bad = journal.find(({ body, hash }, at) => hash !== chainHash(journal[at - 1]?.hash ?? '', body))
  if (bad) throw damaged(`Entry ${bad.seq} of the journal of ${id} does not match its hash.`)
  const last = journal.at(-1)
  if (!last || entryOf(last).at !== updatedAt) throw damaged(`The journal of ${id} ends too soon.`)
}

/** The stored state, and the hash that the next entry chains onto. Whoever will act on it must `verify`. */
export function loadState(store: Store, id: string, { verify = false } = {}): { state: State; hash: string } {
  return store.read(() => {
    const row = store.mission(id)
    if (!row) throw unknownMission(id)
    const journal = store.journal(id)
    if (verify) verifyJournal(row, journal)
    const state = new State(row, new Ledger(journal.values().map(entryOf)), store.snapshots(id))
    return { state, hash: journal.at(-1)?.hash ?? '' }
  })
}
