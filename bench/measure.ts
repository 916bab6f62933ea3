import { execFile } from 'node:child_process'
import { promisify } from 'node:util'
import { cacheDirectory } from '../adapters/dsh/launcher/pinned.ts'
import { remove, scratchDirectory } from '../support/scratch.ts'

export interface Row {
  name: string
  value: number
  target: number
  met: boolean
  unit: string
  detail: string
}

const rowWhere =
  (meets: (value: number, target: number) => boolean) =>
  (name: string, value: number, target: number, unit: string, detail: string): Row => ({
    name,
    value: Number(value.toFixed(value < 100 ? 2 : 0)),
    target,
    met: meets(value, target),
    unit,
    detail,
  })

export const atLeast = rowWhere((value, target) => value >= target)
export const atMost = rowWhere((value, target) => value <= target)

export const median = (values: readonly number[]): number =>
  values.toSorted((a, b) => a - b)[values.length >> 1] ?? NaN

/** The median, and the range in brackets. */
export function spread(values: readonly number[], digits = 0): string {
  const [middle, least, most] = [median(values), Math.min(...values), Math.max(...values)].map((value) =>
    value.toFixed(digits),
  )
  return `${middle} (${least} to ${most})`
}

export const range = (length: number): number[] => Array.from({ length }, (_, at) => at)

export async function repeat<Value>(
  times: number,
  measure: (round: number) => Promise<Value>,
): Promise<Value[]> {
  const values = []
  for (const round of range(times)) values.push(await measure(round))
  return values
}

export async function milliseconds(work: () => Promise<unknown>): Promise<number> {
  const start = performance.now()
  await work()
  return performance.now() - start
}

export const exec = promisify(execFile)

/** Not in the temp directory, which may be in memory and which the host's sandbox leaves writable. */
export async function inScratch<Value>(use: (directory: string) => Promise<Value>): Promise<Value> {
  const directory = await scratchDirectory(cacheDirectory(), 'bench')
  return use(directory).finally(() => remove(directory))
}
