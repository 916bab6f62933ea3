import type { Outage, Route } from '../../../actors/ports/host.ts'
import { awakeTime } from '../../../support/clock.ts'

const pause = { firstMs: 500, longestMs: 30_000 }
/** A route is down, and a spare one is worth a try, after this many rounds of failures or for a longer pause. */
const down = { rounds: 3, pauseMs: 10_000 }
/** With no failure for this long, any number of requests may run again. */
const recoveredMs = 120_000

/** A request that is under way. Only the first call of `end` counts. */
export interface Slot {
  /** The reply has begun. */
  answering(): void
  /** Nothing: it ended in a way that says nothing about the provider. */
  end(outcome?: 'ok' | { outage: Outage; isLimit: boolean; retryAfterMs?: number | undefined }): void
}

/** The pause before another try, which doubles with each failure. Jitter keeps hosts and members apart. */
export const pauseAfter = (failures: number): number =>
  Math.min(pause.firstMs * 2 ** (failures - 1), pause.longestMs) * (0.5 + Math.random() / 2)

/**
 * How all conversations of a host use one model. After a failure they pause together. While the provider pushes
 * back, half as many requests run at once, and each reply lets more through again.
 */
export class Backoff {
  /** The latest failure, and its time on the clock that leaves out sleep. */
  outage: Outage | undefined
  failedAt = 0
  /** Counts the requests that have succeeded. */
  successes = 0
  readonly #queue = new Set<object>()
  #running = 0
  #limit = Infinity
  #wasLimit = false
  /** Requests that began before the latest failure belong to its round, and do not lengthen the pause. */
  #round = 0
  #failedRounds = 0
  #notBefore = 0

  get isDown(): boolean {
    const left = this.#notBefore - Date.now()
    return left > (this.#failedRounds >= down.rounds ? 0 : down.pauseMs)
  }

  /** Gives a slot if it is this caller's turn. Otherwise it keeps its place, until it calls `leave`. */
  tryEnter(caller: object): Slot | undefined {
    if (awakeTime() - this.failedAt > recoveredMs) this.#limit = Infinity
    const place = [...this.#queue.add(caller)].indexOf(caller)
    if (Date.now() < this.#notBefore || this.#running + place + 1 > this.#limit) return undefined
    this.leave(caller)
    return this.enter()
  }

  leave(caller: object): void {
    this.#queue.delete(caller)
  }

  /** For a request that cannot be held back. */
  enter(): Slot {
    const round = this.#round
    let isOpen = true
    this.#running += 1
    return {
      answering: () => {
        // A limit on concurrency is still there, so it is felt for slowly. An outage is simply over.
        if (round === this.#round) this.#limit += this.#wasLimit ? 1 / this.#limit : 1
      },
      end: (outcome) => {
        if (!isOpen) return
        isOpen = false
        if (outcome === 'ok') {
          this.successes += 1
          this.#failedRounds = 0
        } else if (outcome) this.#fail(round, outcome.outage, outcome.isLimit, outcome.retryAfterMs)
        this.#running -= 1
      },
    }
  }

  #fail(round: number, outage: Outage, isLimit: boolean, retryAfterMs = 0): void {
    this.outage = outage
    this.failedAt = awakeTime()
    let pauseMs = retryAfterMs * (1 + Math.random() / 20)
    if (round === this.#round) {
      this.#round += 1
      this.#failedRounds += 1
      this.#wasLimit = isLimit
      pauseMs = Math.max(pauseMs, pauseAfter(this.#failedRounds))
      // One broken stream is no sign of too much load.
      if (isLimit || this.#failedRounds > 1)
        this.#limit = Math.max(1, Math.min(this.#limit, this.#running) / 2)
    }
    this.#notBefore = Math.max(this.#notBefore, Date.now() + pauseMs)
  }
}

/** What this host has learned of each model. */
export class Models {
  readonly #known = new Map<string, { backoff: Backoff; mostOutput: number }>()

  /** `mostOutput` is the largest output cap that the provider has not refused. */
  of({ provider, model }: Route) {
    const key = JSON.stringify([provider, model])
    if (!this.#known.has(key)) this.#known.set(key, { backoff: new Backoff(), mostOutput: Infinity })
    return this.#known.get(key)!
  }
}
