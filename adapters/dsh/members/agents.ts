import type { Agents, TurnSession, TurnEnd } from '../../../actors/ports/host.ts'
import { KeyedQueue } from '../../../support/concurrency.ts'
import type { Agent } from '../api.ts'
import { shellSessionOf, toolsMatching, type TurnHost } from './tools.ts'
import { isSubagent } from '../log.ts'
import { createMeter, type ConversationMeter } from '../requests/meter.ts'
import { eventsOf } from '../releases/calls.ts'
import { checkRoutes, defaultRoute } from '../requests/routes.ts'
import { managedAgents, subagentProvider, takeTurn } from './turn.ts'
import { atMost } from '../waiting.ts'

export const isMember = (agent: Agent): boolean =>
  isSubagent(agent) &&
  eventsOf(agent.session).find((event) => event.type === 'subagent/descriptor')?.data.provider ===
    subagentProvider

/** Once the signal aborts, the turn can no longer reach its session, except to settle open grants. */
function untilAborted(turnSession: TurnSession, signal: AbortSignal): TurnSession {
  const ifOpen = async <T>(ask: () => Promise<T>): Promise<T> => {
    signal.throwIfAborted()
    return ask()
  }
  return {
    call: (tool, args) => ifOpen(() => turnSession.call(tool, args)),
    mail: () => ifOpen(() => turnSession.mail()),
    reserve: (request) => ifOpen(() => turnSession.reserve(request)),
    settle: (grant, used) => turnSession.settle(grant, used),
    observe: (activity) => (signal.aborted ? undefined : turnSession.observe(activity)),
  }
}

/** `meters` maps a conversation to the meter that its requests must pass. */
export function createAgents(host: TurnHost, meters: Map<string, ConversationMeter>): Agents {
  const { ctx } = host.dsh
  const turns = new KeyedQueue()
  const unloaded = new AbortController()
  ctx.effect(() => () => unloaded.abort())

  // The host can load a member by itself to deliver a native message. That turn would escape the budget and the
  // sandbox, so it is rejected.
  ctx.on(
    'agent/pre-step',
    async ({ agent }, next) => (isMember(agent) && !managedAgents.has(agent) ? { kind: 'reject' } : next()),
    { prepend: true },
  )

  ctx.on('llm/stream', (call, send) => {
    const agent = ctx.get('agents').get(call.sessionId ?? '')
    const meter = meters.get(call.sessionId ?? '')
    if (agent && meter) return meter.stream(agent, call, send)
    if (agent && isMember(agent))
      throw new Error('A member of a Muster mission runs only when its mission asks.')
    return send()
  })

  return {
    async turn(conversation, message, openSession, given) {
      const { id } = conversation
      const halt = new AbortController()
      const signal = AbortSignal.any([given, halt.signal, unloaded.signal])
      const turnSession = untilAborted(openSession, signal)
      const meter = createMeter(turnSession, signal, () => halt.abort())
      const early = Promise.withResolvers<TurnEnd>()

      async function run(): Promise<TurnEnd> {
        meters.set(id, meter)
        const end = await takeTurn(
          { ...host, conversation, meter, turnSession, signal },
          message,
          early.resolve,
        )
        halt.abort()
        meters.delete(id)
        await atMost(2000, meter.close())
        if (!conversation.folders) await host.runner.release(shellSessionOf(conversation))
        return end
      }

      const end = turns.run(id, run, signal).catch((error: unknown): TurnEnd => {
        if (signal.aborted) return { type: 'aborted' }
        throw error
      })
      // A delegate's caller is waiting, so it gets the result before the log is flushed. The journal keeps that
      // result even if the end of the log is lost.
      return conversation.inherited ? Promise.race([early.promise, end]) : end
    },
    defaultRoute: (owner) => defaultRoute(ctx, owner),
    missingTools(globs) {
      if (globs.length === 0) return []
      const names = ctx
        .get('tools')
        .schemas()
        .map(({ name }) => name)
      return globs.filter((glob) => toolsMatching(glob, names).length === 0)
    },
    checkRoutes: (routes) => checkRoutes(ctx, routes),
  }
}
