// For code that runs inside the host.
import type { Backends } from '../../actors/ports/delegation.ts'
import type { Host } from '../../actors/ports/host.ts'
import { createAgents } from './agents.ts'
import type { Context } from './api.ts'
import { createBackends } from './delegation/backends.ts'
import { createOwners } from './owners.ts'
import { probe } from './probe.ts'
import { createRunner, createShell } from './shell.ts'

export type { Context } from './api.ts'
export { appOf, type App } from './app.ts'

/**
 * Only what no DSH runs without. A plugin that waits for an absent service stops the whole host from
 * starting, so the rest is probed for.
 */
export const inject = ['agents', 'llm', 'sessions', 'tools']

export interface HostOptions {
  /** Whether commands may run bare where the host has no sandbox. Asked for each command. */
  allowUnconfined?: () => boolean
}

/** Refuses with `host_incompatible`. Catch that in `apply`: a plugin that throws stops the whole host. */
export async function connectHost(
  ctx: Context,
  { allowUnconfined = () => false }: HostOptions = {},
): Promise<Host & { backends: Backends }> {
  const dsh = await probe(ctx)
  const run = createRunner(ctx, allowUnconfined)
  const owners = createOwners(dsh)
  const backends = createBackends(ctx, (id) => owners.agentOf(id))
  return { agents: createAgents(dsh, run), shell: createShell(ctx, run), owners, backends }
}
