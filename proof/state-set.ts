/** A list of 32-bit integers that grows. */
export class IntList {
  values = new Int32Array(1024)
  length = 0

  push(value: number): void {
    if (this.length === this.values.length) {
      const larger = new Int32Array(this.length * 2)
      larger.set(this.values)
      this.values = larger
    }
    this.values[this.length++] = value
  }

  at(index: number): number {
    return this.values[index] ?? 0
  }
}

function hashOf(state: Int32Array): number {
  let hash = 0
  for (let slot = 0; slot < state.length; slot++) {
    hash = Math.imul(hash ^ (state[slot] ?? 0), 0x9e3779b1)
    hash ^= hash >>> 15
  }
  return hash
}

/** Numbers states, which are rows of integers, in the order first seen. It compares whole rows, never just hashes. */
export class StateSet {
  size = 0
  readonly #width: number
  readonly #rows = new IntList()
  /** Open addressing. Each bucket is a state's number plus one, then its hash. */
  #buckets = new Int32Array(2048)

  constructor(width: number) {
    this.#width = width
  }

  add(state: Int32Array): number {
    const hash = hashOf(state)
    const buckets = this.#buckets
    const mask = buckets.length - 2
    let at = hash & mask
    for (; buckets[at] !== 0; at = (at + 2) & mask) {
      const index = (buckets[at] ?? 0) - 1
      if (buckets[at + 1] === hash && this.#equals(index, state)) return index
    }
    for (let slot = 0; slot < this.#width; slot++) this.#rows.push(state[slot] ?? 0)
    buckets[at] = ++this.size
    buckets[at + 1] = hash
    if (this.size * 4 > buckets.length) this.#grow()
    return this.size - 1
  }

  load(index: number, into: Int32Array): void {
    const { values } = this.#rows
    for (let slot = 0; slot < this.#width; slot++) into[slot] = values[index * this.#width + slot] ?? 0
  }

  #equals(index: number, state: Int32Array): boolean {
    const { values } = this.#rows
    for (let slot = 0; slot < this.#width; slot++)
      if (values[index * this.#width + slot] !== state[slot]) return false
    return true
  }

  #grow(): void {
    const old = this.#buckets
    const buckets = new Int32Array(old.length * 2)
    const mask = buckets.length - 2
    for (let from = 0; from < old.length; from += 2) {
      if (old[from] === 0) continue
      const hash = old[from + 1] ?? 0
      let at = hash & mask
      while (buckets[at] !== 0) at = (at + 2) & mask
      buckets[at] = old[from] ?? 0
      buckets[at + 1] = hash
    }
    this.#buckets = buckets
  }
}
