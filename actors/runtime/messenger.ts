import { setTimeout as sleep } from 'node:timers/promises'
import { messageOf } from '../../support/refusal.ts'
import { clip } from '../../support/text.ts'
import type { Driver } from './driver.ts'
import type { Owners } from '../ports/host.ts'
import { openNotices } from './open-notices.ts'
import type { Notice } from './records.ts'

/** Puts the notices before the owner. It rejects when the owner could not be reached. */
type Deliver = (owner: string, notices: readonly Notice[]) => Promise<void>

/** Notices that come within this time of each other reach the owner as one message. */
const burstMs = 400
/** The pauses between tries. After the last, the notices wait for the mission's next driver. */
const pausesMs = [500, 1000, 2000, 4000]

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
    for (let tries = 0; this.#isDue(); tries++) {
      try {
        return await this.#tell(row.owner, signal)
      } catch (error) {
        signal.throwIfAborted()
        const text = clip(messageOf(error), 600)
        if (text !== this.#driver.ledger.untold) this.#driver.record({ type: 'untold', text })
        this.#unreachable = tries === pausesMs.length
        this.#hold()
        if (this.#unreachable) throw error
      }
      await sleep(pausesMs[tries], undefined, { signal })
    }
  }

  async #tell(owner: string, signal: AbortSignal): Promise<void> {
    const notices = this.#untold()
    const told = Promise.withResolvers<void>()
    signal.addEventListener('abort', told.reject)
    // A message lands only between the owner's steps. One that is outdated must not hold up the next.
    const unsubscribe = this.#driver.subscribe(() => this.#isDue() || told.resolve())
    this.#deliver(owner, notices).then(told.resolve, told.reject)
    await told.promise.finally(unsubscribe)
    this.#unreachable = false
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
