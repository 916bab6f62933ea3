// The entry that DSH loads.
import { Runs } from '../actors/delegation/runs.ts'
import { plannerAccount } from '../actors/mission/planner-account.ts'
import { appOf, connectHost, userHomeOf, type App, type Context } from '../adapters/dsh/index.ts'
import { whenStarted } from '../adapters/dsh/releases/calls.ts'
import { serveWeb } from '../adapters/dsh/web/serve.ts'
import { messageOf } from '../support/refusal.ts'
import type { HostRequest } from '../cli/host-request.ts'
import { openStore } from '../persistence/store.ts'
import { openCatalogs } from './catalogs.ts'
import { musterHome } from './home.ts'
import type { Hosted } from './hosted.ts'
import { openOverrides } from './overrides.ts'
import { PrimaryUsage } from './primary-usage.ts'
import { offerToOwners } from './primary.ts'
import { openRuntime } from './runtime.ts'

export const name = 'muster'
export { inject } from '../adapters/dsh/index.ts'

const adoptMs = 2000

const report = (error: unknown): void => console.error(`Muster: ${messageOf(error)}`)

async function start(ctx: Context, row: unknown, app: App | undefined): Promise<Hosted> {
  const request = app?.request as HostRequest | undefined
  const overrides = await openOverrides(userHomeOf(ctx))
  ctx.effect(() => () => overrides.close())
  const catalogs = await openCatalogs(ctx, row, overrides, request?.config)
  const config = catalogs.configOf
  const host = await connectHost(ctx, {
    home: musterHome(),
    allowUnconfined: () => config().settings.allowUnconfined,
    plannerAccount: () => plannerAccount(config().settings.plannerBudget),
  })
  const store = openStore(musterHome())
  const runtime = openRuntime(store, host, config)
  const { missions, services } = runtime
  const runs = new Runs(missions, host)
  if (!app) catalogs.offer(runs) // The terminal's planner delegates nothing.
  const usage = new PrimaryUsage(missions, host.owners)
  services.onWake = (conversation, mission) => usage.woken(conversation, mission)
  offerToOwners(runtime, host.owners, usage)
  serveWeb(ctx, async () => (await import('./panel.ts')).panelBackend(runtime, catalogs.live), report)

  // A run from the terminal drives its own mission only. Any other host takes over what has no driver.
  const adopt = () => missions.adopt(report).catch(report)
  const timer = app ? undefined : setInterval(() => void adopt(), adoptMs).unref()
  if (!app) void whenStarted(ctx).then(adopt)
  ctx.effect(() => async () => {
    clearInterval(timer)
    await usage.recorded()
    await missions.close()
    store.close()
  })
  return { ...runtime, host, usage, config, runs, catalogs }
}

/** The first row starts Muster. A further one, as in a preset, only brings a catalog of specialists. */
let first: Promise<Hosted> | undefined
const further = new Map<Context, unknown>()

const join = (hosted: Promise<Hosted>, ctx: Context, row: unknown): Promise<void> =>
  hosted.then(({ catalogs, runs }) => catalogs.join(ctx, row, runs)).catch(report)

export async function apply(ctx: Context, row: unknown): Promise<void> {
  if (first) {
    further.set(ctx, row)
    ctx.effect(() => () => further.delete(ctx))
    return join(first, ctx, row)
  }
  const app = appOf(ctx)
  const starting = (first = start(ctx, row, app))
  ctx.effect(() => () => (first = undefined))
  // The host reloads only the row that was edited, which leaves the others on a closed runtime.
  for (const [scope, kept] of further) void join(starting, scope, kept)
  if (app) void import('../cli/foreground.ts').then(({ runForeground }) => runForeground(app, starting))
  // A plugin that throws would keep all of DSH from starting.
  await starting.catch((error: unknown) => app ?? report(error))
}
