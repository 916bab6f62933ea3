import { setTimeout as sleep } from 'node:timers/promises'
import type { Driver } from './driver.ts'
import type { Owners } from '../ports/host.ts'
import { openNotices } from './open-notices.ts'
import type { Notice } from './records.ts'

/** Puts the notices before the owner. It resolves to false when the owner could not be reached. */
type Deliver = (owner: string, notices: readonly Notice[]) => Promise<boolean>

/** Notices that come within this time of each other reach the owner as one message. */
const burstMs = 400

/** Tells the owner of a mission or a run each notice once, and keeps a host that would exit open until then. */
export class Messenger {
  readonly #driver: Driver
  readonly #owners: Owners | undefined
  readonly #deliver: Deliver
  #release: (() => void) | undefined
  #unreachable = false

  constructor(driver: Driver, owners: Owners | undefined, deliver: Deliver) {
    this.#driver = driver
    this.#owners = owners
    this.#deliver = deliver
    driver.subscribe(() => this.#hold())
  }

  /** Throws when the owner cannot be told now, so that the effect stays in the outbox. */
  async notify(signal: AbortSignal): Promise<void> {
    const { row } = this.#driver.state
    if (row.owner === null || !this.#isDue()) return
    if (!this.#owners) throw new Error('No host runs here')
    if (row.state === 'running') await sleep(burstMs, undefined, { signal })
    if (!this.#isDue()) return
    const notices = this.#untold()
    const told = Promise.withResolvers<boolean>()
    signal.addEventListener('abort', () => told.resolve(false))
    // A message lands only between the owner's steps. One that is outdated must not hold up the next.
    const unsubscribe = this.#driver.subscribe(() => this.#isDue() || told.resolve(true))
    this.#deliver(row.owner, notices).then(told.resolve, told.reject)
    this.#unreachable = !(await told.promise.finally(unsubscribe))
    if (this.#unreachable) {
      this.#hold()
      throw new Error('The owner could not be woken')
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
    const waitsOnOwner = state !== 'running' && state !== 'completed'
    if (!waitsOnOwner || (this.#isDue() && !this.#unreachable))
      this.#release ??= this.#owners?.keepOpen(owner)
    else this.dispose()
  }
}
