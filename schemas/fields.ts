// The kinds of value that plans, decisions and tool calls share.
import * as z from 'zod'
import { limits } from './limits.ts'

export const text = z.string().trim().min(1).max(limits.textChars)

export const identifier = z
  .string()
  .max(64)
  .regex(/^[\p{L}\p{N}][\p{L}\p{N}_.-]*$/u, 'Use letters, digits, dots, hyphens and underscores')

/** A path or a glob inside the repository. */
export const path = z
  .string()
  .min(1)
  .max(1024)
  .refine((value) => !/^\/|\0|(^|\/)(\.\.|\.git)(\/|$)/.test(value), {
    error: 'A path must stay inside the repository and out of .git',
    params: { code: 'invalid_path', next: "Write it relative to the repository's top." },
  })
  .overwrite((value) => value.replace(/^(\.\/)+(?=.)/, ''))

/** Models send null for a field that they mean to leave out. */
export function withoutNulls(value: unknown, depth = 8): unknown {
  if (typeof value !== 'object' || value === null || depth === 0) return value
  if (Array.isArray(value)) return value.map((item) => withoutNulls(item, depth - 1))
  const given = Object.entries(value).filter(([, field]) => field !== null)
  return Object.fromEntries(given.map(([key, field]) => [key, withoutNulls(field, depth - 1)]))
}
