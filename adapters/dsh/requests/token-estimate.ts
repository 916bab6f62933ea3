// Estimates a request's input tokens without a tokenizer. It never falls short, as no token is shorter than a
// byte.
import type { Route } from '../../../actors/ports/host.ts'
import type { Message, SessionEvent } from '../api.ts'
import { tokensOf } from '../log.ts'
import { sameModel } from './routes.ts'

/** Allowances for what a provider wraps around a request, a message and an image. */
const framing = { request: 512, block: 48, image: 8192 }

export const estimatePrompt = (prompt: unknown): number =>
  Buffer.byteLength(JSON.stringify(prompt)) + framing.request

const estimates = new WeakMap<Message, number>()

function estimateMessage(message: Message): number {
  let estimate = estimates.get(message)
  if (estimate === undefined) {
    const json = JSON.stringify(message.content)
    const images = json.split('"type":"image"').length - 1
    estimate = Buffer.byteLength(json) + message.content.length * framing.block + images * framing.image
    estimates.set(message, estimate)
  }
  return estimate
}

export const estimateMessages = (messages: readonly Message[]): number =>
  messages.reduce((sum, message) => sum + estimateMessage(message), 0)

/**
 * The input that this model last reported, plus an estimate of what the log has gained since. Bytes alone would
 * overstate a long conversation fourfold. `prompt` is added unless that report is from this turn, since the
 * tools or the system prompt may have changed with a new release of Muster.
 */
export function estimateFromLog(
  events: readonly SessionEvent[],
  { route, turn, prompt }: { route: Route; turn: number; prompt: number },
): number {
  const added: Message[] = []
  for (let index = events.length - 1; index >= 0; index--) {
    const event = events[index]
    if (event?.type === 'user/message') added.push(event.data)
    if (event?.type === 'tool/result') added.push(event.data.message)
    if (event?.type !== 'assistant/message') continue
    const { message, usage } = event.data
    added.push(message)
    if (!usage || !sameModel(message.source, route)) continue
    const { input, cached } = tokensOf(usage)
    if (input + cached > 0)
      return input + cached + estimateMessages(added) + (event.data.turn === turn ? 0 : prompt)
  }
  return Infinity
}
