/** Like `Promise.all`, but it waits for every promise, so that nothing is left running when one fails. */
export async function allOf<Value>(pending: Promise<Value>[]): Promise<Value[]> {
  await Promise.allSettled(pending)
  return Promise.all(pending)
}

function after<Value>(
  earlier: Promise<unknown> | undefined,
  job: () => Promise<Value>,
  signal?: AbortSignal,
) {
  const { promise: ready, resolve } = Promise.withResolvers()
  signal?.addEventListener('abort', resolve)
  if (earlier && !signal?.aborted) void earlier.then(resolve)
  else resolve(undefined)
  return ready.then(() => {
    signal?.removeEventListener('abort', resolve)
    signal?.throwIfAborted()
    return job()
  })
}

/** Waits for a promise that never rejects. When the signal aborts, this rejects at once. */
export const unlessAborted = (earlier: Promise<unknown>, signal: AbortSignal): Promise<void> =>
  after(earlier, async () => undefined, signal)

/** Runs the jobs that share a key one after another, in the order in which they came. */
export class KeyedQueue {
  readonly #tails = new Map<string, Promise<unknown>>()

  /** When the signal aborts while the job still waits, this rejects at once and the job never starts. */
  run<Value>(key: string, job: () => Promise<Value>, signal?: AbortSignal): Promise<Value> {
    const earlier = this.#tails.get(key)
    const result = after(earlier, job, signal)
    const tail: Promise<unknown> = Promise.allSettled([earlier, result]).then(
      () => this.#tails.get(key) === tail && this.#tails.delete(key),
    )
    this.#tails.set(key, tail)
    return result
  }
}

/** Runs jobs side by side, except that one which asks to be alone waits for all before it and holds up all after it. */
export class SharedLock {
  readonly #pending = new Set<Promise<unknown>>()
  #lastAlone: Promise<unknown> = Promise.resolve()

  /** When the signal aborts while the job still waits, this rejects at once and the job never starts. */
  run<Value>(alone: boolean, job: () => Promise<Value>, signal: AbortSignal): Promise<Value> {
    const earlier = alone ? Promise.all(this.#pending) : this.#lastAlone
    const result = after(earlier, job, signal)
    const ended: Promise<unknown> = Promise.allSettled([earlier, result]).then(() =>
      this.#pending.delete(ended),
    )
    this.#pending.add(ended)
    if (alone) this.#lastAlone = ended
    return result
  }
}
