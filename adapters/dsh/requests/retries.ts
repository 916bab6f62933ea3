// How one conversation waits for its provider, and which failures it tries again.
import { setTimeout as sleep } from 'node:timers/promises'
import type { Outage, Route } from '../../../actors/ports/host.ts'
import { awakeTime } from '../../../support/clock.ts'
import type { Chunk, Dsh, ModelCall, ProviderFailure } from '../api.ts'
import { isLasting, isOutage, isRateLimit } from '../failures.ts'
import { routeOf } from '../log.ts'
import { pauseAfter, type Backoff, type Models, type Slot } from './backoff.ts'

/** What all conversations of a host share about their providers. */
export interface Providers {
  dsh: Dsh
  models: Models
  /** How long an outage is waited for. */
  outageMinutes: () => number
}

const pollMs = 50
/** A shorter wait is not worth telling. */
const toldAfterMs = 1500
/** Tries of a request whose reply is unusable, and of one that fails while others succeed. */
const mostTries = { unusable: 5, alone: 10 }

export class Retries {
  readonly #providers: Providers
  readonly #tell: (outage: Outage) => void
  #slot: Slot | undefined
  #tries = { unusable: 0, alone: 0 }
  /** When this step first had to wait, and when it last saw a request of anybody's succeed. */
  #wait: { since: number; hopeful: number } | undefined
  /** How many requests had succeeded on each model when this step last looked, and when it last failed. */
  readonly #looked = new Map<Backoff, number>()
  #successesAtFailure: number | undefined
  #told: Outage | undefined
  /** How the latest request for a summary failed. */
  summaryFailure: ProviderFailure | undefined

  constructor(providers: Providers, tell: (outage: Outage) => void) {
    this.#providers = providers
    this.#tell = tell
  }

  get #outageMs(): number {
    return this.#providers.outageMinutes() * 60_000
  }

  nextStep(): void {
    this.#tries = { unusable: 0, alone: 0 }
    this.#wait = this.#successesAtFailure = undefined
  }

  /** Waits until the route that `choose` gives takes a request. Throws once an outage has lasted too long. */
  async admit(choose: () => Route, signal: AbortSignal): Promise<void> {
    this.release()
    let backoff: Backoff | undefined
    try {
      for (;;) {
        const chosen = this.#providers.models.of(choose()).backoff
        if (chosen !== backoff) backoff?.leave(this)
        backoff = chosen
        if (this.#wait) this.#keepWaiting(backoff)
        if ((this.#slot = backoff.tryEnter(this))) return
        this.#wait ??= { since: awakeTime(), hopeful: awakeTime() }
        await sleep(pollMs, undefined, { signal })
      }
    } finally {
      backoff?.leave(this)
      this.#told = undefined
    }
  }

  /** Gives back the place that `admit` has won, if no request has used it. */
  release(): void {
    this.#slot?.end()
    this.#slot = undefined
  }

  /** Lets the other conversations know how a request fares. */
  async *watch(call: ModelCall, chunks: AsyncIterable<Chunk>): AsyncGenerator<Chunk> {
    const route = routeOf(call)
    const admitted = call.purpose === undefined ? this.#slot : undefined
    const slot = admitted ?? this.#providers.models.of(route).backoff.enter()
    if (admitted) this.#slot = undefined
    let hasBegun = false
    try {
      for await (const chunk of chunks) {
        if (chunk.type === 'finish') {
          const outcome = this.#outcomeOf(route, chunk.reason.failure)
          if (call.purpose === 'compaction') this.summaryFailure = chunk.reason.failure
          slot.end(outcome)
        } else if (!hasBegun && chunk.type !== 'usage') {
          hasBegun = true
          slot.answering()
        }
        yield chunk
      }
    } finally {
      slot.end()
    }
  }

  /** Whether the request should be sent to the same route again. `admit` then waits for an outage to end. */
  async shouldRetry(route: Route, failure: ProviderFailure, signal: AbortSignal): Promise<boolean> {
    if (isLasting(failure.code)) return false
    if (!isOutage(failure)) {
      if (++this.#tries.unusable >= mostTries.unusable) return false
      await sleep(pauseAfter(this.#tries.unusable), undefined, { signal })
      return true
    }
    if (!this.#outcomeOf(route, failure)) return false
    // A server that fails on this conversation alone has no outage.
    const { successes } = this.#providers.models.of(route).backoff
    if (!isRateLimit(failure) && successes > (this.#successesAtFailure ?? Infinity)) this.#tries.alone += 1
    this.#successesAtFailure = successes
    this.#wait ??= { since: awakeTime(), hopeful: awakeTime() }
    return this.#tries.alone < mostTries.alone
  }

  /** A provider that asks for a longer wait than any outage gets has in effect spent its quota. */
  #outcomeOf(route: Route, failure: ProviderFailure | undefined): Parameters<Slot['end']>[0] {
    if (!failure) return 'ok'
    const { code, message, providerRetryAfterMs: retryAfterMs = 0 } = failure
    if (!isOutage(failure) || retryAfterMs > this.#outageMs) return undefined
    return {
      outage: { route, code, message: message.slice(0, 600) },
      isLimit: isRateLimit(failure),
      retryAfterMs,
    }
  }

  #keepWaiting(backoff: Backoff): void {
    const { outage, successes } = backoff
    const [now, wait] = [awakeTime(), this.#wait!]
    if (successes > (this.#looked.get(backoff) ?? Infinity)) wait.hopeful = now
    this.#looked.set(backoff, successes)
    if (!outage) return
    // Only a request that has failed beyond the limit ends the wait, so a long pause is followed by a try.
    if (backoff.failedAt - wait.hopeful > this.#outageMs) {
      const { dsh, outageMinutes } = this.#providers
      const what = `No request has succeeded for ${outageMinutes()} minutes. The last failed with ${outage.code}: ${outage.message}`
      throw new dsh.LlmError(what, 'OUTAGE')
    }
    if (now - wait.since < toldAfterMs || this.#told?.code === outage.code) return
    this.#told = outage
    this.#tell(outage)
  }
}
