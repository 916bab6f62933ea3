import { availableParallelism } from 'node:os'
import { limits } from '../../catalog/limits.ts'
import type { Effect } from '../../machines/messages.ts'
import type { Driver } from '../driver.ts'
import { warningOf } from '../facts.ts'
import { LocalSite } from '../local-site.ts'
import { Meter } from '../meter.ts'
import type { Performer } from '../ports/performer.ts'
import type { Depot } from '../ports/repository.ts'
import type { Site } from '../ports/site.ts'
import { Checker } from './checker.ts'
import { Gates } from './gates.ts'
import { Messenger } from './messenger.ts'
import { depotOf, type Services } from './services.ts'
import { Turns } from './turns.ts'

interface Crew {
  depot: Depot
  site: Site
  meter: Meter
  turns: Turns
  gates: Gates
}

/** Runs the effects of a mission on a repository. */
export class MissionPerformer implements Performer {
  readonly #driver: Driver
  readonly #services: Services
  readonly #messenger: Messenger
  #crew: Promise<Crew> | undefined
  #baseline: { done: Promise<unknown>; controller: AbortController } | undefined

  constructor(driver: Driver, services: Services) {
    this.#driver = driver
    this.#services = services
    this.#messenger = new Messenger(driver, services)
  }

  /** The site queues commands itself, so this only bounds the jobs in the mission's snapshot. */
  get checkSlots(): number {
    const { ledger } = this.#driver
    if (!this.#services.host || !ledger.launched) return 0
    return ledger.charter.settings.remote ? limits.members : Math.max(this.#cores(), ledger.members.length)
  }

  async perform(effect: Effect, signal: AbortSignal): Promise<void> {
    if (effect.type === 'notify') return this.#messenger.notify(signal)
    if (!this.#driver.ledger.launched) return
    const crew = await (this.#crew ??= this.#gather())
    const { turns, gates } = crew
    if (effect.type === 'close') return this.#close(crew)
    const { job } = effect
    if (effect.type === 'halt') return job.member === null ? undefined : turns.halt(job)
    if (effect.type === 'nudge') return turns.nudge(job, signal)
    // A gate may be waiting for a baseline check that hangs, and its halt must not wait for that too.
    if (job.member === null) signal.addEventListener('abort', () => this.#baseline?.controller.abort())
    if (job.kind === 'verify') await this.#startBaseline(gates)
    signal.throwIfAborted()
    const running =
      job.kind === 'work' || job.kind === 'review' ? turns.start(job, signal) : gates[job.kind](job, signal)
    void this.#startBaseline(gates)
    return running
  }

  async dispose(): Promise<void> {
    this.#messenger.dispose()
    await this.#endBaseline()
    const crew = await this.#crew
    crew?.meter.dispose()
    await crew?.site.dispose?.()
  }

  #cores(): number {
    return this.#driver.ledger.charter.settings.parallelChecks ?? availableParallelism()
  }

  async #gather(): Promise<Crew> {
    const driver = this.#driver
    const { repositories, host, presence } = this.#services
    const depot = depotOf(repositories, driver.state)
    const site =
      (await this.#services.remoteSite?.(driver, depot)) ?? new LocalSite(depot, host, this.#cores())
    const meter = new Meter(driver)
    const turns = new Turns({ driver, depot, meter, presence }, site)
    return { depot, site, meter, turns, gates: new Gates(driver, depot, new Checker(driver, site)) }
  }

  /** Beside the first work. What fails here fails again, and is reported, in the first task's check. */
  async #startBaseline(gates: Gates): Promise<void> {
    if (this.#driver.ledger.baseline) return
    if (!this.#baseline || this.#baseline.controller.signal.aborted) {
      const controller = new AbortController()
      const done = Promise.allSettled([this.#baseline?.done, gates.baseline(controller.signal)])
      this.#baseline = { done, controller }
    }
    await this.#baseline.done
  }

  async #endBaseline(): Promise<void> {
    this.#baseline?.controller.abort()
    await this.#baseline?.done
  }

  async #close({ site, depot }: Crew): Promise<void> {
    await this.#endBaseline()
    await site.release?.()
    const { kept } = await depot.release({ measure: false })
    for (const fault of kept)
      if (!this.#driver.ledger.warned.has(fault.what)) this.#driver.record(warningOf(fault))
  }
}
