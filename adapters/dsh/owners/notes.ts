// A note gets a turn like any message, so that the host logs it, shows it and marks the conversation as unread.
// Only the request is left out. A turn with no step at all would strand the messages that wait behind it.
import { randomUUID } from 'node:crypto'
import { firstLine } from '../../../support/text.ts'
import type { Agent, Chunk, Dsh, Message } from '../api.ts'
import { messageSources, textBlocks } from '../log.ts'

const silent = new WeakSet<Agent>()

/** Whether the agent's present step sends no request. */
export const isSilent = (agent: Agent): boolean => silent.has(agent)

export const silenceStep = (agent: Agent): unknown => silent.add(agent)

/** If other messages share its step, the model is asked after all, so the turn is read-only. */
export const messageOfNote = (dsh: Dsh, text: string): Message =>
  dsh.createUserMessage({
    content: textBlocks(text),
    source: { kind: messageSources['read-only'], form: 'notice', summary: firstLine(text) },
  })

export const isNote = ({ source }: Message): boolean =>
  source.kind === messageSources['read-only'] && source.form === 'notice'

/** From 0.2 the page folds a plugin's message away. It shows a command's result between turns, which no model reads. */
export async function showNote({ ctx }: Dsh, agent: Agent, text: string): Promise<void> {
  await agent.whenIdle()
  const { session } = agent
  const commandId = `muster-${randomUUID()}`
  session.append('command/run', { commandId, name: 'muster', args: '', source: { kind: 'user' } })
  session.append('command/done', { commandId, kind: 'success', text })
  await ctx.get('sessions').flush(session)
}

/** The host leaves an empty reply out of later requests. */
async function* emptyReply(): AsyncGenerator<Chunk> {
  yield { type: 'finish', reason: { kind: 'stop' } }
}

export function skipRequestsForNotes({ ctx }: Dsh): void {
  ctx.on('agent/pre-step', ({ agent, messages }, next) => {
    if (messages.length > 0 && messages.every(isNote)) silent.add(agent)
    else silent.delete(agent)
    return next()
  })
  ctx.on('llm/stream', (call, send) => {
    const agent = ctx.get('agents').get(call.sessionId ?? '')
    return agent && isSilent(agent) && call.purpose === undefined ? emptyReply() : send()
  })
}
