// Implements the host port, for code that runs inside the host.
import type { Backends } from '../../actors/ports/delegation.ts'
import type { Account, Agents, Host, Outage } from '../../actors/ports/host.ts'
import type { Settings } from '../../schemas/settings.ts'
import { faultText } from '../../support/refusal.ts'
import { createAgents } from './members/agents.ts'
import type { Context } from './api.ts'
import { cliLinkOf } from './launcher/cli-link.ts'
import { createReopen } from './reopen.ts'
import { createBackends } from './delegation/backends.ts'
import { dshHome, releaseHome, releaseHomes } from './home.ts'
import { Models } from './requests/backoff.ts'
import { listenToHttp } from './requests/delivery.ts'
import type { ConversationMeter } from './requests/meter.ts'
import { unreadableFault } from './requests/tool-calls.ts'
import { createOwners } from './owners/owners.ts'
import { createPlanners } from './owners/planner.ts'
import { probe } from './releases/probe.ts'
import { createRunner, createShell, type MachineSettings } from './shell/shell.ts'
import { createTrial } from './releases/trial.ts'

export type { Context } from './api.ts'
export { cliLinkOf, isCliHost, type CliLink } from './launcher/cli-link.ts'

/**
 * Lists only the services that every DSH has. A plugin that waits for an absent service stops the whole host
 * from starting, so the others are probed for.
 */
export const inject = ['agents', 'llm', 'sessions', 'tools']

export interface ConnectOptions {
  home: string
  settings: () => ReturnType<MachineSettings> & Pick<Settings, 'outageMinutes'>
  /** The budget of one turn of the terminal's planner. */
  plannerAccount: () => Account
  onPlannerWaiting: (outage: Outage) => void
}

/** The user's DSH home, which a host that the CLI started does not run in. */
export const userHomeOf = (ctx: Context): string => cliLinkOf(ctx)?.userHome ?? dshHome()

/** Refuses with `host_incompatible`. Catch that in `apply`: a plugin that throws stops the whole host. */
export async function connectHost(
  ctx: Context,
  { home, settings, plannerAccount, onPlannerWaiting }: ConnectOptions,
): Promise<Host & { backends: Backends }> {
  const dsh = await probe(ctx)
  const link = cliLinkOf(ctx)
  const release = link?.release ?? dsh.APP_IDENTITY.version
  const runner = createRunner(ctx, home, settings)
  const shell = createShell(ctx, runner, home, settings)
  const providers = { dsh, models: new Models(), outageMinutes: () => settings().outageMinutes }
  ctx.effect(listenToHttp)
  ctx.get('tools').guard(unreadableFault)
  const reopen = createReopen(link ? releaseHome(home, release) : dshHome(), () => [
    ...releaseHomes(home, release),
    userHomeOf(ctx),
  ])
  const meters = new Map<string, ConversationMeter>()
  const planners = link && createPlanners(meters, providers, plannerAccount, onPlannerWaiting)
  const owners = createOwners(providers, runner, reopen, planners)
  const ownerOf = (id: string) => owners.agentOf(id)
  const unguarded = createAgents({ dsh, runner, providers, reopen, ownerOf }, meters)
  const releaseFault = createTrial(dsh, { agents: unguarded, shell }, home, release)
  const agents: Agents = {
    ...unguarded,
    async turn(...args) {
      const fault = await releaseFault()
      return fault
        ? { type: 'failed', code: fault.code, message: faultText(fault), lasting: true }
        : unguarded.turn(...args)
    },
  }
  return { releaseFault, agents, shell, owners, backends: createBackends(ctx, ownerOf) }
}
