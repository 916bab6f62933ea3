import { randomBytes } from 'node:crypto'
import { refusal } from '../../support/refusal.ts'
import { Driver } from './driver.ts'
import type { Entry } from './facts.ts'
import type { EffectHandler } from '../ports/effect-handler.ts'
import type { MissionRow, Store } from '../ports/store.ts'
import { answer, ask, pollMs, turnAway } from './requests.ts'
import { loadState, State, unknownMission } from './state.ts'

/** How missions of one kind are run and steered. */
export interface Controller {
  handler(driver: Driver): EffectHandler
  /** Carries out a command. Both it and the reply are plain JSON, as they may cross processes. */
  execute(driver: Driver, command: unknown, closing: AbortSignal): Promise<unknown>
}

/** How long a mission that this process could not finish with is left alone. */
const backoffMs = 60_000

const shuttingDown = () =>
  refusal('shutting_down', 'The host is shutting down.', 'Try again once it is back.')

export const newMissionId = (): string => `m-${randomBytes(4).toString('hex')}`

/** The missions that this process drives. A driver is open only while it has something to do. */
export class Missions {
  readonly store: Store
  readonly #kinds = new Map<string, Controller>()
  readonly #open = new Map<string, { driver: Driver; users: number; gone: Promise<unknown> }>()
  readonly #listeners = new Set<(state: State, entries: readonly Entry[]) => void>()
  readonly #adopted = new Map<string, { at: number; updatedAt: number; failed?: true }>()
  /** Commands that are under way. These promises never reject. */
  readonly #commands = new Set<Promise<unknown>>()
  #poll: NodeJS.Timeout | undefined
  readonly #closed = new AbortController()

  constructor(store: Store) {
    this.store = store
  }

  define(name: string, kind: Controller): void {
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
      const taken = await this.take(id)
      // A driver that had nothing to do may have begun to close since.
      if (taken && this.driverOf(id)?.running) return this.#execute(id, command)
      const reply = taken ? undefined : await ask(this.store, id, command)
      if (reply) return reply.value
    }
  }

  /** Asks whoever drives the mission. Undefined if nobody does. */
  async askDriver(id: string, question: unknown): Promise<unknown> {
    if (this.driverOf(id)) return this.driverOf(id)!.running ? this.#execute(id, question) : undefined
    return this.store.isLeased(id) ? (await ask(this.store, id, question))?.value : undefined
  }

  /** Drives the mission from here, unless another process does. */
  async take(id: string): Promise<boolean> {
    while (this.driverOf(id)?.running === false) await this.#open.get(id)?.gone
    this.#refuseIfClosing()
    if (this.#open.has(id)) return true
    const row = this.store.mission(id)
    if (!row) throw unknownMission(id)
    return !this.store.isLeased(id) && this.#drive(row, () => loadState(this.store, id, { verify: true }))
  }

  /** Takes over every unfinished mission whose driver is gone. */
  async adopt(report: (error: unknown) => void): Promise<void> {
    for (const { id, kind, updatedAt } of this.store.unfinished()) {
      const last = this.#adopted.get(id)
      const lately = last && (last.failed || last.updatedAt === updatedAt) && Date.now() - last.at < backoffMs
      if (lately || this.#closed.signal.aborted || this.#open.has(id) || !this.#kinds.has(kind)) continue
      const fail = (error: unknown) => {
        this.#adopted.set(id, { at: Date.now(), updatedAt, failed: true })
        report(error)
      }
      if (!(await this.take(id).catch(fail))) continue
      this.#adopted.set(id, { at: Date.now(), updatedAt })
      this.rested(id).catch(fail)
    }
  }

  /** Finishes the commands under way, halts every job and keeps its work. The next driver goes on. */
  async close(): Promise<void> {
    this.#closed.abort(shuttingDown())
    if (this.#commands.size > 0) await Promise.all(this.#commands)
    await Promise.all([...this.#open.values()].flatMap(({ driver, gone }) => [driver.close(), gone]))
  }

  #kindOf({ kind }: MissionRow): Controller {
    const known = this.#kinds.get(kind)
    if (known) return known
    throw refusal('needs_host', `A ${kind} can only be steered from a running host.`, 'Resume it first.')
  }

  #refuseIfClosing(): void {
    this.#closed.signal.throwIfAborted()
  }

  #drive(row: MissionRow, load: () => { state: State; hash: string }): boolean {
    this.#refuseIfClosing()
    const kind = this.#kindOf(row)
    const lease = this.store.lease(row.id)
    if (!lease) return false
    let driver: Driver
    try {
      turnAway(this.store, row.id)
      driver = new Driver(this.store, load(), (opened) => kind.handler(opened))
    } catch (error) {
      lease.release()
      throw error
    }
    const gone = driver.closed.finally(() => {
      lease.release()
      this.#open.delete(row.id)
      if (this.#open.size === 0) clearInterval(this.#poll)
    })
    if (this.#open.size === 0) this.#poll = setInterval(() => this.#serve(), pollMs)
    this.#open.set(row.id, { driver, users: 0, gone })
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

  #execute(id: string, command: unknown): Promise<unknown> {
    const outcome = this.#using(id, (driver) =>
      this.#kindOf(driver.state.row).execute(driver, command, this.#closed.signal),
    )
    return this.#track(outcome)
  }

  #track<Value>(command: Promise<Value>): Promise<Value> {
    const settled: Promise<unknown> = Promise.allSettled([command]).then(() => this.#commands.delete(settled))
    this.#commands.add(settled)
    return command
  }

  #serve(): void {
    if (this.#closed.signal.aborted) return
    const driven = this.drivers.flatMap((driver) => (driver.running ? [driver.id] : []))
    try {
      for (const { id, mission, body } of this.store.inbox.take(driven))
        void this.#track(answer(this.store, id, this.#execute(mission, JSON.parse(body))))
    } catch {
      // A store that fails here fails the driver's next commit too, which reports it.
    }
  }
}
