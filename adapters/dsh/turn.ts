// One turn of a member. Its agent is loaded for that turn alone, so an idle member holds no memory.
import { setTimeout as sleep } from 'node:timers/promises'
import type { Desk, TurnEnd } from '../../actors/ports/host.ts'
import { messageOf, refusal } from '../../catalog/refusal.ts'
import type { Agent, AgentHandle, AgentSetup, Dsh } from './api.ts'
import { modeOf } from './bash.ts'
import { equip, type Turn } from './equip.ts'
import { routeRequests } from './failover.ts'
import { codeOf } from './failures.ts'
import { finishedTurns, lastTurnEnd, messageFrom } from './log.ts'
import { keepReads } from './reads.ts'
import { inheritedRoute } from './routes.ts'
import { atMost, pace, unlessAborted } from './waiting.ts'

/** Names Muster as the maker of a subagent. */
export const provider = 'muster'

/** The agents that Muster loaded itself, with their tools, fences and meter. */
export const equipped = new WeakSet<Agent>()

const windDownMs = 2000

/** In the web profile, tools come with a preset. The owner's may lack some, or have unconfined ones. */
async function presetOf({ ctx }: Dsh): Promise<string | undefined> {
  const presets = await ctx.get('agentPresets')?.list()
  return presets?.find(({ id }) => id === 'standard')?.id
}

async function load(turn: Turn, desk: Desk): Promise<AgentHandle> {
  const { dsh, conversation } = turn
  const { id, owner, label, directory, policy, heritage } = conversation
  const depth = heritage?.depth ?? 1
  const agents = dsh.ctx.get('agents')
  const [route = await inheritedRoute(dsh.ctx, owner), ...spare] = policy.routes
  const agentPreset = heritage ? heritage.preset : await presetOf(dsh)
  const options: AgentSetup = {
    agentOptions: { provider: route.provider, model: route.model, subagentDepth: depth },
    async setup(scope, agent = scope.agent) {
      const { cwd } = agent.session.header
      if (cwd !== directory)
        throw refusal('directory_changed', `The conversation ${id} is bound to ${cwd}.`, 'Start a new one.')
      await scope.get('agentPresets')?.mount(scope, agentPreset)
      await pace()
      dsh.appendDelegatedPolicyOverrides(agent.session, {
        sandboxMode: modeOf(conversation),
        approvalPolicy: 'never',
      })
      equip(scope, agent, turn, desk)
      routeRequests(scope, agent, { ...policy, routes: [route, ...spare] }, { desk, meter: turn.meter })
      keepReads(scope, agent)
      equipped.add(agent)
    },
  }

  // The host may have loaded it for a native message. That turn is rejected, and then it lets go.
  for (let waited = 0; agents.get(id) && waited < 5000; waited += 50) await sleep(50)
  await pace()
  try {
    if (!conversation.isNew) return await agents.resume({ ...options, resumeSessionId: id })
  } catch (error) {
    if (!/session .* not found/i.test(messageOf(error))) throw error
  }
  await pace()
  const history = heritage?.fork && owner !== null ? await finishedTurns(dsh, owner) : []
  // Should the host ever continue it without Muster, the filter leaves it no tools.
  const descriptor = dsh.snapshotSubagentDescriptor({
    mode: 'continuable',
    provider,
    label,
    agentProvider: route.provider,
    agentModel: route.model,
    toolFilter: { allow: [] },
  })
  return agents.create({
    ...options,
    sessionId: id,
    seed: dsh.seedDescriptorTurn(id, history, descriptor),
    meta: {
      cwd: directory,
      origin: 'subagent',
      delegationDepth: depth,
      ...(history.length > 0 && { seedLength: history.length }),
      ...(owner !== null && { parentSession: owner }),
      ...(agentPreset !== undefined && { agentPreset }),
    },
  })
}

async function drive({ dsh, signal }: Turn, agent: Agent, message: string): Promise<TurnEnd> {
  // The host adds to a cause that is not frozen, and then fails to log the turn's end.
  const cancel = (): void => agent.cancel(Object.freeze({ kind: 'parent' }))
  signal.throwIfAborted()
  signal.addEventListener('abort', cancel)
  try {
    agent.inbox.clear() // What a killed process left there belongs to a turn that is over.
    agent.followup(messageFrom(dsh, message))
    await unlessAborted(agent.whenIdle(), signal)
    return lastTurnEnd(agent.session)
  } finally {
    signal.removeEventListener('abort', cancel)
  }
}

/** Never rejects. `onEnd` hears of a turn that ran its course, before the agent is put away. */
export async function takeTurn(
  turn: Turn,
  message: string,
  desk: Desk,
  onEnd: (end: TurnEnd) => void,
): Promise<TurnEnd> {
  const loading = load(turn, desk)
  try {
    const end = await drive(turn, (await unlessAborted(loading, turn.signal)).agent, message)
    if (end.type === 'ended') onEnd(end)
    return end
  } catch (error) {
    if (turn.signal.aborted) return { type: 'aborted' }
    return { type: 'failed', code: codeOf(error), message: messageOf(error), lasting: false }
  } finally {
    const unloading = loading.then(async (handle) => {
      await handle.agent.whenIdle()
      await turn.dsh.ctx
        .get('sessions')
        .flush(handle.agent.session)
        .finally(() => handle.dispose())
    })
    await unlessAborted(unloading, turn.signal).catch(() => atMost(windDownMs, unloading))
  }
}
