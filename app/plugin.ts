// A profile may name Muster in several plugin rows. The first starts it, and the others only add specialists.
import { isCliHost, type Context } from '../adapters/dsh/index.ts'
import type { LoadedConfig } from './config/load.ts'
import { logError, startHosted, type Hosted } from './hosted.ts'

export const name = 'muster'
export { inject } from '../adapters/dsh/index.ts'

let first: Promise<Hosted> | undefined
const further = new Map<Context, unknown>()

const join = (ctx: Context, row: unknown) =>
  first?.then(({ catalogs, runs }) => catalogs.join(ctx, row, runs)).catch(logError)

export function startFirstRow(ctx: Context, row: unknown, fixedConfig?: LoadedConfig): Promise<Hosted> {
  first = startHosted(ctx, row, fixedConfig)
  ctx.effect(() => () => (first = undefined))
  // The host reloads only the row that was edited, which would leave the others on a closed runtime.
  for (const [scope, kept] of further) void join(scope, kept)
  return first
}

/** Never rejects, because a plugin that throws keeps all of DSH from starting. */
export async function apply(ctx: Context, row: unknown): Promise<void> {
  // In a host that the CLI started, the first row is always the CLI's own plugin.
  if (!first && !isCliHost(ctx)) return startFirstRow(ctx, row).then(() => {}, logError)
  further.set(ctx, row)
  ctx.effect(() => () => further.delete(ctx))
  await join(ctx, row)
}
