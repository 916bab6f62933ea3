// A conversation holds its assignment once: a rework does not repeat it, and a compaction does not lose it.
import type { Assignment } from '../../../actors/ports/host.ts'
import type { Agent, AgentContext, Dsh, Message } from '../api.ts'
import { appendMessage, messageSources, textOfBlocks } from '../log.ts'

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

/** Call it after all other listeners to requests are added, so that the assignment is counted in the reservation. */
export function restateAfterCompaction(
  dsh: Dsh,
  scope: AgentContext,
  agent: Agent,
  assignment: Assignment,
): void {
  let entering: readonly Message[] = []
  scope.on('agent/pre-step', async ({ messages }, next) => ((entering = messages), next()))
  scope.on(
    'agent/request',
    (_, next) => {
      if (!holds([...entering, ...agent.session.deriveMessages()], assignment))
        appendMessage(
          dsh,
          agent,
          `${assignment.whole}\n\n(This is your assignment once more. Go on from where you are.)`,
        )
      entering = []
      return next()
    },
    { prepend: true },
  )
}
