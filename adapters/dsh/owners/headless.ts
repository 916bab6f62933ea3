// The stock `headless` profile knows no slash commands, and exits once its conversation is idle.
import type { CommandReply } from '../../../actors/ports/host.ts'
import { printable } from '../../../support/printable.ts'
import type { Agent, Dsh } from '../api.ts'
import { isSubagent, messageFrom, textOfBlocks } from '../log.ts'
import { unlessAborted } from '../waiting.ts'
import { isNote, messageOfNote, silenceStep } from './notes.ts'

const isHeadless = ({ ctx }: Dsh): boolean => ctx.get('headlessStartup') !== undefined

/** The profile itself prints only the model's last words. */
export function printNotes(dsh: Dsh): void {
  dsh.ctx.on('session/event', (_, event) => {
    if (event.type === 'user/message' && isNote(event.data) && isHeadless(dsh))
      process.stdout.write(`${printable(textOfBlocks(event.data.content))}\n`)
  })
}

/** Runs a task that starts with `/name` as that command. `onTurn` is called if the command starts a turn. */
export function interceptCommand(
  dsh: Dsh,
  name: string,
  handle: (input: string, agent: Agent) => Promise<CommandReply>,
  { isKeptOpen, onTurn }: { isKeptOpen: (conversation: string) => boolean; onTurn: (agent: Agent) => void },
): void {
  dsh.ctx.on('agent/pre-step', async ({ agent, messages }, next) => {
    if (!isHeadless(dsh) || isSubagent(agent)) return next()
    const typed = messages.find(({ source }) => source.kind === 'user')
    const line = textOfBlocks(typed?.content ?? []).trim()
    if (line.split(/\s/, 1)[0] !== `/${name}`) return next()
    const { text, prompt, refused } = await handle(line.slice(name.length + 1).trim(), agent)
    // Only a turn with a step can be kept open, so a command that has started a mission leaves a note.
    if (prompt === undefined && !isKeptOpen(agent.id)) {
      process[refused ? 'stderr' : 'stdout'].write(`${printable(text)}\n`)
      return refused ? { kind: 'reject' } : { kind: 'enter', messages: [] }
    }
    onTurn(agent)
    if (prompt === undefined) silenceStep(agent)
    const own = prompt === undefined ? messageOfNote(dsh, text) : messageFrom(dsh, prompt)
    const decision = await next()
    if (decision.kind === 'reject') return decision
    const replaced = decision.messages.map((message) => (message.id === typed?.id ? own : message))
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
  return { keepOpen, isKeptOpen, resume }
}
