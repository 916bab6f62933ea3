import { setTimeout as sleep } from 'node:timers/promises'
import type { Policy, Route } from '../../../actors/ports/host.ts'
import type { Agent, AgentContext } from '../api.ts'
import { failureCodeOf, isTransient } from '../failures.ts'
import { lastRoute, routeOf } from '../log.ts'
import type { ConversationMeter, MeteredSession } from './meter.ts'
import { eventsOf, selectRoute } from '../releases/calls.ts'
import { sameModel } from './routes.ts'

/** The host's own default, 256,000, would let two members reserve a whole budget. */
const defaultOutput = 32_768
const retries = 3
const longestWaitMs = 60_000

/** Starts at the route that the conversation used last, so that a switch holds for its later turns. */
function inOrder(agent: Agent, { routes, failover }: Pick<Policy, 'routes' | 'failover'>): Route[] {
  if (!failover) return routes.slice(0, 1)
  const events = eventsOf(agent.session)
  // A fork's log begins with its owner's requests, which do not count.
  const last = lastRoute(events.slice(events.findLastIndex(({ type }) => type === 'subagent/descriptor') + 1))
  const start = Math.max(0, last ? routes.findIndex((route) => sameModel(route, last)) : 0)
  return [...routes.slice(start), ...routes.slice(0, start)]
}

export interface Routing {
  /** True, once, when the turn failed only because the next route needs a turn of its own. */
  needsNewTurn(): boolean
}

/** Chooses the route of each request, and decides what follows a failure. */
export async function routeRequests(
  scope: AgentContext,
  agent: Agent,
  policy: Pick<Policy, 'routes' | 'failover'>,
  { turnSession, meter }: { turnSession: MeteredSession; meter: ConversationMeter },
): Promise<Routing> {
  const [first, ...fallbacks] = inOrder(agent, policy)
  let route = first as Route
  let failures = 0
  let needsNewTurn = false

  function failOver(code: string): boolean {
    const to = fallbacks.shift()
    if (!to) return false
    turnSession.observe({ type: 'route.switched', from: route, to, code })
    route = to
    failures = 0
    return true
  }

  async function outputOfRoute(): Promise<number> {
    try {
      const { maxTokens = defaultOutput } = await scope.get('llm').resolveCallConfig(routeOf(route))
      return route.maxTokens ?? Math.min(maxTokens, defaultOutput)
    } catch (error) {
      if (failOver(failureCodeOf(error))) return outputOfRoute()
      throw error
    }
  }

  await outputOfRoute().catch(() => {}) // This skips the routes that the host lacks.
  selectRoute(agent, routeOf(route))

  scope.on(
    'agent/pre-step',
    async (_, next) => {
      failures = 0
      const decision = await next()
      meter.setEntering(decision.kind === 'enter' ? decision.messages : [])
      return decision
    },
    { prepend: true },
  )

  // Both listeners run first and bypass the others, because another plugin could name an unlisted model and the
  // host's retry policy may be endless.
  scope.on(
    'agent/request',
    async ({ turn }) => {
      const output = await outputOfRoute()
      return { ...routeOf(route), maxTokens: await meter.reserveStep(agent, turn, route, output) }
    },
    { prepend: true },
  )

  scope.on(
    'agent/request-error',
    async ({ failure, retryPolicy, signal }, next) => {
      if (signal.aborted) return undefined
      const mayRetry = failures++ < Math.min(retries, retryPolicy?.maxRetries ?? retries)
      if (failure.code === 'CONTEXT_WINDOW_EXCEEDED') return failures <= retries ? next() : undefined // The host compacts.
      const waitMs =
        failure.providerRetryAfterMs ?? (retryPolicy?.initialDelayMs ?? 500) * 2 ** (failures - 1)
      if (mayRetry && isTransient(failure.code) && waitMs <= longestWaitMs) {
        await sleep(waitMs * (1 + Math.random() / 4), undefined, { signal }) // Jitter keeps members apart.
        return { kind: 'retry' }
      }
      if (!failOver(failure.code)) return undefined
      needsNewTurn = !selectRoute(agent, routeOf(route))
      return needsNewTurn ? undefined : { kind: 'retry' }
    },
    { prepend: true },
  )

  return {
    needsNewTurn() {
      const needed = needsNewTurn
      needsNewTurn = false
      return needed
    },
  }
}
