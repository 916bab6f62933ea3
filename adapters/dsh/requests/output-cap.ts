// The cap on one reply. The host's own, 256,000 tokens, would let two members reserve a whole budget.
import type { Route } from '../../../actors/ports/host.ts'
import { figure } from '../../../support/text.ts'
import type { Chunk, ProviderFailure } from '../api.ts'
import type { Models } from './backoff.ts'

const first = { plain: 32_768, thinking: 65_536 }
const least = 1024
/** Below this, it is the conversation that must shrink to fit the context, and not the reply. */
const leastBesideContext = 4096

/** In one step, where the cap cannot grow. */
const mostCuts = 2
/** Two replies that are cut at one limit may differ by this many tokens. */
const slack = 16

const cutText = (tokens: number, hasGrown: boolean): string =>
  `Your last reply was cut off at ${figure(tokens)} output tokens, thinking included. It was dropped, and none of its calls ran. ${
    hasGrown ? 'You have more room now.' : 'Think less, be brief, and write a long file in several parts.'
  }`

const contextFull = { code: 'CONTEXT_WINDOW_EXCEEDED', message: "The model's context is full." }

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
  /** The least cap that did not fit the context in this step. */
  #tooMuch = Infinity
  #cuts = 0
  /** The length of this step's latest reply, if that was cut short of its cap. */
  #shortCut = 0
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

  nextStep(): void {
    this.#cuts = this.#shortCut = 0
    this.#tooMuch = Infinity
  }

  /** The host would end the turn at a cut without telling the model. As a failure, the request is made again. */
  async *retryingCuts(chunks: AsyncIterable<Chunk>): AsyncGenerator<Chunk> {
    let written = this.sent
    for await (const chunk of chunks) {
      if (chunk.type === 'usage') written = chunk.usage.outputTokens || written
      const failure = chunk.type === 'finish' && chunk.reason.kind === 'max-tokens' && this.#afterCut(written)
      yield failure ? { type: 'finish', reason: { kind: 'error', failure } } : chunk
    }
  }

  /** Nothing: the cut stands, and ends the turn. */
  #afterCut(written: number): ProviderFailure | undefined {
    // Well short of the cap, the server has a limit of its own. Only a full context leaves less room each time.
    const isShort = written < 0.9 * this.sent
    const isFull = isShort && written < this.#shortCut - slack
    this.#shortCut = isShort && !isFull ? written : 0
    if (isFull) return contextFull
    const fits = 2 * this.sent < this.#tooMuch
    const grows = !isShort && fits && this.sent < this.#most
    if (grows) this.#wanted = Math.max(this.#wanted ?? first.plain, 2 * this.sent)
    else if (this.#cuts++ >= mostCuts) return fits ? undefined : contextFull
    return { code: 'OUTPUT_CUT', message: cutText(written, grows) }
  }

  /** True if the provider has refused the cap, and a lower one is worth a try. */
  shrink(route: Route, { code, message }: ProviderFailure): boolean {
    if (!aboutOutput.test(message)) return false
    if (code === 'CONTEXT_WINDOW_EXCEEDED') {
      if (this.sent <= leastBesideContext) return false
      this.#tooMuch = this.sent
      this.#wanted = Math.max(leastBesideContext, Math.floor(this.sent / 4))
      return true
    }
    if (!/^(INVALID_REQUEST|HTTP_422)$/.test(code)) return false
    // If the least is refused too, the cap was never the cause, and must not stay low.
    const isCause = this.sent > least
    const lower = limitIn(message, this.sent) ?? Math.max(least, Math.floor(this.sent / 2))
    this.#models.of(route).mostOutput = isCause ? lower : Infinity
    return isCause
  }

  /** For another model, or a context that has room again. */
  reset(): void {
    this.#tooMuch = Infinity
    this.#wanted = undefined
  }
}
