import * as z from 'zod'
import type { Fault } from '../support/refusal.ts'
import { nameSchema, specialistSchema, type Specialist } from './specialist.ts'
import { cohortSchema, strategySchema, type Cohort, type Strategy } from './strategy.ts'

const names = z.array(nameSchema).optional()

export const entriesShape = {
  specialists: z.record(nameSchema, specialistSchema).optional(),
  profiles: z.record(nameSchema, specialistSchema).optional(),
  cohorts: z.record(nameSchema, cohortSchema).optional(),
  teams: z.record(nameSchema, cohortSchema).optional(),
  strategies: z.record(nameSchema, strategySchema).optional(),
}

export const layerSchema = z.strictObject({
  id: nameSchema,
  ...entriesShape,
  disable: z
    .strictObject({ specialists: names, profiles: names, cohorts: names, teams: names, strategies: names })
    .optional(),
})

export type WrittenLayer = z.infer<typeof layerSchema>

/** The key that versions 1 and 2 used, by its name in version 3. */
export const legacyKeys = {
  specialists: 'profiles',
  defaultSpecialist: 'defaultProfile',
  specialist: 'profile',
  cohorts: 'teams',
  cohort: 'team',
} as const

type Key = keyof typeof legacyKeys

export interface Entries {
  specialists: Record<string, Specialist>
  cohorts: Record<string, Cohort>
  strategies: Record<string, Strategy>
}

export const entryKinds = ['specialists', 'cohorts', 'strategies'] as const
export type EntryKind = (typeof entryKinds)[number]

export interface Catalog extends Entries {
  /** The layer that last defined each entry or, for a name with no entry, disabled it. */
  origins: Record<EntryKind, Record<string, string>>
}

/** Looks only at own keys, because a user or a model may give a name such as `constructor`. */
export const entryNamed = <Entry>(
  entries: Readonly<Record<string, Entry>>,
  name: string,
): Entry | undefined => (Object.hasOwn(entries, name) ? entries[name] : undefined)

export const mapValues = <From, To>(
  entries: Readonly<Record<string, From>>,
  map: (entry: From, name: string) => To,
): Record<string, To> =>
  Object.fromEntries(Object.entries(entries).map(([name, entry]) => [name, map(entry, name)]))

/** Stacks layers into one catalog, reading either spelling of each key. */
export class LayerStack {
  readonly faults: Fault[] = []
  readonly legacyUsed = new Set<Key>()
  readonly catalog: Catalog = {
    specialists: {},
    cohorts: {},
    strategies: {},
    origins: { specialists: {}, cohorts: {}, strategies: {} },
  }

  /** `at` is the holder's path in the document, with a trailing dot. */
  read<K extends Key, Value>(
    holder: Partial<Record<K | (typeof legacyKeys)[K], Value>>,
    key: K,
    at: string,
  ): Value | undefined {
    const legacy = holder[legacyKeys[key]]
    if (legacy === undefined) return holder[key]
    this.legacyUsed.add(key)
    if (holder[key] !== undefined)
      this.faults.push({
        code: 'conflicting_fields',
        what: `${at}${key} and ${at}${legacyKeys[key]} are two spellings of one field.`,
        next: `Keep ${key}.`,
      })
    return legacy
  }

  add(layer: WrittenLayer, at: string): void {
    const { disable = {}, specialists, profiles, cohorts, teams } = layer
    const cohortsAt = `${at}${teams ? 'teams' : 'cohorts'}.`
    const entries: Entries = {
      specialists: this.read({ specialists, profiles }, 'specialists', at) ?? {},
      cohorts: mapValues(this.read({ cohorts, teams }, 'cohorts', at) ?? {}, (cohort, name) => ({
        ...cohort,
        members: mapValues(cohort.members, ({ profile, specialist, ...slot }, id) => ({
          ...slot,
          specialist: this.#require(
            { specialist, profile },
            'specialist',
            `${cohortsAt}${name}.members.${id}.`,
          ),
        })),
      })),
      strategies: mapValues(layer.strategies ?? {}, ({ team, cohort, ...strategy }, name) => ({
        ...strategy,
        cohort: this.#require({ cohort, team }, 'cohort', `${at}strategies.${name}.`),
      })),
    }
    for (const kind of entryKinds) {
      const disabled = kind === 'strategies' ? disable[kind] : this.read(disable, kind, `${at}disable.`)
      for (const name of disabled ?? []) {
        if (Object.hasOwn(entries[kind], name))
          this.faults.push({
            code: 'conflicting_fields',
            what: `${at}disable names "${name}", which the same layer defines.`,
            next: 'Define it or disable it.',
          })
        delete this.catalog[kind][name]
      }
      Object.assign(this.catalog[kind], entries[kind])
      for (const name of [...(disabled ?? []), ...Object.keys(entries[kind])])
        this.catalog.origins[kind][name] = layer.id
    }
  }

  #require<K extends Key>(
    holder: Partial<Record<K | (typeof legacyKeys)[K], string>>,
    key: K,
    at: string,
  ): string {
    const name = this.read<K, string>(holder, key, at)
    if (name === undefined)
      this.faults.push({ code: 'missing_field', what: `${at}${key} is missing.`, next: 'Add it: a name.' })
    return name ?? ''
  }
}
