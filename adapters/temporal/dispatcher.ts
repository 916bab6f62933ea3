import { setTimeout as sleep } from 'node:timers/promises'
import { refusal } from '../../support/refusal.ts'
import { withinPayloadLimit, queuesOf, type Notes, type ActivityResult } from './protocol.ts'
import type { RemoteAttempt } from './attempt.ts'
import type { QueueMonitor } from './queue-monitor.ts'
import { foreverMs, heartbeatMs, ActivityLost, type TemporalServer } from './server.ts'

interface Dispatch {
  id: string
  activity: 'attempt' | 'check'
  queue: string
  /** The activity's input, for its first delivery or a later one. */
  input(delivery: number): unknown
  attempt?: RemoteAttempt
}

const deliveries = 3
/** How long a worker has to save its work once it is told to stop. */
const shutdownMs = 20_000
const briefMs = 2000

const ignore = () => undefined

/** Runs each job as one standalone activity, which Temporal never retries, because the statecharts decide that. */
export class Dispatcher {
  readonly #server: TemporalServer
  readonly #monitor: QueueMonitor
  readonly #release: string
  readonly #lostAfterMs: number

  constructor(server: TemporalServer, monitor: QueueMonitor, release: string, lostAfterMs: number) {
    this.#server = server
    this.#monitor = monitor
    this.#release = release
    this.#lostAfterMs = lostAfterMs
  }

  /** An abort only ends the wait. The activity goes on until `cancel` or `terminate`. */
  async run<Value>(job: Dispatch, signal: AbortSignal): Promise<ActivityResult<Value>> {
    const closed = new AbortController()
    void this.#watch(job, closed.signal)
    try {
      for (let delivery = 1; ; delivery++) {
        await this.#start(job, delivery, signal)
        try {
          return await this.#server.result(job.id, signal)
        } catch (error) {
          if (!(error instanceof ActivityLost)) throw error
          // A job that gave no sign of life went to a worker that was already gone, so it is safe to send again.
          const isUntried = async () =>
            !job.attempt?.hasAsked() && !(await this.#server.look(job.id, signal)).heartbeat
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
    const deadline = AbortSignal.timeout(shutdownMs)
    await this.#server.end(id, 'cancel', deadline).catch(ignore) // It may have closed, or never started.
    try {
      return (await this.#server.result<ActivityResult<unknown>>(id, deadline)).notes ?? []
    } catch (error) {
      if (!(error instanceof ActivityLost)) await this.terminate(id)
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
        args: [withinPayloadLimit(job.input(delivery), `The ${job.activity}'s order`)],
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
      if (waiting) await this.#monitor.look(job.queue, closed)
      else if (!closed.aborted) job.attempt?.receiveNotes((heartbeat ?? []) as Notes)
    }
    while (!closed.aborted) await look().catch(ignore)
  }
}
