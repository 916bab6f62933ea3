// Gives a member's agent its tools, its prompt and its mail.
import { hash } from 'node:crypto'
import picomatch from 'picomatch'
import type { Conversation, TurnSession } from '../../../actors/ports/host.ts'
import { codingTools } from '../../../schemas/member-tools.ts'
import { faultText } from '../../../support/refusal.ts'
import { paragraphs } from '../../../support/text.ts'
import type { Agent, AgentContext, Dsh, Execution } from '../api.ts'
import { bashSpec, sandboxModeOf, runBash, writeFault } from '../shell/bash-tool.ts'
import type { Reopen } from '../reopen.ts'
import { messageFrom, textBlocks } from '../log.ts'
import type { ConversationMeter } from '../requests/meter.ts'
import { overridePrompt } from '../requests/prompt.ts'
import type { Providers } from '../requests/retries.ts'
import { callToolsNatively } from '../releases/calls.ts'
import type { CommandRunner } from '../shell/shell.ts'
import { toolOf } from '../tool.ts'
import { throttle, unlessAborted } from '../waiting.ts'

/** What every turn needs of the host. */
export interface TurnHost {
  dsh: Dsh
  runner: CommandRunner
  providers: Providers
  reopen: Reopen
  /** Loads a user's conversation if need be. */
  ownerOf: (id: string) => Promise<Agent>
}

export interface Turn extends TurnHost {
  conversation: Conversation
  turnSession: TurnSession
  meter: ConversationMeter
  signal: AbortSignal
}

/** These start agents or turns that nothing meters, wait for a person, or reach past the sandbox. */
const forbiddenTools =
  /^(subagent.*|legion|swarm_.*|workflow|ralph|send_message|report|.*_agents?|spawn_teammate|.*_goal|(schedule|cordis|job|terminal)_.*|ask_user_question|exit_plan_mode|working_directory|create_worktree|pwsh|run_code|(plugin|team_task|capture|stagehand)_.*|propose_action)$/

const observedChars = 500

const turnEnded = faultText({
  code: 'turn_ended',
  what: 'Your turn has ended.',
  next: 'Wait for the next message.',
})

const accessText = {
  'read-only': 'You cannot change files.',
  'workspace-write': 'You can write only there.',
  'danger-full-access': 'Keep your work there.',
}

/** A member's shell is named by its workspace, where the assignment ends. A delegate's lasts for one turn. */
export const shellSessionOf = ({ id, directory, folders }: Conversation): string => (folders ? directory : id)

export const toolsMatching = (glob: string, names: Iterable<string>): string[] =>
  [...names].filter((name) => picomatch.isMatch(name, glob))

function permitted({ policy, inherited }: Conversation, present: Set<string>): string[] {
  const { allow = inherited ? [...present] : codingTools, also = [], deny = [] } = policy
  const named = [...allow, ...also.flatMap((glob) => toolsMatching(glob, present))].filter(
    (name) => !deny.includes(name) && !forbiddenTools.test(name),
  )
  return inherited ? named.filter((name) => present.has(name)) : named
}

const digest = (value: unknown): string => hash('sha1', JSON.stringify(value), 'base64').slice(0, 12)

function describe({ name, arguments: args }: Execution): { tool: string; input: string } {
  const command = (args as { command?: unknown } | null)?.command
  const input = name === 'bash' && typeof command === 'string' ? command : JSON.stringify(args ?? null)
  return { tool: name, input: input.slice(0, observedChars) }
}

export function configureMember(scope: AgentContext, agent: Agent, turn: Turn): void {
  const { conversation, dsh, meter, turnSession } = turn
  const tools = scope.get('tools')
  const own = new Set(conversation.tools.map(({ name }) => name))
  const access = { ...conversation, mode: sandboxModeOf(conversation), session: shellSessionOf(conversation) }
  const failedCommands = new WeakSet<Execution>()
  let concluded = false

  callToolsNatively(dsh, scope)
  const present = new Set(tools.schemas(agent).map(({ name }) => name))
  const allowed = permitted(conversation, present)
  const offered = new Set([...allowed, ...own])
  tools.restrict({ allow: allowed.filter((name) => present.has(name)) })
  if (allowed.includes('bash')) {
    const bash = toolOf(bashSpec(true), async (args, execution) => {
      const reply = await runBash(turn.runner, access, args, execution.signal)
      if (!reply.ok) failedCommands.add(execution)
      return reply
    })
    tools.register(bash)
  }
  for (const spec of conversation.tools) {
    const tool = toolOf(spec, async (args) => {
      const reply = await turnSession.call(spec.name, args)
      concluded ||= reply.endsTurn === true
      return reply
    })
    tools.register(tool)
  }

  tools.guard(({ name }) => {
    if (concluded || turn.signal.aborted) return turnEnded
    const what = `You cannot use ${name}.`
    return offered.has(name)
      ? undefined
      : faultText({ code: 'tool_not_allowed', what, next: 'Use the tools that you were given.' })
  })

  const { instructions, policy, directory, inherited } = conversation
  overridePrompt(scope, agent, meter, {
    tools: offered,
    bash: bashSpec(true),
    instructions: paragraphs(instructions, policy.persona),
    keepsAdvice: true,
    keepsPersona: inherited !== undefined && !policy.persona,
    context: `Your directory is ${directory}\n${accessText[access.mode]} Nobody is there to approve more.`,
  })

  scope.on(
    'agent/pre-step',
    async ({ signal }, next) => {
      if (concluded) return { kind: 'enter', messages: [] } // The turn is over, so a reminder from the host must not cost a request.
      await throttle()
      const decision = await next()
      if (decision.kind === 'reject' || turn.signal.aborted) return decision
      const mail = await unlessAborted(turnSession.mail(), signal)
      return { ...decision, messages: [...decision.messages, ...mail.map((text) => messageFrom(dsh, text))] }
    },
    { prepend: true },
  )

  // The host waits for a cancelled tool to return. Giving up on it here lets the turn end.
  scope.on(
    'tools/execute',
    async (execution, next) => {
      if (own.has(execution.name)) return unlessAborted(next(), execution.signal)
      const call = describe(execution)
      turnSession.observe({ type: 'tool.started', ...call })
      const result = await unlessAborted(next(), execution.signal)
      const ok = !result.isError && !failedCommands.has(execution)
      turnSession.observe({ type: 'tool.ended', ...call, ok })
      return result
    },
    { prepend: true },
  )

  scope.on('tools/result', (execution, { isError, content }) => {
    if (execution.agent !== agent) return
    const { name: tool, arguments: args } = execution
    // A description is free text that changes nothing.
    const call = digest([tool, { ...(args as object), description: undefined }])
    const failed = isError || failedCommands.has(execution)
    turnSession.observe({ type: 'called', tool, call, result: digest(content), failed })
  })

  scope.on('tools/post-execute', async (_, { error }, next) =>
    error?.info?.code === 'FS_SANDBOX_DENIED'
      ? { kind: 'block', feedback: textBlocks(faultText(writeFault(access))) }
      : next(),
  )
}
