import { randomUUID } from 'node:crypto'
import type { Caller, CommandReply, Owners, Route } from '../../../actors/ports/host.ts'
import { asReply, refusal } from '../../../support/refusal.ts'
import { isMember } from '../members/agents.ts'
import type { Agent, AgentSetup, Message } from '../api.ts'
import type { Reopen } from '../reopen.ts'
import { createKeepAlive, interceptCommand, printNotes } from './headless.ts'
import { messageOfNote, showNote, skipRequestsForNotes } from './notes.ts'
import { directoryOf, isSubagent, lastTurnEnd, messageFrom, routeOf, tokensOf } from '../log.ts'
import { waitForProvider } from './patience.ts'
import type { Providers } from '../requests/retries.ts'
import type { Planners } from './planner.ts'
import { guardReadOnlyTurns } from './read-only.ts'
import { selectRoute, storedEvents } from '../releases/calls.ts'
import { defaultRoute, inheritedRoute } from '../requests/routes.ts'
import type { CommandRunner } from '../shell/shell.ts'
import { toolOf } from '../tool.ts'

function callerOf(agent: Agent | undefined): Caller {
  if (agent && !isSubagent(agent)) return { conversation: agent.id, directory: directoryOf(agent) }
  throw refusal(
    'not_an_owner',
    "Only the user's own conversation can do this.",
    'Ask the agent that started you.',
  )
}

/** With `planners`, the host is the terminal's, and each of its conversations is a planner's. */
export function createOwners(
  providers: Providers,
  runner: CommandRunner,
  reopen: Reopen,
  planners?: Planners,
): Owners & { agentOf(id: string): Promise<Agent> } {
  const { dsh } = providers
  const { ctx } = dsh
  const { keepOpen, isKeptOpen, resume } = createKeepAlive(dsh)
  skipRequestsForNotes(dsh)
  printNotes(dsh)
  const loading = new Map<string, Promise<Agent | undefined>>()
  const toolNames: string[] = []
  const readOnly = guardReadOnlyTurns(dsh, runner, toolNames, planners !== undefined, (agent) =>
    planners ? [] : waitForProvider(agent, providers),
  )

  // Other subagents must not get the primary's tools. A member's allow-list already leaves them out.
  ctx.on('agent/created', ({ agent }) => {
    if (toolNames.length > 0 && isSubagent(agent) && !isMember(agent))
      agent.ctx.get('tools').restrict({ deny: toolNames })
  })

  /** Sets up a conversation that no user interface has loaded. */
  const setupFor = (route: Route): AgentSetup => ({
    agentOptions: { provider: route.provider, model: route.model },
    async setup(scope, agent = scope.agent) {
      await scope.get('agentPresets')?.mount(scope)
      if (planners) return planners.configure(scope, agent, route, toolNames)
      selectRoute(agent, route)
      scope.on('agent/request', async (_, next) => ({ ...(await next()), ...route }))
    },
  })

  /** The web profile's lookup restores a conversation's preset and model; others know only loaded ones. */
  async function restore(id: string): Promise<Agent> {
    await storedEvents(ctx, id) // This throws a recognisable error for a missing conversation, which the lookup does not.
    const found = await ctx.get('typert')?.lookups.get('agent')?.resolve(id)
    if (found) return found
    const setup = setupFor(await inheritedRoute(ctx, id))
    return (await ctx.get('agents').resume({ ...setup, resumeSessionId: id })).agent
  }

  async function find(id: string): Promise<Agent | undefined> {
    const live = ctx.get('agents').get(id)
    if (live) return live
    const restoring = loading.get(id) ?? reopen(id, () => restore(id)).finally(() => loading.delete(id))
    loading.set(id, restoring)
    return restoring
  }

  async function agentOf(id: string): Promise<Agent> {
    const agent = await find(id)
    if (!agent) throw new Error(`This host has no conversation ${id}`)
    return agent
  }

  /** A message counts as delivered only once it is logged, because a cancel or a shutdown empties the inbox. */
  async function deliver(agent: Agent, message: Message, joinsTurn: boolean): Promise<void> {
    const logged = Promise.withResolvers<boolean>()
    const stopListening = ctx.on('session/event', (_, event) => {
      if (event.type === 'user/message' && event.data.id === message.id) logged.resolve(true)
    })
    try {
      if (joinsTurn) agent.steer(message)
      else agent.followup(message)
      resume(agent.id)
      if (await Promise.race([logged.promise, agent.whenIdle()])) {
        await ctx.get('sessions').flush(agent.session)
        return
      }
      agent.inbox.remove(message.id) // Otherwise it would arrive twice, as the caller sends it again.
      const end = lastTurnEnd(agent.session)
      throw new Error(end.type === 'failed' ? end.message : 'Its turn ended before it had read the message.')
    } finally {
      stopListening()
    }
  }

  return {
    agentOf,
    keepOpen,

    command({ name, description, hint }, handle) {
      async function answer(input: string, agent: Agent): Promise<CommandReply> {
        try {
          return await handle(input, callerOf(agent))
        } catch (error) {
          return asReply(error)
        }
      }
      interceptCommand(dsh, name, answer, { isKeptOpen, onTurn: readOnly.begin })
      ctx.get('commands').register({
        name,
        description,
        input: { hint },
        async handler({ agent, rawInput }) {
          const { text, prompt, refused } = await answer(rawInput.trim(), agent)
          if (prompt !== undefined) agent.followup(messageFrom(dsh, prompt))
          return { kind: refused ? 'error' : 'success', text }
        },
      })
    },

    tool(spec, handle) {
      ctx
        .get('tools')
        .register(toolOf(spec, (args, { agent, signal }) => handle(args, callerOf(agent), signal)))
      toolNames.push(spec.name)
    },

    async wake(conversation, text, rights) {
      const agent = await agentOf(conversation)
      return deliver(agent, messageFrom(dsh, text, rights), readOnly.rightsOf(agent) === rights)
    },

    async inform(conversation, text) {
      // Nobody reads the conversation of the terminal's planner, as the CLI prints the news itself.
      if (planners) return
      const agent = await agentOf(conversation)
      await deliver(agent, messageOfNote(dsh, text), false)
      showNote(dsh, agent, text).catch(() => {}) // The note is logged by now, and the next turn may be long.
    },

    async open(directory, id) {
      if (id !== undefined && (await find(id))) return id
      const setup = setupFor(await defaultRoute(ctx, null))
      const sessionId = id ?? `session-${randomUUID()}`
      const { agent } = await ctx.get('agents').create({ ...setup, sessionId, meta: { cwd: directory } })
      await ctx.get('sessions').flush(agent.session)
      return sessionId
    },

    async idle(conversation) {
      const agent = await agentOf(conversation)
      await agent.whenIdle()
      await ctx.get('sessions').flush(agent.session)
      const spent = planners?.refusalOf(agent)
      return spent ? { type: 'refused', faults: spent.faults } : lastTurnEnd(agent.session)
    },

    onUsage(listener) {
      ctx.on('llm/stream', async function* (call, send) {
        const agent = ctx.get('agents').get(call.sessionId ?? '')
        for await (const chunk of send()) {
          if (chunk.type === 'usage' && agent && !isMember(agent))
            listener(agent.id, routeOf(call), tokensOf(chunk.usage))
          yield chunk
        }
      })
    },
  }
}
