import { messageOf, refusal } from '../../support/refusal.ts'
import { readClock } from '../../support/clock.ts'
import { clip } from '../../support/text.ts'
import { failureOf, isOrder, isRoot, kindOf, numberOf } from '../../machines/messages.ts'
import type { Effect, Input, Job, Order } from '../../machines/messages.ts'
import { persisted, stateOf } from '../../machines/snapshot.ts'
import { step, type Step } from '../../machines/step.ts'
import { Effects, type Failure } from './effects.ts'
import type { Entry, Fact } from './facts.ts'
import { chainHash } from '../../support/hash-chain.ts'
import type { EffectHandler } from '../ports/effect-handler.ts'
import type { Commit, Store } from '../ports/store.ts'
import { Scheduler } from './scheduler.ts'
import type { State } from './state.ts'
import { summaryOf } from './summary.ts'

/** A fact, or the facts that follow from what the machines decided in the step. */
export type Facts = Fact | ((effects: readonly Effect[]) => Fact[])

export const opensTasks = (effects: readonly Effect[]): boolean => effects.some(({ type }) => type === 'open')

/** Steps that are taken but not stored yet. */
interface Batch extends Omit<Commit, 'row'> {
  entries: Entry[]
  effects: { effect: Order; id?: number }[]
  stored: PromiseWithResolvers<void>
}

/**
 * The only writer of a mission or a run. It gives each input to the machines, stores the step, and then has
 * its effects performed. Inputs that arrive together share a commit.
 */
export class Driver {
  readonly state: State
  /** Resolves once it has closed, with the error that stopped it, if one did. */
  readonly closed: Promise<unknown>
  readonly #store: Store
  readonly #handler: EffectHandler
  readonly #effects = new Effects((effect, signal) => this.#perform(effect, signal))
  readonly #scheduler: Scheduler
  readonly #listeners = new Set<(entries: readonly Entry[]) => void>()
  readonly #blocked = new Set<number>()
  readonly #end = Promise.withResolvers<unknown>()
  #status: 'open' | 'closing' | 'closed' = 'open'
  #failure: unknown
  #batch: Batch | undefined
  #hash: string
  #outboxId: number
  /** How much of this process's sleep the journal accounts for. */
  #asleep = readClock().asleep

  /** The caller holds the mission's lease. */
  constructor(
    store: Store,
    loaded: { state: State; hash: string },
    handlerOf: (driver: Driver) => EffectHandler,
  ) {
    this.#store = store
    this.state = loaded.state
    this.#hash = loaded.hash
    this.closed = this.#end.promise
    this.#scheduler = new Scheduler(this.state)
    if (this.state.mission) for (const { index } of this.ledger.tasks) this.#track(index)
    const outbox = store.outbox(this.id)
    this.#outboxId = outbox.at(-1)?.id ?? 0
    this.#pending().effects.push(...outbox)
    try {
      this.#handler = handlerOf(this)
      this.#interrupt()
      this.#writeOff()
    } catch (error) {
      this.#batch = undefined // The caller now lets go of the lease, so nothing may be written.
      throw error
    }
  }

  get id(): string {
    return this.state.row.id
  }

  get ledger() {
    return this.state.ledger
  }

  /** False once it is closing. */
  get running(): boolean {
    return this.#status === 'open'
  }

  /** Nothing more will happen until a command arrives. */
  get idle(): boolean {
    return !this.#batch && this.#effects.idle && this.state.live.length === 0
  }

  get blockedTasks(): number[] {
    return [...this.#blocked].sort((a, b) => a - b)
  }

  /** The time to compare with the ledger's. Any sleep before it is recorded first, so that it counts for nothing. */
  now(): number {
    const { now, asleep } = readClock()
    if (asleep > this.#asleep && this.running && this.ledger.jobs.size > 0) this.#append({})
    return now
  }

  /** Takes the step at once. The facts are recorded with it, or not at all. */
  send(input: Input, ...given: Facts[]): Step {
    this.#assertOpen()
    const { snapshots } = this.state
    const result = step((address) => snapshots.get(address), input)
    if (!result.taken) return result
    const { changed, effects } = result
    const facts = given.flatMap((each) => (typeof each === 'function' ? each(effects) : each))
    const batch = this.#append({
      input,
      ...(effects.length > 0 && { effects }),
      ...(facts.length > 0 && { facts }),
    })
    for (const [address, snapshot] of changed) {
      batch.snapshots.set(address, persisted(snapshot))
      if (snapshot.status === 'active' || isRoot(address)) snapshots.set(address, snapshot)
      else snapshots.delete(address)
    }
    for (const address of changed.keys()) if (kindOf(address) === 'task') this.#track(numberOf(address))
    for (const effect of effects.filter(isOrder)) {
      // The mission's snapshot lists the jobs that run, and a restart dispatches them anew.
      if (effect.type === 'run' || effect.type === 'nudge') {
        batch.effects.push({ effect })
      } else {
        const row = { id: ++this.#outboxId, effect }
        batch.outbox.push(row)
        batch.effects.push(row)
      }
    }
    return result
  }

  record(...facts: Fact[]): void {
    this.#assertOpen()
    this.#append({ facts })
  }

  /** Resolves once all that was sent or recorded so far is on disk. */
  async stored(): Promise<void> {
    await this.#batch?.stored.promise
    if (this.#failure) throw this.#failure
  }

  /** Resolves once the directories of a mission that has just ended are cleared away. */
  async tidy(): Promise<void> {
    await this.stored()
    await this.#effects.closed()
  }

  /** Hears of entries once they are stored, and with none when an effect has ended. */
  subscribe(listener: (entries: readonly Entry[]) => void): () => void {
    this.#listeners.add(listener)
    return () => this.#listeners.delete(listener)
  }

  /** Halts the jobs and keeps their work. The mission stays as it is, for the next driver. */
  close(): Promise<unknown> {
    if (this.#status === 'open') {
      this.#status = 'closing'
      void this.#windDown()
    }
    return this.closed
  }

  async #windDown(): Promise<void> {
    this.#guarded(() => this.#interrupt())
    do {
      await this.#batch?.stored.promise.catch(() => undefined)
      this.#effects.abort(({ type }) => type !== 'halt' && type !== 'close')
      await this.#effects.drain()
    } while (this.#batch)
    this.#status = 'closed'
    await Promise.allSettled([this.#handler.dispose?.()])
    this.#end.resolve(this.#failure)
  }

  #assertOpen(): void {
    if (this.#failure) throw this.#failure
    if (this.#status === 'closed')
      throw refusal('mission_closed', 'This process no longer drives the mission.', 'Try again.')
  }

  /** Memory is now ahead of the disk. This driver ends, and the next starts from what is stored. */
  #fail(error: unknown): void {
    this.#failure ??= error
    this.#batch?.stored.reject(error)
    this.#batch = undefined
    void this.close()
  }

  /** For work that has no caller to throw to. An error there ends this driver, and never the host. */
  #guarded(work: () => void): void {
    try {
      if (!this.#failure) work()
    } catch (error) {
      this.#fail(error)
    }
  }

  #interrupt(): void {
    if (this.state.live.length > 0) this.send({ to: this.state.rootAddress, event: { type: 'restart' } })
  }

  /** A request that was in flight when the last driver died counts as spent. */
  #writeOff(): void {
    const grants = [...this.ledger.reservations.keys()]
    if (grants.length > 0)
      this.record(...grants.map((grant) => ({ type: 'settled', grant, used: null }) as const))
  }

  #track(task: number): void {
    this.#scheduler.update(task)
    if (stateOf(this.state.task(task)) === 'blocked') this.#blocked.add(task)
    else this.#blocked.delete(task)
  }

  #pending(): Batch {
    if (!this.#batch) {
      const stored = Promise.withResolvers<void>()
      stored.promise.catch(() => undefined) // `closed` reports a failure that nobody waited for.
      this.#batch = {
        journal: [],
        snapshots: new Map(),
        outbox: [],
        done: [],
        entries: [],
        effects: [],
        stored,
      }
      setImmediate(() => this.#guarded(() => this.#flush()))
    }
    return this.#batch
  }

  #append(content: Omit<Entry, 'seq' | 'at'>): Batch {
    const { now, asleep } = readClock()
    const entry: Entry = { seq: this.ledger.seq + 1, at: now, ...content }
    if (asleep > this.#asleep && this.ledger.jobs.size > 0) entry.asleep = asleep - this.#asleep
    this.#asleep = asleep
    const body = JSON.stringify(entry)
    const batch = this.#pending()
    try {
      this.ledger.apply(entry)
    } catch (error) {
      this.#fail(error)
      throw error
    }
    this.#hash = chainHash(this.#hash, body)
    batch.entries.push(entry)
    batch.journal.push({ seq: entry.seq, body, hash: this.#hash })
    return batch
  }

  #dispatch(): void {
    const { checkSlots } = this.#handler
    if (this.#status !== 'open' || checkSlots === 0) return
    for (let next; (next = this.#scheduler.next(checkSlots, this.#handler.commandSlots));) {
      const job = { id: this.ledger.seq + 1, ...next } as Job
      if (!this.send({ to: this.state.rootAddress, event: { type: 'dispatch', job } }).taken)
        throw new Error(`The machines refused the scheduler's job ${JSON.stringify(job)}`)
    }
  }

  #flush(): void {
    const batch = this.#batch
    if (!batch) return
    this.#handler.beforeCommit?.()
    this.#dispatch()
    const summary = summaryOf(this.state, this.#scheduler.hasWaiting, this.#blocked.size)
    if (batch.journal.length + batch.done.length > 0)
      this.#store.commit({ ...batch, row: Object.assign(this.state.row, summary) })
    this.#batch = undefined
    batch.stored.resolve()
    for (const { effect, id } of batch.effects)
      this.#effects.start(effect, (failure) => this.#guarded(() => this.#ended(effect, id, failure)))
    this.#announce(batch.entries)
  }

  async #perform(effect: Order, signal: AbortSignal): Promise<void> {
    await this.#handler.perform(effect, signal)
    // The next job may clear the directory, so the record of what was saved goes first.
    if (effect.type === 'halt') await this.stored()
  }

  #ended(effect: Order, outboxId: number | undefined, failure: Failure | undefined): void {
    if (!failure && outboxId !== undefined) this.#pending().done.push(outboxId)
    if (failure && !failure.aborted && (effect.type === 'run' || effect.type === 'nudge')) {
      const text = clip(messageOf(failure.error), 4000)
      this.send(failureOf(effect.job), { type: 'trouble', task: effect.job.task, text })
    }
    if (this.idle) this.#announce([])
  }

  #announce(entries: readonly Entry[]): void {
    for (const listener of this.#listeners) listener(entries)
  }
}
