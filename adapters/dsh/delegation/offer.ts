import type { DelegationTool, Delegator } from '../../../actors/ports/delegation.ts'
import type { ToolSpec } from '../../../actors/ports/host.ts'
import type { Agent, Context } from '../api.ts'
import { directoryOf, isSubagent } from '../log.ts'
import { eventsOf } from '../releases/calls.ts'
import { toolOf } from '../tool.ts'

/** Several plugin rows may reach one conversation. The first to see it decides. */
const decided = new WeakSet<Agent>()
const announced = new WeakSet<Agent>()
/** Maps each plugin row to the function that retracts its latest offer. */
const retractions = new WeakMap<Context, () => unknown>()

function delegatorOf(ctx: Context, agent: Agent): Delegator {
  const { session } = agent
  const preset = ctx.get('agentPresets')?.composedPreset(agent.ctx)
  const sandbox = ctx.get('sandboxPolicy')?.resolve({ session }).mode ?? 'workspace-write'
  return {
    conversation: agent.id,
    directory: directoryOf(agent),
    inherited: { sandbox, depth: 1, ...(preset !== undefined && { preset }) },
  }
}

/** A changed tool would invalidate the provider's cache, so a conversation keeps its spec even across restarts. */
function lastSent(agent: Agent, name: string): ToolSpec | undefined {
  const event = eventsOf(agent.session).findLast((event) => event.type === 'request/header')
  return event?.data.header.tools?.find((tool) => tool.name === name)
}

/**
 * Offers the tool to the user's conversations that `ctx` reaches, in place of this row's earlier offer. It
 * waits for a conversation's first message, because the preset can be switched until then. Without a tool, it
 * only keeps other rows from offering theirs.
 */
export function offerTool(
  ctx: Context,
  tool: DelegationTool | undefined,
  { preferred, onReach }: { preferred: boolean; onReach: (conversation: string) => void },
): void {
  retractions.get(ctx)?.()
  const reached = new Map<Agent, (() => void) | undefined>()
  // A slash command can come before any message, and needs to know the conversation's config too.
  const stopAnnouncing = ctx.on(
    'agent/created',
    ({ agent }) => {
      if (!announced.has(agent) && !isSubagent(agent)) onReach(agent.id)
      announced.add(agent)
    },
    { prepend: preferred },
  )
  const stopDeciding = ctx.on(
    'agent/inbox/claimed',
    ({ agent }) => {
      if (decided.has(agent) || isSubagent(agent)) return
      decided.add(agent)
      onReach(agent.id)
      reached.set(agent, undefined)
      agent.ctx.effect(() => () => reached.delete(agent))
      if (!tool) return
      const spec = lastSent(agent, tool.name()) ?? tool.spec()
      if (!spec) return
      const definition = toolOf(spec, (args, { signal }) => tool.call(args, delegatorOf(ctx, agent), signal))
      reached.set(agent, agent.ctx.get('tools').register({ ...definition, isConcurrencySafe: () => true }))
    },
    { prepend: preferred },
  )
  function retract(): void {
    stopAnnouncing()
    stopDeciding()
    for (const [agent, withdraw] of reached) {
      decided.delete(agent)
      withdraw?.()
    }
  }
  const undo = ctx.effect(() => retract)
  retractions.set(ctx, undo)
}
