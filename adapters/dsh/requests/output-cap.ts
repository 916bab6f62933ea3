// The cap on one reply. The host's own, 256,000 tokens, would let two members reserve a whole budget.
import type { Route } from '../../../actors/ports/host.ts'
import type { ProviderFailure } from '../api.ts'
import type { Models } from './backoff.ts'

const first = { plain: 32_768, thinking: 65_536 }
const least = 1024
/** Below this, it is the conversation that must shrink to fit the context, and not the reply. */
const leastBesideContext = 4096

const aboutOutput = /max(imum)?[_ -]?(\w+[_ -])?tokens|(output|completion) tokens|(in|for) the completion/i

/** The largest number in a refusal that could be the provider's limit. A model's name is no such number. */
function limitIn(message: string, sent: number): number | undefined {
  const numbers = message.match(/(?<![\w.-])(\d{1,3}(,\d{3})+|\d+)(?![\w-])/g) ?? []
  const limits = numbers.map((text) => Number(text.replaceAll(',', '')))
  const most = Math.max(...limits.filter((limit) => limit < sent))
  return most >= least ? most : undefined
}

export class OutputCap {
  readonly #models: Models
  /** What this conversation has come to need, or to have room for. */
  #wanted: number | undefined
  #most = Infinity
  /** The cap of the latest request, which its budget may have lowered. */
  sent = 0

  constructor(models: Models) {
    this.#models = models
  }

  /** `resolved` is the route as the host would call it, with the model's own limit and effort. */
  next(route: Route, { maxTokens = Infinity, reasoningEffort = 'off' }: Route): number {
    const usual = /^(off|none)$/.test(reasoningEffort) ? first.plain : first.thinking
    this.#most = Math.min(route.maxTokens ?? maxTokens, this.#models.of(route).mostOutput)
    return Math.min(this.#wanted ?? route.maxTokens ?? usual, this.#most)
  }

  /** After a cut. False if the next reply can be no longer. */
  grow(): boolean {
    this.#wanted = Math.max(this.#wanted ?? first.plain, 2 * this.sent)
    return this.sent < this.#most
  }

  /** True if the provider has refused the cap, and a lower one is worth a try. */
  shrink(route: Route, { code, message }: ProviderFailure): boolean {
    if (!aboutOutput.test(message)) return false
    if (code === 'CONTEXT_WINDOW_EXCEEDED') {
      if (this.sent <= leastBesideContext) return false
      this.#wanted = Math.max(leastBesideContext, Math.floor(this.sent / 4))
      return true
    }
    if (!/^(INVALID_REQUEST|HTTP_422)$/.test(code) || this.sent <= least) return false
    this.#models.of(route).mostOutput = limitIn(message, this.sent) ?? Math.floor(this.sent / 2)
    return true
  }

  reset(): void {
    this.#wanted = undefined
  }
}
