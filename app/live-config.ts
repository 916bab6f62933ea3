import type { Overrides } from '../actors/ports/delegation.ts'
import { overlay } from '../catalog/overlay.ts'
import { messageOf } from '../catalog/refusal.ts'
import { loadConfig, type LoadedConfig } from './config.ts'

/** What a settings card shows. Plain JSON. */
export interface SettingsView {
  /** What holds where nothing is overridden. */
  base: LoadedConfig
  /** The user's own section, as it is stored. */
  override: object
  current: LoadedConfig
  /** Why the stored settings are not in force, if they are not. */
  problem: string | null
}

export interface LiveConfig {
  /** The last good config. */
  current: () => LoadedConfig
  view(): Promise<SettingsView>
  /** What this override would come to. Refuses with all its faults. */
  check(override: object): Promise<LoadedConfig>
  /** Replaces the whole override, unless `check` refuses it. */
  write(override: object): Promise<void>
}

/** A plugin row's config under the user's settings. Refuses only when the row itself is wrong. */
export async function liveConfig(row: unknown, directory: string, overrides: Overrides): Promise<LiveConfig> {
  const ofRow = await loadConfig(row, directory)
  let current = ofRow
  let problem: string | null = null
  let reloads = Promise.resolve()

  const load = async (sections: object[]) => loadConfig(sections.reduce<unknown>(overlay, row), directory)
  const check = (override: object) => load(overrides.read().with(-1, override))
  const reload = () =>
    (reloads = reloads.then(async () => {
      try {
        current = await load(overrides.read())
        problem = null
      } catch (error) {
        if (problem !== messageOf(error))
          console.error(`Muster keeps its last good settings.\n${messageOf(error)}`)
        problem = messageOf(error)
      }
    }))
  overrides.watch(reload)
  await reload()

  return {
    current: () => current,
    check,
    async view() {
      const base = await check({}).catch(() => ofRow)
      return { base, override: overrides.read().at(-1) ?? {}, current, problem }
    },
    async write(override) {
      await check(override)
      await overrides.write(override)
      await reload()
    },
  }
}
