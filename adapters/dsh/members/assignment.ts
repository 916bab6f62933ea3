// A conversation holds its assignment once: a rework does not repeat it, and a compaction does not lose it.
import type { Assignment } from '../../../actors/ports/host.ts'
import type { Agent, AgentContext, Dsh, Message } from '../api.ts'
import { appendMessage, messageFrom, messageSources, textOfBlocks } from '../log.ts'

const holds = (messages: readonly Message[], { standing }: Assignment): boolean =>
  messages.some(
    ({ source, content }) =>
      source.kind === messageSources['read-only'] && textOfBlocks(content).includes(standing),
  )

/** The message as this conversation needs it. */
export function shortened(agent: Agent, message: string, assignment: Assignment | undefined): string {
  const isKnown = message === assignment?.whole && holds(agent.session.deriveMessages(), assignment)
  return isKnown ? assignment.brief : message
}

/** Call it before Muster's other listeners are added, so that they see the assignment as part of the request. */
export function restateAfterCompaction(
  dsh: Dsh,
  scope: AgentContext,
  agent: Agent,
  assignment: Assignment,
): void {
  const text = `${assignment.whole}\n\n(This is your assignment once more. Go on from where you are.)`
  const isLost = (entering: Message[] = []) =>
    !holds([...entering, ...agent.session.deriveMessages()], assignment)
  // The host compacts before a step, and after a request that did not fit.
  scope.on(
    'agent/pre-step',
    async (_, next) => {
      const decision = await next()
      if (decision.kind === 'reject' || !isLost(decision.messages)) return decision
      return { ...decision, messages: [messageFrom(dsh, text), ...decision.messages] }
    },
    { prepend: true },
  )
  scope.on(
    'agent/request-error',
    async (_, next) => {
      const recovery = await next()
      if (recovery && isLost()) appendMessage(dsh, agent, text)
      return recovery
    },
    { prepend: true },
  )
}
