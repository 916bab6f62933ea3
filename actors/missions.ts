import { randomBytes } from 'node:crypto'
import { setTimeout as sleep } from 'node:timers/promises'
import { faultsIn, refusal, Refusal, type Fault } from '../catalog/refusal.ts'
import { Driver } from './driver.ts'
import type { Entry } from './facts.ts'
import type { Performer } from './ports/performer.ts'
import type { MissionRow, Store } from './ports/store.ts'
import { loadState, State, unknownMission } from './state.ts'

/** How missions of one kind are run and steered. */
export interface Kind {
  performer(driver: Driver): Performer
  /** Carries out a command. Both it and the reply are plain JSON, as they may cross processes. */
  obey(driver: Driver, command: unknown): Promise<unknown>
}

type Reply = { value: unknown } | { faults: readonly Fault[] }

const pollMs = 50
const answerMs = 10 * 60_000
/** How long a mission that this process could not finish with is left alone. */
const backoffMs = 60_000

export const newMissionId = (): string => `m-${randomBytes(4).toString('hex')}`

/** The missions that this process drives. A driver is open only while it has something to do. */
export class Missions {
  readonly store: Store
  readonly #kinds = new Map<string, Kind>()
  readonly #open = new Map<string, { driver: Driver; users: number; gone: Promise<unknown> }>()
  readonly #listeners = new Set<(state: State, entries: readonly Entry[]) => void>()
  readonly #adopted = new Map<string, { at: number; updatedAt: number }>()
  #poll: NodeJS.Timeout | undefined
  #closing = false

  constructor(store: Store) {
    this.store = store
  }

  define(name: string, kind: Kind): void {
    this.#kinds.set(name, kind)
  }

  /** Hears of every commit that this process makes. */
  subscribe(listener: (state: State, entries: readonly Entry[]) => void): () => void {
    this.#listeners.add(listener)
    return () => this.#listeners.delete(listener)
  }

  driverOf(id: string): Driver | undefined {
    return this.#open.get(id)?.driver
  }

  get drivers(): Driver[] {
    return [...this.#open.values()].map(({ driver }) => driver)
  }

  /** As it is now, whoever drives it. */
  stateOf(id: string): State {
    return this.driverOf(id)?.state ?? loadState(this.store, id).state
  }

  /** Resolves when this process has let go of the mission. Rejects if its driver failed. */
  async rested(id: string): Promise<void> {
    const failure = await this.#open.get(id)?.gone
    if (failure) throw failure
  }

  /** Nothing is stored unless `use` sends or records something. */
  async create<Value>(
    identity: Pick<MissionRow, 'id' | 'kind' | 'root' | 'owner'>,
    use: (driver: Driver) => Value | Promise<Value>,
  ): Promise<Value> {
    const now = Date.now()
    const counts = { tasks: 0, accepted: 0, attention: 0 }
    const row = { ...identity, ...counts, goal: '', state: 'draft', createdAt: now, updatedAt: now } as const
    if (!this.#drive(row, () => ({ state: new State(row), hash: '' })))
      throw new Error(`Mission ${row.id} exists already`)
    return this.#using(row.id, use)
  }

  /** Carries out a command here, or in the process that drives the mission. */
  async command(id: string, command: unknown): Promise<unknown> {
    for (;;) {
      if (await this.take(id))
        return this.#using(id, (driver) => this.#kindOf(driver.state.row).obey(driver, command))
      const reply = await this.#ask(id, command)
      if (reply && 'faults' in reply) throw new Refusal(reply.faults)
      if (reply) return reply.value
    }
  }

  /** Drives the mission from here, unless another process does. */
  async take(id: string): Promise<boolean> {
    while (this.driverOf(id)?.running === false) await this.#open.get(id)?.gone
    if (this.#open.has(id)) return true
    const row = this.store.mission(id)
    if (!row) throw unknownMission(id)
    return !this.store.isLeased(id) && this.#drive(row, () => loadState(this.store, id))
  }

  /** Takes over every unfinished mission whose driver is gone. */
  async adopt(report: (error: unknown) => void): Promise<void> {
    for (const { id, kind, updatedAt } of this.store.unfinished()) {
      const last = this.#adopted.get(id)
      const lately = last?.updatedAt === updatedAt && Date.now() - last.at < backoffMs
      if (lately || this.#open.has(id) || !this.#kinds.has(kind) || this.store.isLeased(id)) continue
      this.#adopted.set(id, { at: Date.now(), updatedAt })
      await this.take(id).then(() => void this.rested(id).catch(report), report)
    }
  }

  /** Halts every job and keeps its work. The missions go on with their next driver. */
  async close(): Promise<void> {
    this.#closing = true
    await Promise.all([...this.#open.values()].flatMap(({ driver, gone }) => [driver.close(), gone]))
  }

  #kindOf({ kind }: MissionRow): Kind {
    const known = this.#kinds.get(kind)
    if (known) return known
    throw refusal('needs_host', `A ${kind} can only be steered from a running host.`, 'Resume it first.')
  }

  #drive(row: MissionRow, load: () => { state: State; hash: string }): boolean {
    if (this.#closing)
      throw refusal('shutting_down', 'The host is shutting down.', 'Try again once it is back.')
    const kind = this.#kindOf(row)
    const lease = this.store.lease(row.id)
    if (!lease) return false
    let driver: Driver
    try {
      driver = new Driver(this.store, load(), (opened) => kind.performer(opened))
    } catch (error) {
      lease.release()
      throw error
    }
    const gone = driver.closed.finally(() => {
      lease.release()
      this.#open.delete(row.id)
      if (this.#open.size === 0) this.#poll = void clearInterval(this.#poll)
    })
    this.#open.set(row.id, { driver, users: 0, gone })
    this.#poll ??= setInterval(() => this.#serve(), pollMs)
    driver.subscribe((entries) => {
      if (entries.length > 0) for (const listener of this.#listeners) listener(driver.state, entries)
      this.#closeIfIdle(row.id)
    })
    return true
  }

  #closeIfIdle(id: string): void {
    const open = this.#open.get(id)
    if (open?.users === 0 && open.driver.idle) void open.driver.close()
  }

  async #using<Value>(id: string, use: (driver: Driver) => Value | Promise<Value>): Promise<Value> {
    const open = this.#open.get(id)!
    open.users += 1
    try {
      const value = await use(open.driver)
      await open.driver.stored()
      return value
    } finally {
      open.users -= 1
      this.#closeIfIdle(id)
    }
  }

  /** Undefined: the driver went away before it took the command. */
  async #ask(id: string, command: unknown): Promise<Reply | undefined> {
    const { inbox } = this.store
    const request = inbox.ask(id, JSON.stringify(command))
    const deadline = Date.now() + answerMs
    let driven = true
    while (driven && Date.now() < deadline) {
      await sleep(pollMs / 2)
      driven = this.store.isLeased(id)
      const reply = inbox.collect(request)
      if (reply) return JSON.parse(reply) as Reply
    }
    if (inbox.withdraw(request) && !driven) return undefined
    throw refusal(
      'driver_silent',
      `The process that drives ${id} did not answer.`,
      'See "muster status" for whether the command took effect.',
    )
  }

  #serve(): void {
    const { inbox } = this.store
    const driven = this.drivers.flatMap((driver) => (driver.running ? [driver.id] : []))
    const serve = async () =>
      Promise.all(
        inbox.take(driven).map(({ id, mission, body }) =>
          this.#using(mission, async (driver) => {
            const reply: Reply = await this.#kindOf(driver.state.row)
              .obey(driver, JSON.parse(body))
              .then((value) => driver.stored().then(() => ({ value })))
              .catch((error: unknown) => ({ faults: faultsIn(error) }))
            inbox.answer(id, JSON.stringify(reply))
          }),
        ),
      )
    // A store that fails here fails the driver's next commit too, which reports it.
    serve().catch(() => undefined)
  }
}
