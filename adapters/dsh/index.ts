// For code that runs inside the host.
import type { Backends } from '../../actors/ports/delegation.ts'
import type { Account, Agents, Host } from '../../actors/ports/host.ts'
import { faultText } from '../../support/refusal.ts'
import { createAgents } from './agents.ts'
import type { Context } from './api.ts'
import { appOf } from './app.ts'
import { createReopen } from './conversations.ts'
import { createBackends } from './delegation/backends.ts'
import { dshHome, releaseHome, releaseHomes } from './home.ts'
import type { Meter } from './meter.ts'
import { createOwners } from './owners.ts'
import { createPlanners } from './planner.ts'
import { probe } from './probe.ts'
import { createRunner, createShell } from './shell.ts'
import { createTrial } from './trial.ts'

export type { Context } from './api.ts'
export { appOf, type App } from './app.ts'

/**
 * Only what no DSH runs without. A plugin that waits for an absent service stops the whole host from
 * starting, so the rest is probed for.
 */
export const inject = ['agents', 'llm', 'sessions', 'tools']

export interface HostOptions {
  /** Muster's home. */
  home: string
  /** Whether commands may run bare where the host has no sandbox. Asked for each command. */
  allowUnconfined: () => boolean
  /** The budget of one turn of the terminal's planner. */
  plannerAccount: () => Account
}

/** The user's DSH home, which a host that the CLI started does not run in. */
export const userHomeOf = (ctx: Context): string => appOf(ctx)?.userHome ?? dshHome()

/** Refuses with `host_incompatible`. Catch that in `apply`: a plugin that throws stops the whole host. */
export async function connectHost(
  ctx: Context,
  { home, allowUnconfined, plannerAccount }: HostOptions,
): Promise<Host & { backends: Backends }> {
  const dsh = await probe(ctx)
  const app = appOf(ctx)
  const release = app?.release ?? dsh.APP_IDENTITY.version
  const run = createRunner(ctx, allowUnconfined)
  const shell = createShell(ctx, run, home)
  const reopen = createReopen(app ? releaseHome(home, release) : dshHome(), () => [
    ...releaseHomes(home, release),
    userHomeOf(ctx),
  ])
  const meters = new Map<string, Meter>()
  const owners = createOwners(dsh, run, reopen, app && createPlanners(meters, plannerAccount))
  const ownerOf = (id: string) => owners.agentOf(id)
  const untried = createAgents({ dsh, run, reopen, ownerOf }, meters)
  const releaseFault = createTrial(dsh, { agents: untried, shell }, home, release)
  const agents: Agents = {
    ...untried,
    async turn(...args) {
      const fault = await releaseFault()
      return fault
        ? { type: 'failed', code: fault.code, message: faultText(fault), lasting: true }
        : untried.turn(...args)
    },
  }
  return { releaseFault, agents, shell, owners, backends: createBackends(ctx, ownerOf) }
}
