import type { Route } from '../../../actors/ports/host.ts'
import { providerKey } from '../../../schemas/settings.ts'
import { messageOf, refusal, type Fault } from '../../../support/refusal.ts'
import type { Context } from '../api.ts'
import { failureCodeOf } from '../failures.ts'
import { lastRoute, routeOf } from '../log.ts'
import { eventsOf, providerSettings, storedEvents } from '../releases/calls.ts'

export const sameModel = (a: Partial<Route>, b: Route): boolean =>
  a.provider === b.provider && a.model === b.model

/** The log is asked first, because the agent's options miss a model that the user picked later. */
async function routeOfConversation(ctx: Context, id: string): Promise<Route | undefined> {
  const agent = ctx.get('agents').get(id)
  if (agent) {
    const { provider, model } = agent.options
    return lastRoute(eventsOf(agent.session)) ?? (provider && model ? { provider, model } : undefined)
  }
  return storedEvents(ctx, id).then(lastRoute, () => undefined) // The user may have deleted the conversation.
}

export async function inheritedRoute(ctx: Context, owner: string | null): Promise<Route> {
  const own = owner === null ? undefined : await routeOfConversation(ctx, owner)
  return own ?? routeOf(ctx.get('agentDefaultModel').currentSelection())
}

/** The variable from which each provider takes its key. */
function keyNames(ctx: Context): Map<string, string> {
  const providers = ctx.get('llm').listConfigurableProviders()
  const named = providers.flatMap(({ provider, settingsNs, settingsPath }) => {
    const key = [...settingsPath, 'apiKeyEnv'].reduce(
      (section, name) => (section as Record<string, unknown> | undefined)?.[name],
      providerSettings(ctx, settingsNs),
    )
    return typeof key === 'string' ? [[provider, key] as const] : []
  })
  return new Map(named)
}

export const providerKeyNames = (ctx: Context): string[] => [
  ...keyNames(ctx).values(),
  ...Object.keys(process.env).filter((name) => providerKey.test(name)),
]

/** A provider that names no key finds its credentials in a way of its own, which only a request can test. */
async function missingKey(ctx: Context, provider: string): Promise<string | undefined> {
  const key = keyNames(ctx).get(provider)
  const credentials = ctx.get('credentials')
  return key && credentials && !(await credentials.resolve(key)) ? key : undefined
}

const faultCodes: Record<string, string> = {
  NO_ADAPTER: 'unknown_provider',
  UNKNOWN_MODEL: 'unknown_model',
  UNSUPPORTED_REASONING_EFFORT: 'unsupported_effort',
}

async function callFault(ctx: Context, route: Route): Promise<Fault | undefined> {
  try {
    await ctx.get('llm').resolveCallConfig(routeOf(route))
  } catch (error) {
    return {
      code: faultCodes[failureCodeOf(error)] ?? 'route_unusable',
      what: `The host cannot call ${route.provider}/${route.model}: ${messageOf(error)}.`,
      next: "Correct the route, or add the model in DSH's settings.",
    }
  }
  const key = await missingKey(ctx, route.provider)
  if (key === undefined) return undefined
  return {
    code: 'missing_credentials',
    what: `The provider ${route.provider} has no API key.`,
    next: `Set ${key}, or enter the key on DSH's Models page.`,
  }
}

/** The host's list of models is not asked: a provider may take a model that is newer than the host. */
export async function checkRoutes(ctx: Context, routes: readonly Route[]): Promise<Fault[]> {
  const faults = await Promise.all(routes.map((route) => callFault(ctx, route)))
  return faults.filter((fault) => fault !== undefined)
}

export async function defaultRoute(ctx: Context, owner: string | null): Promise<Route> {
  const route = await inheritedRoute(ctx, owner)
  const fault = await callFault(ctx, route)
  if (fault) throw refusal('no_model', `No model is ready. ${fault.what}`, fault.next)
  return route
}
