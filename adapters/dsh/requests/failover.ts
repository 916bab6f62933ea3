// Chooses the route and the output cap of each request, and decides what follows a failure.
import type { Policy, Route } from '../../../actors/ports/host.ts'
import type { Agent, AgentContext } from '../api.ts'
import { failureCodeOf } from '../failures.ts'
import { appendMessage, lastRoute, routeOf } from '../log.ts'
import { eventsOf, selectRoute } from '../releases/calls.ts'
import type { ConversationMeter, MeteredSession } from './meter.ts'
import { OutputCap } from './output-cap.ts'
import { Retries, type Providers } from './retries.ts'
import { sameModel } from './routes.ts'
import { withMendedCalls } from './tool-calls.ts'

/** In one step. */
const mostCompactions = 3
/** A request that waits for its budget must not keep its place from the requests that would free it. */
const keepsPlaceMs = 2000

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

export async function routeRequests(
  scope: AgentContext,
  agent: Agent,
  policy: Pick<Policy, 'routes' | 'failover'>,
  parts: { turnSession: MeteredSession; meter: ConversationMeter; providers: Providers },
): Promise<Routing> {
  const { turnSession, meter, providers } = parts
  const { dsh, models } = providers
  const [first, ...spares] = inOrder(agent, policy)
  const retries = new Retries(providers, (outage) => turnSession.observe({ type: 'waiting', outage }))
  const cap = new OutputCap(models)
  let route = first as Route
  let compactions = 0
  let needsNewTurn = false
  /** The next turn only changes the route, so the outage has not begun anew. */
  let isSameWait = false

  function switchTo(to: Route, code: string): void {
    turnSession.observe({ type: 'route.switched', from: route, to, code })
    spares.splice(spares.indexOf(to), 1)
    route = to
    cap.reset()
  }

  /** Leaves the route for good, if there is another. */
  function failOver(code: string): boolean {
    if (!spares[0]) return false
    switchTo(spares[0], code)
    retries.nextStep()
    return true
  }

  /** A route that is down stays a spare, because it may be back before the one that takes its place. */
  function bestRoute(): Route {
    const { isDown, outage } = models.of(route).backoff
    const spare = isDown && spares.find((each) => !models.of(each).backoff.isDown)
    if (!spare) return route
    spares.push(route)
    switchTo(spare, outage!.code)
    needsNewTurn = isSameWait = !selectRoute(agent, routeOf(route))
    if (needsNewTurn) throw new Error('The next route needs a turn of its own.')
    return route
  }

  async function outputOfRoute(): Promise<number> {
    try {
      return cap.next(route, await scope.get('llm').resolveCallConfig(routeOf(route)))
    } catch (error) {
      if (failOver(failureCodeOf(error))) return outputOfRoute()
      throw error
    }
  }

  await outputOfRoute().catch(() => {}) // This skips the routes that the host lacks.
  selectRoute(agent, routeOf(route))
  scope.effect(() => () => retries.release())

  scope.on(
    'agent/pre-step',
    async (_, next) => {
      compactions = 0
      cap.nextStep()
      if (!isSameWait) retries.nextStep()
      isSameWait = false
      const decision = await next()
      meter.setEntering(decision.kind === 'enter' ? decision.messages : [])
      return decision
    },
    { prepend: true },
  )

  scope.on(
    'llm/stream',
    (call, send) => {
      if (call.sessionId !== agent.id) return send()
      const chunks = retries.watch(call, send())
      return call.purpose === undefined ? cap.retryingCuts(withMendedCalls(call, chunks)) : chunks
    },
    { prepend: true },
  )

  // Both listeners run first and bypass the others, because another plugin could name an unlisted model and the
  // host's retry policy may be endless.
  scope.on(
    'agent/request',
    async ({ turn, signal }) => {
      await retries.admit(bestRoute, signal)
      const overdue = setTimeout(() => retries.release(), keepsPlaceMs)
      const output = await outputOfRoute()
      cap.sent = await meter.reserveStep(agent, turn, route, output)
      clearTimeout(overdue)
      return { ...routeOf(route), maxTokens: cap.sent }
    },
    { prepend: true },
  )

  scope.on(
    'agent/request-error',
    async ({ failure, signal }, compact) => {
      const retry = { kind: 'retry' } as const
      if (signal.aborted) return undefined
      if (failure.code === 'OUTPUT_CUT') return (appendMessage(dsh, agent, failure.message), retry)
      if (cap.shrink(route, failure)) return retry
      const isOverflow = failure.code === 'CONTEXT_WINDOW_EXCEEDED'
      retries.summaryFailure = undefined
      if (isOverflow && compactions < mostCompactions && (await compact())) {
        compactions += 1
        cap.reset()
        return retry
      }
      const cause = isOverflow ? retries.summaryFailure : failure
      if (cause && (await retries.shouldRetry(route, cause, signal))) return retry
      if (!failOver(failure.code)) return undefined
      needsNewTurn = !selectRoute(agent, routeOf(route))
      return needsNewTurn ? undefined : retry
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
