/** Like `Promise.all`, but it waits for every promise, so that nothing is left running when one fails. */
export async function allOf<Value>(pending: Promise<Value>[]): Promise<Value[]> {
  await Promise.allSettled(pending)
  return Promise.all(pending)
}

/** Runs the jobs that share a key one after another, in the order in which they came. */
export class KeyedQueue {
  readonly #tails = new Map<string, Promise<unknown>>()

  /** When the signal aborts while the job still waits, this rejects at once and the job never starts. */
  run<Value>(key: string, job: () => Promise<Value>, signal?: AbortSignal): Promise<Value> {
    const earlier = this.#tails.get(key)
    const { promise: ready, resolve } = Promise.withResolvers()
    signal?.addEventListener('abort', resolve)
    if (earlier && !signal?.aborted) void earlier.then(resolve)
    else resolve(undefined)
    const result = ready.then(() => {
      signal?.removeEventListener('abort', resolve)
      signal?.throwIfAborted()
      return job()
    })
    const tail: Promise<unknown> = Promise.allSettled([earlier, result]).then(
      () => this.#tails.get(key) === tail && this.#tails.delete(key),
    )
    this.#tails.set(key, tail)
    return result
  }
}
