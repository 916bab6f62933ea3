// A turn that Muster starts in a user's conversation, to plan or to decide, cannot change anything.
// The host's own sandbox mode is not used: it is stored in the log, so a crash would leave it in force for the user.
import { tmpdir } from 'node:os'
import type { Rights } from '../../../actors/ports/host.ts'
import { faultText } from '../../../support/refusal.ts'
import type { Agent, Dsh } from '../api.ts'
import { runBash } from '../shell/bash-tool.ts'
import { directoryOf, isSubagent, messageSources } from '../log.ts'
import { callToolsNatively } from '../releases/calls.ts'
import { remove, scratchDirectory } from '../../../support/scratch.ts'
import type { CommandRunner } from '../shell/shell.ts'
import { toolOf } from '../tool.ts'

/** Any other tool, such as one of an MCP server, may write for all that Muster knows. */
const harmless = new Set([
  'read',
  'read_image',
  'glob',
  'grep',
  'skill',
  'todo_write',
  'ask_user_question',
  'web_search',
  'web_fetch',
])

/** Takes the place of the host's context, which tells of the user's rights. It goes as a message, so the cache holds. */
const policy = {
  name: 'sandbox:policy',
  order: 110,
  text: 'File policy for this turn: read-only. write and edit are refused, and commands can write only to $TMPDIR.',
}

interface Restriction {
  /** Whether `bash` is Muster's, which runs in a read-only sandbox. */
  bash: boolean
  undo: (() => unknown)[]
}

/** Many programs that change nothing still need a temporary directory. Each command gets one of its own. */
const withTemporaryDirectory = (runner: CommandRunner): Pick<CommandRunner, 'run'> => ({
  async run(job, signal) {
    const temporary = await scratchDirectory(tmpdir(), 'muster-planner').catch(() => undefined)
    try {
      return await runner.run({ ...job, temporary }, signal)
    } finally {
      if (temporary) await remove(temporary).catch(() => {})
    }
  },
})

/**
 * Muster's `ownTools` stay allowed. With `always`, every turn is read-only, as in the terminal's host. `onBegin`
 * returns what is to be undone when such a turn ends.
 */
export function guardReadOnlyTurns(
  dsh: Dsh,
  runner: CommandRunner,
  ownTools: readonly string[],
  always: boolean,
  onBegin: (agent: Agent) => (() => unknown)[],
) {
  const { ctx } = dsh
  const restricted = new Map<string, Restriction>()

  /**
   * Restricts the agent until its turn ends. The model sees the same tools, so the provider's cache stays
   * valid.
   */
  function begin(agent: Agent): void {
    if (restricted.has(agent.id)) return
    const restriction: Restriction = { bash: false, undo: onBegin(agent) }
    restricted.set(agent.id, restriction)
    const tools = agent.ctx.get('tools')
    // Where tools are called through a program, that program could write by itself.
    restriction.undo.push(callToolsNatively(dsh, agent.ctx))
    const prompt = agent.ctx.get('systemPrompt')
    if (prompt) restriction.undo.push(prompt.context(policy))
    const spec = tools.schemas(agent).find(({ name }) => name === 'bash')
    if (!spec) return
    const access = { directory: directoryOf(agent), env: {}, mode: 'read-only' } as const
    const bash = toolOf(spec, (args, { signal }) =>
      runBash(withTemporaryDirectory(runner), access, args, signal),
    )
    restriction.undo.push(tools.register(bash))
    restriction.bash = true
  }

  function end(id: string): void {
    for (const undo of restricted.get(id)?.undo ?? []) undo()
    restricted.delete(id)
  }

  ctx.on('agent/inbox/claimed', ({ agent, message }) => {
    if (!isSubagent(agent) && (always || message.source.kind === messageSources['read-only'])) begin(agent)
  })
  ctx.on('session/event', ({ id }, { type }) => {
    if (type === 'turn/end') end(id)
  })
  ctx.effect(() => () => [...restricted.keys()].forEach(end))

  ctx.get('tools').guard(({ agent, name }) => {
    const restriction = restricted.get(agent?.id ?? '')
    if (!restriction || harmless.has(name) || ownTools.includes(name)) return undefined
    if (name === 'bash' && restriction.bash) return undefined
    return faultText({
      code: 'read_only',
      what: `You cannot use ${name} while you plan or decide for a mission, as such a turn changes nothing.`,
      next: 'Leave changes to the team, or tell the user what should change.',
    })
  })

  return {
    begin,
    rightsOf: (agent: Agent): Rights => (restricted.has(agent.id) ? 'read-only' : 'own'),
  }
}
