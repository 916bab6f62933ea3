// The stock `headless` profile knows no slash commands, and exits once its conversation is idle.
import type { Agent, Dsh } from '../api.ts'
import { isSubagent, messageFrom, textOfBlocks } from '../log.ts'
import { unlessAborted } from '../waiting.ts'

export interface CommandReply {
  text: string
  prompt?: string
  refused?: boolean
}

const isHeadless = ({ ctx }: Dsh): boolean => ctx.get('headlessStartup') !== undefined

/** Takes a task that starts with `/name` as that command. `onPrompt` hears when the turn becomes the command's. */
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

/** Keeps a held conversation's turn open, at no cost, until it is let go or has a message to read. */
export function createHolds(dsh: Dsh) {
  const holds = new Set<{ conversation: string }>()
  const resting = new Map<string, () => void>()
  const isHeld = (id: string): boolean => [...holds].some(({ conversation }) => conversation === id)
  const rouse = (id: string): void => resting.get(id)?.()

  dsh.ctx.on('agent/turn-stopping', async ({ agent, signal }) => {
    if (!isHeadless(dsh) || !isHeld(agent.id) || agent.inbox.hasPending) return
    const keepAlive = setInterval(() => {}, 60_000) // A promise alone does not keep Node running.
    await unlessAborted(new Promise<void>((resolve) => resting.set(agent.id, resolve)), signal).catch(
      () => {},
    )
    clearInterval(keepAlive)
    resting.delete(agent.id)
  })

  return {
    rouse,
    hold(conversation: string): () => void {
      const hold = { conversation }
      holds.add(hold)
      return () => {
        if (holds.delete(hold) && !isHeld(conversation)) rouse(conversation)
      }
    },
  }
}
