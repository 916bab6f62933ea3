// One turn of a member. Its agent is loaded for that turn alone, so an idle member holds no memory.
import { setTimeout as sleep } from 'node:timers/promises'
import type { TurnEnd } from '../../../actors/ports/host.ts'
import { giveWay } from '../../../support/give-way.ts'
import { messageOf, refusal } from '../../../support/refusal.ts'
import type { Agent, AgentHandle, AgentSetup, Dsh, SessionEvent } from '../api.ts'
import { sandboxModeOf } from '../shell/bash-tool.ts'
import { restateAfterCompaction, shortened } from './assignment.ts'
import { configureMember, type Turn } from './tools.ts'
import { routeRequests, type Routing } from '../requests/failover.ts'
import { failureCodeOf } from '../failures.ts'
import { finishedTurns, lastTurnEnd, messageFrom } from '../log.ts'
import { rememberReadFiles } from './read-files.ts'
import { eventsOf, parentsListChildren, seededWith } from '../releases/calls.ts'
import { inheritedRoute } from '../requests/routes.ts'
import { atMost, throttle, unlessAborted } from '../waiting.ts'

/** The host's log names this as the provider of each subagent that Muster creates. */
export const subagentProvider = 'muster'

/** The agents that Muster loaded itself, and so has given their tools, sandbox and meter. */
export const managedAgents = new WeakSet<Agent>()

const windDownMs = 2000

/**
 * In the web profile, tools come with a preset. The owner's is not used, as it may lack tools or have
 * unconfined ones.
 */
async function presetOf({ ctx }: Dsh): Promise<string | undefined> {
  const presets = await ctx.get('agentPresets')?.list()
  return presets?.find(({ id }) => id === 'standard')?.id
}

/** Lists a subagent in its owner's log, but only once, because the host cannot reopen a log that lists it twice. */
async function listUnderOwner({ dsh, conversation, ownerOf }: Turn, { session }: Agent): Promise<void> {
  const { id: childId, label, owner, inherited } = conversation
  if (owner === null || !parentsListChildren(dsh)) return
  const parent = (inherited?.depth ?? 1) > 1 ? dsh.ctx.get('agents').get(owner) : await ownerOf(owner)
  const isListed = (event: SessionEvent) =>
    event.type === 'subagent/catalog' && event.data.childId === childId
  if (!parent || eventsOf(parent.session).some(isListed)) return
  const childCreatedAt = session.header.createdAt
  parent.session.append('subagent/catalog', {
    version: 0,
    childId,
    childCreatedAt,
    mode: 'continuable',
    label,
  })
}

type Loaded = AgentHandle & { routing: Routing }

async function load(turn: Turn): Promise<Loaded> {
  const { dsh, conversation } = turn
  const { id, owner, label, directory, policy, inherited } = conversation
  const depth = inherited?.depth ?? 1
  const agents = dsh.ctx.get('agents')
  const [route = await inheritedRoute(dsh.ctx, owner), ...fallbacks] = policy.routes
  const agentPreset = inherited ? inherited.preset : await presetOf(dsh)
  let history: SessionEvent[] = []
  let routing: Routing
  const options: AgentSetup = {
    agentOptions: { provider: route.provider, model: route.model, subagentDepth: depth },
    async setup(scope, agent = scope.agent) {
      const { cwd } = agent.session.header
      if (cwd !== directory)
        throw refusal('directory_changed', `The conversation ${id} is bound to ${cwd}.`, 'Start a new one.')
      await scope.get('agentPresets')?.mount(scope, agentPreset)
      await throttle()
      const own = eventsOf(agent.session).slice(history.length)
      if (!own.some(({ type }) => type === 'subagent/descriptor'))
        agent.session.append(
          'subagent/descriptor',
          dsh.snapshotSubagentDescriptor({
            mode: 'continuable',
            provider: subagentProvider,
            label,
            agentProvider: route.provider,
            agentModel: route.model,
            toolFilter: { allow: [] }, // Should the host ever continue it without Muster, it has no tools.
          }),
        )
      dsh.appendDelegatedPolicyOverrides(agent.session, {
        sandboxMode: sandboxModeOf(conversation),
        approvalPolicy: 'never',
      })
      if (conversation.assignment) restateAfterCompaction(dsh, scope, agent, conversation.assignment)
      configureMember(scope, agent, turn)
      routing = await routeRequests(scope, agent, { ...policy, routes: [route, ...fallbacks] }, turn)
      rememberReadFiles(scope, agent)
      managedAgents.add(agent)
    },
  }

  // The host may have loaded the agent for a native message. It unloads it once that turn has been rejected.
  for (let waited = 0; agents.get(id) && waited < 5000; waited += 50) await sleep(50)
  await throttle()
  if (!conversation.isNew) {
    const handle = await turn.reopen(id, () => agents.resume({ ...options, resumeSessionId: id }))
    if (handle) return { ...handle, routing: routing! }
  }
  await throttle()
  if (inherited?.fork && owner !== null) history = await finishedTurns(dsh, owner)
  const seeded = seededWith(history)
  const handle = await agents.create({
    ...options,
    ...seeded,
    sessionId: id,
    meta: {
      ...seeded.meta,
      cwd: directory,
      origin: 'subagent',
      delegationDepth: depth,
      ...(owner !== null && { parentSession: owner }),
      ...(agentPreset !== undefined && { agentPreset }),
    },
  })
  await listUnderOwner(turn, handle.agent).catch(() => {}) // An owner that is gone must not stop the work.
  return { ...handle, routing: routing! }
}

async function drive(turn: Turn, { agent, routing }: Loaded, message: string): Promise<TurnEnd> {
  const { dsh, conversation, signal } = turn
  // The cause is frozen, because the host would otherwise add to it and then fail to log the turn's end.
  const cancel = (): void => agent.cancel(Object.freeze({ kind: 'parent' }))
  signal.throwIfAborted()
  signal.addEventListener('abort', cancel)
  try {
    agent.inbox.clear() // What a killed process left there belongs to a turn that is over.
    let text = shortened(agent, message, conversation.assignment)
    do {
      agent.followup(messageFrom(dsh, text))
      await unlessAborted(agent.whenIdle(), signal)
      text = 'The last request failed. Go on.'
    } while (routing.needsNewTurn())
    return lastTurnEnd(agent.session)
  } finally {
    signal.removeEventListener('abort', cancel)
  }
}

/** Never rejects. `onEnd` is called for a turn that ended normally, before its agent is unloaded. */
export async function takeTurn(turn: Turn, message: string, onEnd: (end: TurnEnd) => void): Promise<TurnEnd> {
  const loading = load(turn)
  try {
    const end = await drive(turn, await unlessAborted(loading, turn.signal), message)
    if (end.type === 'ended') onEnd(end)
    return end
  } catch (error) {
    if (turn.signal.aborted) return { type: 'aborted' }
    return { type: 'failed', code: failureCodeOf(error), message: messageOf(error), lasting: false }
  } finally {
    const unloading = loading.then(async (handle) => {
      await handle.agent.whenIdle()
      await turn.dsh.ctx
        .get('sessions')
        .flush(handle.agent.session)
        .then(() => turn.conversation.inherited && giveWay())
        .finally(() => handle.dispose())
    })
    await unlessAborted(unloading, turn.signal).catch(() => atMost(windDownMs, unloading))
  }
}
