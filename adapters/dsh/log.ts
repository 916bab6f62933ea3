// Reading and writing a conversation's log.
import type { Rights, Route, Tokens, TurnEnd } from '../../actors/ports/host.ts'
import type { Agent, ContentBlock, Dsh, Message, Session, SessionEvent, ReportedUsage } from './api.ts'
import { isLasting } from './failures.ts'
import { eventsOf, storedEvents } from './releases/calls.ts'

export const isSubagent = (agent: Agent): boolean => agent.session.header.origin === 'subagent'

export const directoryOf = (agent: Agent): string => agent.session.header.cwd ?? process.cwd()

export const textBlocks = (text: string): ContentBlock[] => [{ type: 'text', text }]

export const textOfBlocks = (blocks: readonly ContentBlock[]): string =>
  blocks.map((block) => (block.type === 'text' ? block.text : '')).join('')

/** A message's source is stored with it, so the rights that it gives still hold after a restart. */
export const messageSources: Record<Rights, string> = {
  'read-only': 'plugin:muster',
  own: 'plugin:muster-result',
}

export const messageFrom = (dsh: Dsh, text: string, rights: Rights = 'read-only'): Message =>
  dsh.createUserMessage({ content: textBlocks(text), source: { kind: messageSources[rights] } })

/** Adds a message within a step, where the inbox is not read. */
export const appendMessage = (dsh: Dsh, { session }: Agent, text: string): unknown =>
  session.append('user/message', messageFrom(dsh, text), { surfaceOp: 'append' })

export const tokensOf = (usage: ReportedUsage): Tokens => ({
  input: usage.inputTokens + (usage.cacheWriteTokens ?? 0),
  cached: usage.cacheReadTokens ?? 0,
  output: usage.outputTokens,
})

/** Leaves out the output cap, which belongs to one request. */
export const routeOf = ({ provider, model, reasoningEffort }: Route): Route => ({
  provider,
  model,
  ...(reasoningEffort !== undefined && { reasoningEffort }),
})

export function lastRoute(events: readonly SessionEvent[]): Route | undefined {
  const event = events.findLast((event) => event.type === 'request/header')
  return event && routeOf(event.data.header.config)
}

export function lastTurnEnd(session: Session): TurnEnd {
  const events = eventsOf(session)
  const turn = events.slice(events.findLastIndex((event) => event.type === 'turn/start') + 1)
  const reason = turn.findLast((event) => event.type === 'turn/end')?.data.reason
  if (reason?.error) {
    const { code, message, providerRetryAfterMs } = reason.error
    return { type: 'failed', code, message, lasting: providerRetryAfterMs !== undefined || isLasting(code) }
  }
  if (reason?.kind === 'aborted' || reason?.kind === 'interrupted') return { type: 'aborted' }
  const prose = turn.map((event) =>
    event.type === 'assistant/message' ? textOfBlocks(event.data.message.content) : '',
  )
  return {
    type: 'ended',
    text: prose.findLast(Boolean) ?? '',
    ...(reason?.kind === 'max-tokens' && { cut: true }),
  }
}

/** The part of a conversation's log that a fork can start from. */
export async function finishedTurns({ ctx }: Dsh, id: string): Promise<SessionEvent[]> {
  const live = ctx.get('agents').get(id)
  const events = live ? eventsOf(live.session) : await storedEvents(ctx, id)
  return events.slice(0, events.findLastIndex(({ type }) => type === 'turn/end') + 1)
}
