import type { FinishedCall } from '../ports/host.ts'

const warnedAt = 10
const endedAt = 25

/**
 * Finds an agent that goes in circles: it makes only calls that it has made before. A call whose result differs,
 * as when it watches a build, counts for half. Any new call clears the count.
 */
export class Repeats {
  readonly #seen = new Set<string>()
  #count = 0

  /** `warn` comes once in each run of repeats. */
  add({ call, result }: FinishedCall): 'warn' | 'end' | undefined {
    const before = this.#count
    if (!this.#seen.has(call)) this.#count = 0
    else this.#count += this.#seen.has(call + result) ? 1 : 0.5
    this.#seen.add(call).add(call + result)
    if (this.#count >= endedAt) return 'end'
    return before < warnedAt && this.#count >= warnedAt ? 'warn' : undefined
  }
}
