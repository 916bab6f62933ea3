// A draft or a stored setting may hold anything, so these take what they can from a value of any type.
export type Fields = Record<string, unknown>

export const textIn = (value: unknown): string =>
  typeof value === 'string' ? value : (JSON.stringify(value ?? undefined) ?? '')
export const listIn = (value: unknown): unknown[] => (Array.isArray(value) ? value : [])
export const fieldsIn = (value: unknown): Fields =>
  typeof value === 'object' && value !== null && !Array.isArray(value) ? (value as Fields) : {}
