import { parseConfig } from './config.ts'
import { legacyKeys } from '../specialists/layers.ts'

type Holder = Record<string, unknown>

const isHolder = (value: unknown): value is Holder =>
  typeof value === 'object' && value !== null && !Array.isArray(value)

const otherSpelling = new Map<string, string>(
  Object.entries(legacyKeys).flatMap(([key, legacy]) => [
    [key, legacy],
    [legacy, key],
  ]),
)

/**
 * At these paths the keys are fields, which may have a legacy spelling. Elsewhere they are names that a user
 * chose.
 */
const spelledPlaces = /^(|strategies\.[^.]+\.|(cohorts|teams)\.[^.]+\.members\.[^.]+\.)$/

function merge(under: unknown, over: unknown, place: string): unknown {
  if (!isHolder(under) || !isHolder(over)) return over
  const merged = new Map(Object.entries(under))
  for (const [written, value] of Object.entries(over)) {
    const other = spelledPlaces.test(place) ? otherSpelling.get(written) : undefined
    const key = other !== undefined && Object.hasOwn(under, other) ? other : written
    merged.set(key, merge(merged.get(key), value, `${place}${key}.`))
  }
  return Object.fromEntries(merged)
}

/** A config document with the user's settings over it. Objects merge; lists and all else are replaced. */
export function overlayConfig(base: unknown, override: object): unknown {
  const document = base ?? {}
  if (!isHolder(document)) return document
  const lists = (holder: object) => 'specialists' in holder || 'profiles' in holder
  if (!lists(override) || lists(document)) return merge(document, override, '')
  // An override of one specialist must keep the built-in ones, although listing it in the document would drop
  // them.
  const { catalogLayers, resourceRoots } = merge(document, override, '') as Holder
  const { specialists, defaultSpecialist } = parseConfig({ catalogLayers, resourceRoots })
  return merge(merge({ specialists, defaultSpecialist }, document, ''), override, '')
}
