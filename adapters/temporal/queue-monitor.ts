import { someOf } from '../../support/text.ts'
import { lineOf, parseIdentity, queuesOf } from './protocol.ts'
import type { TemporalServer } from './server.ts'

export interface RemoteWarning {
  /** A mission raises each key once. */
  key: string
  code: string
  message: string
  urgent?: true
}

const lookEveryMs = 2000
/** A live worker renews its poll every minute. */
const staleMs = 120_000

/** Says why jobs wait, when no worker is there to take them. */
export class QueueMonitor {
  readonly #server: TemporalServer
  readonly #release: string
  readonly #graceMs: number
  readonly #warn: (warning: RemoteWarning) => void
  readonly #queues = new Map<string, { lookedAt: number; emptySince: number }>()

  /** A queue may be empty for `graceMs`, as while its workers start. */
  constructor(
    server: TemporalServer,
    release: string,
    graceMs: number,
    warn: (warning: RemoteWarning) => void,
  ) {
    this.#server = server
    this.#release = release
    this.#graceMs = graceMs
    this.#warn = warn
  }

  /** Call it for as long as a job waits on the queue. */
  async look(queue: string, signal: AbortSignal): Promise<void> {
    const now = Date.now()
    const last = this.#queues.get(queue)
    if (last && now - last.lookedAt < lookEveryMs) return
    const emptySince = last && now - last.lookedAt < 5 * lookEveryMs ? last.emptySince : now
    const seen = { lookedAt: now, emptySince }
    this.#queues.set(queue, seen)

    const line = lineOf(this.#release)
    const identities = await this.#server.pollers(queuesOf(queue, line).presence, now - staleMs, signal)
    const workers = identities.flatMap((identity) => parseIdentity(identity) ?? [])
    const refused = workers.filter(({ release }) => lineOf(release) !== line)
    const served = refused.length < workers.length
    if (served) seen.emptySince = now
    else if (now - emptySince < this.#graceMs) return

    const names = someOf(refused.map(({ name, release }) => `${name} (${release})`))
    const refusing = `Refused, because this mission needs Muster ${line}.x: ${names}.`
    if (!served) {
      const message = [
        `Work waits on the queue "${queue}", which has no worker.`,
        ...(refused.length > 0 ? [refusing] : []),
        `Start one with "muster worker --queue ${queue}", and the mission goes on by itself.`,
      ].join(' ')
      this.#warn({ key: `no_worker ${queue}`, code: 'no_worker', message, urgent: true })
    } else if (refused.length > 0) {
      const message = `Some workers of the queue "${queue}" get no work. ${refusing}`
      this.#warn({ key: `worker_incompatible ${queue}`, code: 'worker_incompatible', message })
    }
  }
}
