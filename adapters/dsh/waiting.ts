import { setImmediate as nextTurn } from 'node:timers/promises'

/** Settles as `work` does, or rejects as soon as the signal aborts. */
export function unlessAborted<T>(work: Promise<T>, signal: AbortSignal): Promise<T> {
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(new Error('Cancelled.'))
    if (signal.aborted) abort()
    signal.addEventListener('abort', abort, { once: true })
    void work.then(resolve, reject).finally(() => signal.removeEventListener('abort', abort))
  })
}

/** Waits for `work`, but no longer than `ms`, and ignores how it ends. */
export const atMost = (ms: number, work: Promise<unknown>): Promise<unknown> =>
  unlessAborted(work, AbortSignal.timeout(ms)).catch(() => {})

let queue: Promise<void> = Promise.resolve()

/**
 * Lets one caller through for each round of the event loop. Starting an agent, a step or a process
 * blocks for milliseconds, and a team's starts come in bursts.
 */
export const throttle = (): Promise<void> => (queue = queue.then(() => nextTurn()))
