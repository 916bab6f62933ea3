import { hash } from 'node:crypto'
import type { Account, TurnSession, Grant, ModelRequest, Route, Tokens } from '../../../actors/ports/host.ts'
import type { Agent, Chunk, Message, ModelCall } from '../api.ts'
import { tracked } from './delivery.ts'
import { estimateFromLog, estimateMessages, estimatePrompt } from './token-estimate.ts'
import { wasFree } from '../failures.ts'
import { routeOf, tokensOf } from '../log.ts'
import { eventsOf } from '../releases/calls.ts'
import { unlessAborted } from '../waiting.ts'

const nothing: Tokens = { input: 0, cached: 0, output: 0 }
const streamingEveryMs = 3000

/** Every request has input. The host reports none when the provider has left usage out. */
const measured = (used: Tokens): Tokens | null => (used.input + used.cached > 0 ? used : null)

export type MeteredSession = Account & Pick<TurnSession, 'observe'>
export type ConversationMeter = ReturnType<typeof createMeter>

/** Keeps a conversation's requests within their grants. `halt` is called when a grant is refused. */
export function createMeter(turnSession: MeteredSession, signal: AbortSignal, halt: () => void) {
  /** Maps each open grant to what it would cost if it were settled now. */
  const open = new Map<number, Tokens | null>()
  /** The output cap must be set before the host builds a step's request, so its grant comes earlier. */
  let forNextStep: { grant: Grant; inputBound: number } | undefined
  /** The messages that enter with the next step. Some releases log them only after the grant is asked for. */
  let entering: readonly Message[] = []
  let position = { turn: 0, prompt: 0 }
  let promptHash = ''

  async function reserve(request: ModelRequest): Promise<Grant> {
    signal.throwIfAborted()
    const asked = turnSession.reserve(request).then(async (grant) => {
      if (grant && signal.aborted) await turnSession.settle(grant.id, nothing)
      else if (grant) open.set(grant.id, nothing)
      return grant
    })
    const grant = await unlessAborted(asked, signal)
    if (grant && grant.maxOutput >= (request.flexible ? 1 : request.maxOutput)) return grant
    halt()
    throw new Error('The budget allows no further request.')
  }

  async function settle(id: number): Promise<void> {
    const used = open.get(id)
    if (open.delete(id)) await turnSession.settle(id, used ?? null)
  }

  /** The system prompt is estimated apart from the messages, because other conversations share it. */
  function stepRequest(agent: Agent, route: Route, logged: readonly Message[], unlogged: readonly Message[]) {
    const messages = estimateMessages(logged.filter(({ role }) => role !== 'system'))
    const events = eventsOf(agent.session)
    const estimateWith = (prompt: number) =>
      Math.min(prompt + messages, estimateFromLog(events, { ...position, prompt, route })) +
      estimateMessages(unlogged)
    return {
      route,
      inputBound: estimateWith(position.prompt),
      prompt: { hash: promptHash, restBound: estimateWith(0) },
    }
  }

  /** Returns the step's grant, or a larger one if the host has added to the request since it was reserved. */
  async function grantForStep(agent: Agent, call: ModelCall): Promise<Grant | undefined> {
    const reserved = forNextStep
    forNextStep = undefined
    entering = []
    if (!reserved) return undefined
    const request = stepRequest(agent, routeOf(call), call.messages, [])
    if (request.inputBound <= reserved.inputBound) return reserved.grant
    await settle(reserved.grant.id)
    return reserve({ ...request, maxOutput: call.maxTokens ?? reserved.grant.maxOutput, flexible: false })
  }

  /** A request for a title or a summary has a fixed output cap, and its last message is not in the log. */
  async function reserveAuxiliary(agent: Agent, call: ModelCall): Promise<Grant> {
    const route = routeOf(call)
    const whole = estimatePrompt([call.system, call.tools]) + estimateMessages(call.messages)
    const fromLog =
      call.purpose === 'compaction'
        ? estimateFromLog(eventsOf(agent.session), { ...position, route }) +
          estimateMessages(call.messages.slice(-1))
        : Infinity
    const maxOutput =
      call.maxTokens ?? (await agent.ctx.get('llm').resolveCallConfig(route)).maxTokens ?? Infinity
    return reserve({ route, inputBound: Math.min(whole, fromLog), maxOutput, flexible: false })
  }

  return {
    setPrompt(prompt: unknown): void {
      position = { ...position, prompt: estimatePrompt(prompt) }
      promptHash = hash('sha1', JSON.stringify(prompt))
    },

    setEntering(messages: readonly Message[]): void {
      entering = messages
    },

    /** Reserves the next step's request, and returns its output cap. */
    async reserveStep(agent: Agent, turn: number, route: Route, maxOutput: number): Promise<number> {
      position = { ...position, turn }
      const logged = agent.session.deriveMessages()
      const unlogged = entering.filter(({ id }) => !logged.some((message) => message.id === id))
      const request = stepRequest(agent, route, logged, unlogged)
      const grant = await reserve({ ...request, maxOutput, flexible: true })
      forNextStep = { grant, inputBound: request.inputBound }
      return Math.min(maxOutput, grant.maxOutput)
    },

    /** Every request of the conversation passes through here, whoever makes it. */
    async *stream(agent: Agent, call: ModelCall, send: () => AsyncIterable<Chunk>): AsyncGenerator<Chunk> {
      let grant = call.purpose === undefined ? await grantForStep(agent, call) : undefined
      grant ??= await reserveAuxiliary(agent, call)
      signal.throwIfAborted()
      const { id } = grant
      const record = (used: Tokens | null): unknown => open.has(id) && open.set(id, used)
      record(null)
      let answered = false
      let reported: Tokens | null = null
      let streamingReportedAt = 0
      try {
        const { chunks, neverTaken } = tracked(send)
        for await (const chunk of chunks) {
          if (chunk.type === 'usage') reported = measured(tokensOf(chunk.usage))
          else if (chunk.type !== 'finish') answered = true
          else if (!chunk.reason.failure) record(reported)
          else if (!answered && (neverTaken() || wasFree(chunk.reason.failure))) record(reported ?? nothing)
          // A count that comes with a broken stream may be partial, so that grant is spent in full.
          if (answered && !signal.aborted && Date.now() - streamingReportedAt >= streamingEveryMs) {
            streamingReportedAt = Date.now()
            turnSession.observe({ type: 'streaming' })
          }
          yield chunk
        }
      } finally {
        await settle(id)
      }
    },

    /** Settles what a cancelled or failed turn has left open. */
    close: (): Promise<unknown> => Promise.all([...open.keys()].map(settle)),
  }
}
