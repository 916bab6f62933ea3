// Wires the config, its live settings and the delegation tool to each plugin row that names Muster.
import { fileURLToPath } from 'node:url'
import { Runs } from '../actors/delegation/runs.ts'
import { delegationTool } from '../actors/delegation/tool.ts'
import type { Missions } from '../actors/missions.ts'
import { offerTool } from '../adapters/dsh/delegation/offer.ts'
import { connectOverrides } from '../adapters/dsh/delegation/overrides.ts'
import type { Context } from '../adapters/dsh/index.ts'
import { settingsShape } from '../catalog/settings.ts'
import type { LoadedConfig, Row } from './config.ts'
import { liveConfig, type LiveConfig } from './live-config.ts'

export const rowOf = (ctx: Context, document: unknown): Row => ({
  document,
  directory: ctx.baseUrl === undefined ? process.cwd() : fileURLToPath(new URL('.', ctx.baseUrl)),
})

export interface Delegation {
  runs: Runs
  /** The first row's config under the user's settings. */
  config: LiveConfig
  /** The config of the row that reaches a conversation. */
  configOf(conversation: string | null): LoadedConfig
  /** Gives the conversations that a further row reaches, those of a preset for one, that row's catalog. */
  join(ctx: Context, row: Row): Promise<void>
}

/** Refuses when the row's config is wrong. */
export async function startDelegation(
  ctx: Context,
  first: Row,
  host: Runs['host'],
  missions: Missions,
): Promise<Delegation> {
  const overrides = await connectOverrides(ctx)
  const runs = new Runs(missions, host)
  const reached = new Map<string | null, LiveConfig>()

  async function mount(
    scope: Context,
    { document, directory }: Row,
    preferred: boolean,
  ): Promise<LiveConfig> {
    const config = await liveConfig(document, directory, overrides)
    if (Reflect.get(Object(document), 'role') !== 'settings')
      offerTool(scope, delegationTool(runs, config.current), {
        preferred,
        onReach: (conversation) => reached.set(conversation, config),
      })
    return config
  }

  const config = await mount(ctx, first, first.document !== undefined)
  const settings = Object.entries(first.document ?? {}).filter(([key]) => Object.hasOwn(settingsShape, key))
  return {
    runs,
    config,
    configOf: (conversation) => (reached.get(conversation) ?? config).current(),
    async join(scope, { document, directory }) {
      // A preset brings its own catalog, and must not shed the host's budgets and prices by doing so.
      const merged: unknown = Object.assign(Object.fromEntries(settings), document)
      await mount(scope, { document: merged, directory }, document !== undefined)
    },
  }
}
