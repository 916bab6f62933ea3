import { availableParallelism } from 'node:os'
import { limits } from '../../schemas/limits.ts'
import type { Order } from '../../machines/messages.ts'
import type { Driver } from '../runtime/driver.ts'
import { warningOf } from '../runtime/facts.ts'
import { LocalExecutor } from '../runtime/local-executor.ts'
import { Meter } from '../runtime/meter.ts'
import type { EffectHandler } from '../ports/effect-handler.ts'
import type { MissionRepository } from '../ports/repository.ts'
import type { Executor } from '../ports/executor.ts'
import { allOf } from '../../support/concurrency.ts'
import type { Fault } from '../../support/refusal.ts'
import { Checker, type RunJournal } from '../../verification/checker.ts'
import { HostJobs } from './host-jobs.ts'
import { Messenger } from '../runtime/messenger.ts'
import { runNotify } from './notifier.ts'
import { repositoryOf, type Services } from './services.ts'
import { Turns } from './turns.ts'
import { closingNote, wakeMessage } from './wake-message.ts'

interface Parts {
  repository: MissionRepository
  executor: Executor
  meter: Meter
  turns: Turns
  hostJobs: HostJobs
  unsubscribe: () => void
}

/** Runs the effects of a mission on a repository. */
export class MissionEffects implements EffectHandler {
  readonly #driver: Driver
  readonly #services: Services
  readonly #messenger: Messenger
  #parts: { reopened: number; ready: Promise<Parts> } | undefined
  #baseline: { done: Promise<unknown>; controller: AbortController } | undefined

  constructor(driver: Driver, services: Services) {
    this.#driver = driver
    this.#services = services
    const owners = services.host?.owners
    this.#messenger = new Messenger(driver, owners, (owner, notices) => {
      const note = closingNote(driver.state, notices)
      if (note) return owners!.inform(owner, note)
      services.onWake?.(owner, driver.id)
      return owners!.wake(owner, wakeMessage(driver.state, notices), 'read-only')
    })
  }

  /** The executor queues commands itself. This limit only keeps the list of live jobs short. */
  get checkSlots(): number {
    const { ledger } = this.#driver
    if (!this.#services.host || !ledger.launched) return 0
    return ledger.missionSpec.settings.remote
      ? limits.members
      : Math.max(this.#cores(), ledger.members.length)
  }

  get commandSlots(): number {
    return this.#driver.ledger.missionSpec.settings.remote ? limits.members : this.#cores()
  }

  async perform(effect: Order, signal: AbortSignal): Promise<void> {
    const driver = this.#driver
    if (effect.type === 'notify') {
      await allOf([this.#messenger.notify(signal), runNotify(driver, this.#services)])
      return
    }
    // A `close` that failed is repeated by the next driver, and a revision may have come between.
    if (!driver.ledger.launched || (effect.type === 'close' && driver.state.isUnderWay)) return
    const parts = await this.#currentParts()
    const { turns, hostJobs } = parts
    if (effect.type === 'close') return this.#close(parts)
    if (effect.type === 'nudge') return turns.nudge(effect.job, signal)
    const { job } = effect
    if (effect.type === 'halt') return job.member === null ? undefined : turns.halt(job)
    // A host job may be waiting for a baseline check that hangs. Its halt must not wait for that check too.
    if (job.member === null) signal.addEventListener('abort', () => this.#baseline?.controller.abort())
    if (job.kind === 'verify') await this.#startBaseline(hostJobs)
    signal.throwIfAborted()
    const running = job.member === null ? hostJobs.run(job, signal) : turns.start(job, signal)
    void this.#startBaseline(hostJobs)
    return running
  }

  async dispose(): Promise<void> {
    this.#messenger.dispose()
    await this.#disposeOf(this.#parts?.ready)
    this.#services.presence.forget(this.#driver.id)
  }

  /** A revision or a sync gets new ones, since the old are closed or know other files of the user's. */
  #currentParts(): Promise<Parts> {
    const { reopened } = this.#driver.ledger
    if (this.#parts?.reopened !== reopened)
      this.#parts = { reopened, ready: this.#disposeOf(this.#parts?.ready).then(() => this.#gather()) }
    return this.#parts.ready
  }

  async #disposeOf(ready: Promise<Parts> | undefined): Promise<void> {
    await this.#endBaseline()
    const parts = await ready
    parts?.unsubscribe()
    await parts?.hostJobs.lookahead.dispose()
    parts?.meter.dispose()
    await parts?.executor.dispose?.()
  }

  #cores(): number {
    return this.#driver.ledger.missionSpec.settings.parallelChecks ?? availableParallelism()
  }

  async #gather(): Promise<Parts> {
    const driver = this.#driver
    const { repositories, host, presence } = this.#services
    const repository = repositoryOf(repositories, driver.state)
    const executor =
      (await this.#services.remoteExecutor?.(driver, repository)) ??
      new LocalExecutor(repository, host, this.#cores())
    const journal: RunJournal = {
      ledger: driver.ledger,
      record: (fact) => driver.record(fact),
      warn: (fault) => this.#warn(fault),
      watch: (run) => presence.check(driver.id, run),
    }
    const meter = new Meter(driver)
    const turns = new Turns({ driver, repository, meter, presence }, executor)
    const hostJobs = new HostJobs(driver, repository, new Checker(journal, executor, repository))
    const unsubscribe = driver.subscribe(() => hostJobs.lookahead.update())
    return { repository, executor, meter, turns, hostJobs, unsubscribe }
  }

  /**
   * Runs the mission's checks on its snapshot while the first authors work. An error is dropped here, because
   * the first task's check meets it again and reports it.
   */
  async #startBaseline(hostJobs: HostJobs): Promise<void> {
    if (this.#driver.ledger.baseline) return
    if (!this.#baseline || this.#baseline.controller.signal.aborted) {
      const controller = new AbortController()
      const done = Promise.allSettled([this.#baseline?.done, hostJobs.baseline(controller.signal)])
      this.#baseline = { done, controller }
    }
    await this.#baseline.done
  }

  async #endBaseline(): Promise<void> {
    this.#baseline?.controller.abort()
    await this.#baseline?.done
  }

  async #close({ executor, repository, hostJobs }: Parts): Promise<void> {
    await Promise.all([this.#endBaseline(), hostJobs.lookahead.dispose()])
    await executor.release?.()
    const { kept } = await repository.release({ measure: false })
    for (const fault of kept) this.#warn(fault)
    if (this.#driver.state.missionState === 'stopped') await runNotify(this.#driver, this.#services)
  }

  #warn(fault: Fault): void {
    if (!this.#driver.ledger.warned.has(fault.what)) this.#driver.record(warningOf(fault))
  }
}
