// The host's calls that differ between its releases. Each is told apart by what the host offers, not by its version.
// What is marked "after 0.2.1-rc.2" follows the source of later releases, which have not been run.
import { setImmediate as nextRound } from 'node:timers/promises'
import type { Route, ToolSpec } from '../../../actors/ports/host.ts'
import type { HostFacts } from '../../../specialists/host-facts.ts'
import type { Agent, AgentContext, Assembly, Context, Dsh, Session, SessionEvent } from '../api.ts'
import type { ExternalRequest, ExternalRun, SubagentService } from '../delegation/api.ts'

/** Never settles in a host that fails to start, which reports the cause and ends by itself. */
export function whenStarted(ctx: Context): Promise<void> {
  return new Promise((resolve) => {
    const appReady = ctx.get('appReady')
    if (appReady) return void appReady.onReady(resolve)
    // Early releases have no such service. If one fails to start, it unloads its plugins once the loader is
    // done.
    let unloaded = false
    ctx.effect(() => () => (unloaded = true))
    void nextRound()
      .then(() => ctx.get('loader')?.await())
      .then(() => nextRound())
      .then(
        () => unloaded || resolve(),
        () => {},
      )
  })
}

export const eventsOf = (session: Session): readonly SessionEvent[] =>
  session.snapshotEvents?.() ?? session.events

/** The log of a conversation that is not loaded. */
export async function storedEvents(ctx: Context, id: string): Promise<readonly SessionEvent[]> {
  const persistence = ctx.get('sessionPersistence')
  if ('inspect' in persistence) return (await persistence.inspect(id)).events
  const log = await persistence.open(id, 'read')
  return (await log.read().finally(() => log.close())).events
}

/** The options with which a new conversation begins with another one's events. */
export const seededWith = (seed: readonly SessionEvent[]) =>
  seed.length === 0
    ? { meta: {} }
    : { seed, inheritedEventCount: seed.length, meta: { isSeeded: true, seedLength: seed.length } }

/** Early releases find a subagent by its own log, and cannot reopen a parent's log that names one. */
export const parentsListChildren = (dsh: Dsh): boolean =>
  dsh.KNOWN_SESSION_EVENT_TYPES.has('subagent/catalog')

/** Whether a section of the system prompt is the persona of the profile or the preset. */
export const isPersona = (section: string): boolean => section.startsWith('deployment:persona')

/** The host adds this context again after Muster has overridden the prompt, so removing it would gain nothing. */
export const isRequiredContext = (name: string): boolean => name === 'working-directory:current'

/** Gives an agent plain tool calls, whatever its preset chose. Returns what undoes that. */
export function callToolsNatively(dsh: Dsh, scope: AgentContext): () => unknown {
  const tools = scope.get('tools')
  if ('presentAs' in tools) return tools.presentAs('native')
  // Releases after 0.2.1-rc.2 take an executor instead.
  return dsh.NativeToolExecutor ? tools.setExecutor(new dsh.NativeToolExecutor(scope)) : () => {}
}

/** The tools that a request will list. After 0.2.1-rc.2 they are no part of the prompt's assembly. */
export const toolsOf = (assembly: Assembly, agent: Agent): ToolSpec[] =>
  assembly.tools ?? agent.ctx.get('tools').schemas(agent)

/**
 * After 0.2.1-rc.2 an agent's route is chosen ahead of a step, and cannot change within it.
 * Returns whether a request that is repeated within the step can take this route.
 */
export function selectRoute(agent: Agent, route: Route): boolean {
  agent.model?.select(route)
  return agent.model === undefined
}

/** The host takes over 10 ms to describe its settings, so those who ask in one round of the event loop share that. */
const described = new WeakMap<Context, Map<string, unknown>>()

/** What the user has set for a provider's plugin, with its defaults. */
export function providerSettings(ctx: Context, namespace: string): unknown {
  const settings = ctx.get('settings')
  if (!settings) return undefined
  if ('get' in settings) return settings.get(namespace)
  if (!described.has(ctx)) {
    described.set(ctx, new Map(settings.describe().map(({ ns, value }) => [ns, value])))
    void nextRound().then(() => described.delete(ctx))
  }
  return described.get(ctx)?.get(namespace)
}

/** Lists the host's subagent backends, and which policies each can enforce. */
export function backendsOf(subagents: SubagentService): HostFacts['providers'] {
  // After 0.2.1-rc.2 the host has no call that lists them.
  const names = subagents.list?.() ?? [...(subagents.providers?.keys() ?? [])]
  return Object.fromEntries(
    names.flatMap((name) => {
      const backend = subagents.getProvider(name)
      if (!backend) return []
      // Later backends take no persona or tool filter. Muster applies both itself to the agents that it runs.
      const native = name === 'spawn' || name === 'fork'
      const { outputSchema, depthLimit, persona = native, toolFilter = native } = backend.capabilities
      const capabilities = { outputSchema, depthLimit, persona, toolFilter }
      return [[name, { capabilities, continuable: backend.prepareContinuable !== undefined }]]
    }),
  )
}

/** Starts an external agent whose result goes to the caller alone. */
export function startExternal(
  subagents: SubagentService,
  provider: string,
  request: ExternalRequest,
): Promise<ExternalRun> {
  if ('start' in subagents) return subagents.start(provider, request)
  // 0.2.1 reads the request from a field of its own, and 0.2.2 from the top level.
  return subagents.startActivation({ ...request, request, provider, delivery: 'caller' })
}
