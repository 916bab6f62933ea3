import { fieldsIn, type Fields } from '../values.ts'

export type KeyPath = readonly string[]

export const valueAt = (holder: unknown, path: KeyPath): unknown =>
  path.reduce(
    (inner, key) => (Object.hasOwn(fieldsIn(inner), key) ? fieldsIn(inner)[key] : undefined),
    holder,
  )

/** Undefined removes the override, and with it every object that is left empty. */
export function withValue(holder: Fields, [key, ...rest]: KeyPath, value: unknown): Fields {
  const inner = rest.length > 0 ? withValue(fieldsIn(valueAt(holder, [key!])), rest, value) : value
  const { [key!]: _, ...others } = holder
  const isEmpty = inner === undefined || (rest.length > 0 && Object.keys(fieldsIn(inner)).length === 0)
  return isEmpty ? others : { ...holder, [key!]: inner }
}
