import { hash } from 'node:crypto'
import type { Desk, Grant, Request, Route, Tokens } from '../../actors/ports/host.ts'
import type { Agent, Chunk, ModelCall } from './api.ts'
import { boundFromLog, messagesBound, promptBound } from './bound.ts'
import { wasFree } from './failures.ts'
import { eventsOf, routeOf, tokensOf } from './log.ts'
import { unlessAborted } from './waiting.ts'

const nothing: Tokens = { input: 0, cached: 0, output: 0 }
const streamingEveryMs = 3000

export type Meter = ReturnType<typeof createMeter>

/** Holds one turn's requests to their grants. `halt` aborts `signal` and so ends the turn. */
export function createMeter(desk: Desk, signal: AbortSignal, halt: () => void) {
  /** What each open grant has cost, were it settled now. */
  const open = new Map<number, Tokens | null>()
  /** The output cap must be set before the host builds a step's request, so its grant comes earlier. */
  let forNextStep: Grant | undefined
  let position = { turn: 0, prompt: 0 }
  let promptHash = ''
  let lastHeard = 0

  async function reserve(request: Request): Promise<Grant> {
    signal.throwIfAborted()
    const asked = desk.reserve(request).then(async (grant) => {
      if (grant && signal.aborted) await desk.settle(grant.id, nothing)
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
    if (open.delete(id)) await desk.settle(id, used ?? null)
  }

  /** A title or a summary: its output cap is fixed, and its last message is not in the log. */
  function reserveChore(agent: Agent, call: ModelCall, fallbackOutput: number): Promise<Grant> {
    const route = routeOf(call)
    const whole = promptBound([call.system, call.tools]) + messagesBound(call.messages)
    const fromLog =
      call.purpose === 'compaction'
        ? boundFromLog(eventsOf(agent.session), { ...position, route }) +
          messagesBound(call.messages.slice(-1))
        : Infinity
    const maxOutput = call.maxTokens ?? fallbackOutput
    return reserve({ route, inputBound: Math.min(whole, fromLog), maxOutput, flexible: false })
  }

  return {
    setPrompt(prompt: unknown): void {
      position = { ...position, prompt: promptBound(prompt) }
      promptHash = hash('sha1', JSON.stringify(prompt))
    },

    /** The output that the next step may have. */
    async reserveStep(agent: Agent, turn: number, route: Route, maxOutput: number): Promise<number> {
      position = { ...position, turn }
      const messages = messagesBound(agent.session.deriveMessages())
      const events = eventsOf(agent.session)
      const boundWith = (prompt: number) =>
        Math.min(prompt + messages, boundFromLog(events, { turn, prompt, route }))
      const prompt = { hash: promptHash, restBound: boundWith(0) }
      forNextStep = await reserve({
        route,
        inputBound: boundWith(position.prompt),
        prompt,
        maxOutput,
        flexible: true,
      })
      return Math.min(maxOutput, forNextStep.maxOutput)
    },

    /** Every request of the conversation passes through here, whoever makes it. */
    async *stream(
      agent: Agent,
      call: ModelCall,
      send: () => AsyncIterable<Chunk>,
      outputOfModel: () => Promise<number>,
    ): AsyncGenerator<Chunk> {
      let grant: Grant | undefined
      if (call.purpose === undefined) [grant, forNextStep] = [forNextStep, undefined]
      grant ??= await reserveChore(agent, call, await outputOfModel())
      signal.throwIfAborted()
      const { id } = grant
      const record = (used: Tokens | null): unknown => open.has(id) && open.set(id, used)
      record(null)
      let answered = false
      let reported: Tokens | null = null
      try {
        for await (const chunk of send()) {
          if (chunk.type === 'usage') reported = tokensOf(chunk.usage)
          else if (chunk.type !== 'finish') answered = true
          else if (!chunk.reason.failure) record(reported)
          else if (!answered && wasFree(chunk.reason.failure)) record(reported ?? nothing)
          // A count that comes with a broken stream may be partial, so that grant is spent in full.
          if (answered && !signal.aborted && Date.now() - lastHeard >= streamingEveryMs) {
            lastHeard = Date.now()
            desk.observe({ type: 'streaming' })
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
