// A turn that Muster starts in a user's conversation waits for its provider as a member does. Its route and its
// output cap stay the user's.
import type { Route } from '../../../actors/ports/host.ts'
import type { Agent } from '../api.ts'
import { isOutage } from '../failures.ts'
import { Retries, type Providers } from '../requests/retries.ts'
import { withMendedCalls } from '../requests/tool-calls.ts'
import { isSilent } from './notes.ts'

/** Returns what undoes it. */
export function waitForProvider(agent: Agent, providers: Providers): (() => unknown)[] {
  const { ctx } = agent
  const retries = new Retries(providers, () => {})
  const first = { prepend: true }
  let route: Route
  return [
    () => retries.release(),
    ctx.on('agent/pre-step', (_, next) => (retries.nextStep(), next())),
    ctx.on(
      'agent/request',
      async ({ signal }, next) => {
        route = await next()
        if (!isSilent(agent)) await retries.admit(() => route, signal)
        return route
      },
      first,
    ),
    ctx.on(
      'llm/stream',
      (call, send) =>
        call.sessionId === agent.id && call.purpose === undefined && !isSilent(agent)
          ? withMendedCalls(call, retries.watch(call, send()))
          : send(),
      first,
    ),
    ctx.on(
      'agent/request-error',
      async ({ failure, signal }, next) =>
        isOutage(failure) && (await retries.shouldRetry(route, failure, signal)) ? { kind: 'retry' } : next(),
      first,
    ),
  ]
}
