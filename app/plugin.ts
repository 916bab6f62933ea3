// The entry that DSH loads.
import { connectOverrides } from '../adapters/dsh/delegation/overrides.ts'
import { appOf, connectHost, type App, type Context } from '../adapters/dsh/index.ts'
import { messageOf } from '../catalog/refusal.ts'
import type { HostRequest } from '../cli/host-request.ts'
import { openStore } from '../persistence/store.ts'
import { musterHome } from './home.ts'
import type { Hosted } from './hosted.ts'
import { liveConfig } from './live-config.ts'
import { PrimaryUsage } from './primary-usage.ts'
import { offerToOwners } from './primary.ts'
import { openRuntime } from './runtime.ts'

export const name = 'muster'
export { inject } from '../adapters/dsh/index.ts'

const adoptMs = 2000

const report = (error: unknown): void => console.error(`Muster: ${messageOf(error)}`)

async function start(ctx: Context, row: unknown, app: App | undefined): Promise<Hosted> {
  const request = app?.request as HostRequest | undefined
  const live = await liveConfig(row, process.cwd(), await connectOverrides(ctx))
  const config = () => request?.config ?? live.current()
  const host = await connectHost(ctx, { allowUnconfined: () => config().settings.allowUnconfined })
  const store = openStore(musterHome())
  const runtime = openRuntime(store, host, config)
  const { missions, services } = runtime
  const usage = new PrimaryUsage(missions, host.owners)
  services.onWake = (conversation, mission) => usage.woken(conversation, mission)
  offerToOwners(runtime, host.owners, usage)

  // A run from the terminal drives its own mission only. Any other host takes over what has no driver.
  const adopt = () => missions.adopt(report).catch(report)
  const timer = app ? undefined : setInterval(() => void adopt(), adoptMs).unref()
  if (!app)
    void Promise.resolve()
      .then(() => ctx.get('loader')?.await())
      .then(adopt, () => undefined)
  ctx.effect(() => async () => {
    clearInterval(timer)
    await usage.recorded()
    await missions.close()
    store.close()
  })
  return { ...runtime, host, usage, config }
}

export async function apply(ctx: Context, row: unknown): Promise<void> {
  const app = appOf(ctx)
  const starting = start(ctx, row, app)
  if (app) void import('../cli/foreground.ts').then(({ runForeground }) => runForeground(app, starting))
  // A plugin that throws would keep all of DSH from starting.
  await starting.catch((error: unknown) => app ?? report(error))
}
