// The stock `headless` profile knows no slash commands, and exits once its conversation is idle.
import type { CommandReply } from '../../../actors/ports/host.ts'
import type { Agent, Dsh } from '../api.ts'
import { isSubagent, messageFrom, textOfBlocks } from '../log.ts'
import { unlessAborted } from '../waiting.ts'

const isHeadless = ({ ctx }: Dsh): boolean => ctx.get('headlessStartup') !== undefined

/** Runs a task that starts with `/name` as that command. `onPrompt` is called if the command starts a turn. */
export function interceptCommand(
  dsh: Dsh,
  name: string,
  handle: (input: string, agent: Agent) => Promise<CommandReply>,
  onPrompt: (agent: Agent) => void,
): void {
  dsh.ctx.on('agent/pre-step', async ({ agent, messages }, next) => {
    if (!isHeadless(dsh) || isSubagent(agent)) return next()
    const typed = messages.find(({ source }) => source.kind === 'user')
    const line = textOfBlocks(typed?.content ?? []).trim()
    if (line.split(/\s/, 1)[0] !== `/${name}`) return next()
    const { text, prompt, refused } = await handle(line.slice(name.length + 1).trim(), agent)
    if (prompt === undefined) {
      process[refused ? 'stderr' : 'stdout'].write(`${text}\n`)
      return refused ? { kind: 'reject' } : { kind: 'enter', messages: [] }
    }
    onPrompt(agent)
    const decision = await next()
    if (decision.kind === 'reject') return decision
    const replaced = decision.messages.map((message) =>
      message.id === typed?.id ? messageFrom(dsh, prompt) : message,
    )
    return { ...decision, messages: replaced }
  })
}

/** Delays the end of a conversation's turn, at no cost, until its missions are over or it has a message. */
export function createKeepAlive(dsh: Dsh) {
  const claims = new Set<{ conversation: string }>()
  const waiting = new Map<string, () => void>()
  const isKeptOpen = (id: string): boolean => [...claims].some(({ conversation }) => conversation === id)
  const resume = (id: string): void => waiting.get(id)?.()

  dsh.ctx.on('agent/turn-stopping', async ({ agent, signal }) => {
    if (!isHeadless(dsh) || !isKeptOpen(agent.id) || agent.inbox.hasPending) return
    const timer = setInterval(() => {}, 60_000) // A promise alone does not keep Node running.
    const resumed = new Promise<void>((resolve) => waiting.set(agent.id, resolve))
    await unlessAborted(resumed, signal).catch(() => {})
    clearInterval(timer)
    waiting.delete(agent.id)
  })

  function keepOpen(conversation: string): () => void {
    const claim = { conversation }
    claims.add(claim)
    return () => {
      if (claims.delete(claim) && !isKeptOpen(conversation)) resume(conversation)
    }
  }
  return { keepOpen, resume }
}
