// Starts Muster inside a DSH host.
import { Runs } from '../actors/delegation/runs.ts'
import { plannerAccount } from '../actors/mission/planner-account.ts'
import { outageText } from '../actors/runtime/usage.ts'
import { cliLinkOf, connectHost, userHomeOf, type Context } from '../adapters/dsh/index.ts'
import { whenStarted } from '../adapters/dsh/releases/calls.ts'
import { serveWeb } from '../adapters/dsh/web/serve.ts'
import { openUpgradedStore } from '../persistence/store.ts'
import { messageOf } from '../support/refusal.ts'
import { Approvals } from './approvals.ts'
import { openCatalogs } from './config/catalogs.ts'
import type { LoadedConfig } from './config/load.ts'
import { openOverrides } from './config/overrides.ts'
import { musterHome } from './home.ts'
import { PrimaryUsage } from './primary-usage.ts'
import { offerTools } from './primary.ts'
import { openRuntime } from './runtime.ts'
import { offerCommand } from './swarm-command.ts'

export type Hosted = Awaited<ReturnType<typeof startHosted>>

const adoptMs = 2000

export const logError = (error: unknown): void => console.error(`Muster: ${messageOf(error)}`)

export async function startHosted(ctx: Context, row: unknown, fixedConfig?: LoadedConfig) {
  const overrides = await openOverrides(userHomeOf(ctx))
  ctx.effect(() => () => overrides.close())
  const catalogs = await openCatalogs(ctx, row, overrides, fixedConfig)
  const config = catalogs.configOf
  const host = await connectHost(ctx, {
    home: musterHome(),
    settings: () => config().settings,
    plannerAccount: () => plannerAccount(config().settings.plannerBudget),
    onPlannerWaiting: (outage) => console.error(`The planner waits for the provider: ${outageText(outage)}`),
  })
  const store = await openUpgradedStore(musterHome())
  const runtime = openRuntime(store, host, config)
  const { missions, services } = runtime
  const runs = new Runs(missions, host)
  const usage = new PrimaryUsage(missions, host.owners)
  services.onWake = (conversation, mission) => usage.woken(conversation, mission)
  const primaries = { ...runtime, usage, approvals: new Approvals(store) }
  offerCommand(primaries, host.owners)
  offerTools(primaries, host.owners)
  const panel = () => import('../visualizations/panel/backend/backend.ts')
  serveWeb(ctx, async () => (await panel()).panelBackend(missions, services, catalogs.live), logError)

  // The CLI's host drives only its own mission. Any other offers delegation, and adopts what has no driver.
  let timer: NodeJS.Timeout | undefined
  if (!cliLinkOf(ctx)) {
    catalogs.offer(runs)
    const adopt = () => void missions.adopt(logError).catch(logError)
    timer = setInterval(adopt, adoptMs).unref()
    void whenStarted(ctx).then(adopt)
  }
  ctx.effect(() => async () => {
    clearInterval(timer)
    await usage.recorded()
    await missions.close()
    store.close()
  })
  return { ...primaries, host, config, runs, catalogs }
}
