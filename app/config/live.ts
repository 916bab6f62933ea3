import { overlayConfig } from '../../schemas/overlay.ts'
import { messageOf } from '../../support/refusal.ts'
import type { EditableConfig } from '../../visualizations/panel/backend/queries.ts'
import { loadConfig, type LoadedConfig } from './load.ts'
import type { Overrides } from './overrides.ts'

export interface LiveConfig extends EditableConfig {
  /** Returns the last config that was valid. */
  current: () => LoadedConfig
}

/** A plugin row's config with the user's settings applied. Refuses only when the row itself is wrong. */
export async function liveConfig(row: unknown, directory: string, overrides: Overrides): Promise<LiveConfig> {
  const ofRow = await loadConfig(row, directory)
  let current = ofRow
  /** The sections that `current` was made from. */
  let good: object[] = overrides.read().map(() => ({}))
  let problem: string | null = null
  let reloads = Promise.resolve()

  const load = async (sections: object[]) =>
    loadConfig(sections.reduce<unknown>(overlayConfig, row), directory)
  const check = (override: object) => load(good.with(-1, override))

  async function adopt(sections: object[]): Promise<void> {
    current = await load(sections)
    good = sections
  }

  async function follow(): Promise<void> {
    const stored = overrides.read()
    const found = (await adopt(stored).then(() => null, messageOf)) ?? overrides.problem()
    if (found !== null) {
      // A section that does not fit this row must not hold back another, which may set a budget.
      for (const [index, section] of stored.entries()) await adopt(good.with(index, section)).catch(() => {})
      if (found !== problem) console.error(`Muster keeps its last good settings.\n${found}`)
    }
    problem = found
  }

  const reload = () => (reloads = reloads.then(follow))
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
