/** What a member is doing, as far as this process has seen. It is never stored. */
export interface Signal {
  /** A tool's name and input, or `thinking`. */
  operation: string
  since: number
  seenAt: number
}

export class Presence {
  readonly #signals = new Map<string, Signal>()
  readonly #listeners = new Set<(mission: string) => void>()

  of(mission: string, job: number): Signal | undefined {
    return this.#signals.get(`${mission} ${job}`)
  }

  show(mission: string, job: number, signal: Signal | undefined): void {
    if (signal) this.#signals.set(`${mission} ${job}`, signal)
    else this.#signals.delete(`${mission} ${job}`)
    for (const listener of this.#listeners) listener(mission)
  }

  subscribe(listener: (mission: string) => void): () => void {
    this.#listeners.add(listener)
    return () => this.#listeners.delete(listener)
  }
}
