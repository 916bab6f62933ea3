import { setTimeout as sleep } from 'node:timers/promises'
import type { Driver } from '../runtime/driver.ts'
import type { Owners } from '../ports/host.ts'
import { openNotices } from '../view/notices.ts'
import type { Services } from './services.ts'
import { wakeMessage } from './wake-message.ts'

/** Notices that come within this time of each other reach the primary as one message. */
const burstMs = 400

/** Tells the primary what needs it, once, and keeps a host that would exit open until then. */
export class Messenger {
  readonly #driver: Driver
  readonly #services: Services
  readonly #owners: Owners | undefined
  #release: (() => void) | undefined
  #unreachable = false

  constructor(driver: Driver, services: Services) {
    this.#driver = driver
    this.#services = services
    this.#owners = services.host?.owners
    driver.subscribe(() => this.#hold())
  }

  /** Throws when the primary cannot be told now, so that the effect stays in the outbox. */
  async notify(signal: AbortSignal): Promise<void> {
    const { state, id } = this.#driver
    const { owner } = state.row
    if (owner === null || !this.#isDue()) return
    if (!this.#owners) throw new Error('No host runs here')
    if (state.row.state === 'running') await sleep(burstMs, undefined, { signal })
    if (!this.#isDue()) return
    const notices = this.#untold()
    this.#services.onWake?.(owner, id)
    const aborted = new Promise<boolean>((resolve) => signal.addEventListener('abort', () => resolve(false)))
    this.#unreachable = !(await Promise.race([
      this.#owners.wake(owner, wakeMessage(state, notices), 'read-only'),
      aborted,
    ]))
    if (this.#unreachable) {
      this.#hold()
      throw new Error('The primary could not be woken')
    }
    this.#driver.record({ type: 'told', notices: notices.map((notice) => notice.id) })
  }

  dispose(): void {
    this.#release?.()
    this.#release = undefined
  }

  #untold() {
    return openNotices(this.#driver.state).filter(({ told }) => !told)
  }

  #isDue(): boolean {
    return this.#untold().some((notice) => notice.kind !== 'warning' || notice.urgent)
  }

  #hold(): void {
    const { owner, state } = this.#driver.state.row
    if (owner === null) return
    const waitsOnPrimary = state !== 'running' && state !== 'completed'
    if (!waitsOnPrimary || (this.#isDue() && !this.#unreachable))
      this.#release ??= this.#owners?.keepOpen(owner)
    else this.dispose()
  }
}
