import { setTimeout as sleep } from 'node:timers/promises'
import { refusal } from '../../support/refusal.ts'
import { fitting, queuesOf, type Notes, type Outcome } from './protocol.ts'
import type { Roster } from './roster.ts'
import { foreverMs, heartbeatMs, Lost, type Server } from './server.ts'

export interface Dispatch {
  id: string
  activity: 'attempt' | 'check'
  queue: string
  /** The activity's input, for its first delivery or a later one. */
  parcel(delivery: number): unknown
  hear?(notes: Notes): void
  hasAsked?(): boolean
}

const deliveries = 3
/** How long a worker has to save its work once it is told to stop. */
const windUpMs = 20_000
const briefMs = 2000

const ignore = () => undefined

/** Runs each job as one standalone activity, which Temporal never retries: that is for the machines. */
export class Dispatcher {
  readonly #server: Server
  readonly #roster: Roster
  readonly #release: string
  readonly #lostAfterMs: number

  constructor(server: Server, roster: Roster, release: string, lostAfterMs: number) {
    this.#server = server
    this.#roster = roster
    this.#release = release
    this.#lostAfterMs = lostAfterMs
  }

  /** An abort only ends the wait. The activity goes on until `cancel` or `terminate`. */
  async run<Value>(job: Dispatch, signal: AbortSignal): Promise<Outcome<Value>> {
    const closed = new AbortController()
    void this.#watch(job, closed.signal)
    try {
      for (let delivery = 1; ; delivery++) {
        await this.#start(job, delivery, signal)
        try {
          return await this.#server.result(job.id, signal)
        } catch (error) {
          if (!(error instanceof Lost)) throw error
          // With no sign of life, it went to a poll whose worker was gone, and nothing has been tried yet.
          const isUntried = async () =>
            !job.hasAsked?.() && !(await this.#server.look(job.id, signal)).heartbeat
          if (error.timedOut && delivery < deliveries && (await isUntried())) continue
          const what = error.timedOut
            ? `Its worker gave no sign of life for ${this.#lostAfterMs / 1000} seconds.`
            : `Temporal has no result for it (${error.message}).`
          throw refusal('worker_lost', what, `See that the workers of the queue "${job.queue}" run.`, error)
        }
      }
    } finally {
      closed.abort()
    }
  }

  /** Gives the worker time to save, and returns its last notes. Never rejects, and is safe to repeat. */
  async cancel(id: string): Promise<Notes> {
    const deadline = AbortSignal.timeout(windUpMs)
    await this.#server.end(id, 'cancel', deadline).catch(ignore) // It may have closed, or never started.
    try {
      return (await this.#server.result<Outcome<unknown>>(id, deadline)).notes ?? []
    } catch (error) {
      if (!(error instanceof Lost)) await this.terminate(id)
      const last = await this.#server.look(id, AbortSignal.timeout(briefMs)).catch(ignore)
      return (last?.heartbeat ?? []) as Notes
    }
  }

  terminate(id: string): Promise<void> {
    return this.#server.end(id, 'terminate', AbortSignal.timeout(briefMs)).catch(ignore)
  }

  #start(job: Dispatch, delivery: number, signal: AbortSignal): Promise<unknown> {
    return this.#server.start(
      job.activity,
      {
        id: job.id,
        taskQueue: queuesOf(job.queue, this.#release)[job.activity],
        args: [fitting(job.parcel(delivery), `The ${job.activity}'s order`)],
        retry: { maximumAttempts: 1 },
        heartbeatTimeout: this.#lostAfterMs,
        // Budgets, the watch for silence and a check's own timeout bound the job.
        startToCloseTimeout: foreverMs,
        ...(delivery > 1 && { idReusePolicy: 'ALLOW_DUPLICATE_FAILED_ONLY' }),
      },
      signal,
    )
  }

  /** Reads the heartbeats, and looks for a worker while the job waits. A look that fails is only skipped. */
  async #watch(job: Dispatch, closed: AbortSignal): Promise<void> {
    const look = async () => {
      await sleep(heartbeatMs, undefined, { signal: closed })
      const { waiting, heartbeat } = await this.#server.look(job.id, closed)
      if (waiting) await this.#roster.look(job.queue, closed)
      else if (!closed.aborted) job.hear?.((heartbeat ?? []) as Notes)
    }
    while (!closed.aborted) await look().catch(ignore)
  }
}
