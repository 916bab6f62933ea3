import { limits } from '../../../schemas/limits.ts'
import type { Agent, AgentContext } from '../api.ts'

/** The files that each conversation has read. The conversation that was loaded longest ago comes first. */
const reads = new Map<string, Map<string, [{ targetKey: string }, unknown]>>()
const conversationsKept = 4 * limits.members

/**
 * The host lets an agent edit only the files that it has read, and forgets those when the agent is
 * unloaded. Telling it again saves a request in each rework. A file that has changed since is still refused.
 */
export function rememberReadFiles(scope: AgentContext, agent: Agent): void {
  const files = reads.get(agent.id) ?? new Map<string, [{ targetKey: string }, unknown]>()
  reads.delete(agent.id)
  reads.set(agent.id, files)
  const [oldest] = reads.keys()
  if (oldest !== undefined && reads.size > conversationsKept) reads.delete(oldest)

  for (const [file, state] of files.values()) scope.emit('fs/observed', file, state, { agent })
  scope.on('fs/observed', (file, state, actor) => {
    if (actor?.agent === agent) files.set(file.targetKey, [file, state])
  })
}
