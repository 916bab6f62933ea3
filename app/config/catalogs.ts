// Wires the config, its live settings and the delegation tool to each plugin row that names Muster.
import { fileURLToPath } from 'node:url'
import type { Runs } from '../../actors/delegation/runs.ts'
import { delegationTool } from '../../actors/delegation/tool.ts'
import { offerTool } from '../../adapters/dsh/delegation/offer.ts'
import type { Context } from '../../adapters/dsh/index.ts'
import { settingsShape } from '../../schemas/settings.ts'
import type { LoadedConfig } from './load.ts'
import { liveConfig, type LiveConfig } from './live.ts'
import type { Overrides } from './overrides.ts'

export interface Catalogs {
  /** The first row's config with the user's settings applied, which the settings card edits. */
  live: LiveConfig
  /** The config of the row that reaches a conversation, or else that of the first row. */
  configOf: (conversation?: string | null) => LoadedConfig
  offer(runs: Runs): void
  /** Offers a further row's tool to the conversations that it reaches. Refuses a wrong config. */
  join(ctx: Context, row: unknown, runs: Runs): Promise<void>
}

/** Prompt files are relative to the file that holds the row. */
const directoryOf = ({ baseUrl }: Context): string =>
  baseUrl === undefined ? process.cwd() : fileURLToPath(new URL('.', baseUrl))

/** `fixed` is the config of `--config`, which no setting overrides. Refuses a wrong config. */
export async function openCatalogs(
  ctx: Context,
  first: unknown,
  overrides: Overrides,
  fixed?: LoadedConfig,
): Promise<Catalogs> {
  const live = await liveConfig(first, directoryOf(ctx), overrides)
  const main = fixed ? () => fixed : live.current
  const reached = new Map<string | null | undefined, () => LoadedConfig>()

  function offer(scope: Context, row: unknown, config: () => LoadedConfig, runs: Runs): void {
    if (Reflect.get(Object(row), 'role') === 'settings') return
    offerTool(scope, delegationTool(runs, config), {
      // A preset's row wins over the first row, even after that one has been reloaded.
      preferred: scope !== ctx && row !== undefined,
      onReach: (conversation) => reached.set(conversation, config),
    })
  }

  return {
    live,
    configOf: (conversation) => (reached.get(conversation) ?? main)(),
    offer: (runs) => offer(ctx, first, main, runs),
    async join(scope, row, runs) {
      // A preset brings its own specialists, but keeps the first row's budgets and prices.
      const settings = Object.entries(first ?? {}).filter(([key]) => Object.hasOwn(settingsShape, key))
      const document: unknown = Object.assign(Object.fromEntries(settings), row)
      try {
        offer(scope, row, (await liveConfig(document, directoryOf(scope), overrides)).current, runs)
      } catch (error) {
        // The first row's specialists must not stand in for a policy that failed to load.
        offerTool(scope, undefined, { preferred: true, onReach: () => {} })
        throw error
      }
    },
  }
}
