import { randomUUID } from 'node:crypto'
import { hostname } from 'node:os'
import type { TurnEnd } from '../../actors/ports/host.ts'
import type { SavedWork, WorkerRepository, WorkOrigin } from '../../actors/ports/repository.ts'
import type { CheckEnd, CheckOrder, Executor, JobSession, TurnOrder } from '../../actors/ports/executor.ts'
import type { RemoteSettings } from '../../schemas/settings.ts'
import { jobOver, RemoteAttempt } from './attempt.ts'
import { CommitTransport } from './commit-transport.ts'
import { Dispatcher } from './dispatcher.ts'
import { progressRef, valueOf, type AttemptInput, type CheckInput, type QuestionInput } from './protocol.ts'
import { QueueMonitor, type RemoteWarning } from './queue-monitor.ts'
import { TemporalServer } from './server.ts'

/** What the executor needs from the mission that it serves. */
export interface RemoteMission {
  id: string
  release: string
  settings: RemoteSettings
  repository: WorkerRepository
  /** A later process needs it to collect the job's work, so it is on disk when this resolves. */
  recordOrigin(origin: WorkOrigin): Promise<void>
  originOf(job: number): WorkOrigin | undefined
  warn(warning: RemoteWarning): void
}

const graceMs = 15_000
/** A question that waits long is delivered again and again, and each delivery takes a slot. */
const questionSlots = 512

const serverOf = ({ profile }: RemoteSettings) =>
  new TemporalServer(`muster coordinator@${hostname()}`, profile)

/** Refuses, with the cause, a server that a mission could not use. */
export async function probeServer(settings: RemoteSettings): Promise<void> {
  const server = serverOf(settings)
  await server.probe().finally(() => server.close())
}

/** Runs turns and checks on workers. They reach the mission through activities on a task queue of this process. */
export class RemoteExecutor implements Executor {
  readonly #mission: RemoteMission
  readonly #server: TemporalServer
  readonly #transport: CommitTransport
  readonly #dispatcher: Dispatcher
  /** It is part of queue names and ids, so that nothing meant for an earlier driver reaches this one. */
  readonly #instanceId = randomUUID().slice(0, 8)
  readonly #disposed = new AbortController()
  readonly #attempts = new Map<number, RemoteAttempt>()
  readonly #byDelivery = new Map<string, RemoteAttempt>()
  /** Jobs whose activity this process has seen the end of. */
  readonly #closed = new Set<number>()
  /** Jobs whose saved work is still only on the remote. */
  readonly #uncollected = new Set<number>()
  readonly #orphanedChecks: Promise<unknown>
  #isServing = false

  constructor(mission: RemoteMission) {
    const { settings, release, repository } = mission
    const lostAfterMs = settings.lostAfterSeconds * 1000
    const warn = (warning: RemoteWarning) => mission.warn(warning)
    const server = (this.#server = serverOf(settings))
    const monitor = new QueueMonitor(server, release, Math.min(graceMs, lostAfterMs), warn)
    this.#mission = mission
    this.#transport = new CommitTransport(repository, settings.git)
    this.#dispatcher = new Dispatcher(server, monitor, release, lostAfterMs)
    const code = 'temporal_unreachable'
    const message = `Temporal at ${server.address} does not answer. The mission goes on once it does.`
    server.onOutage = (ms) => ms > lostAfterMs && warn({ key: code, code, message, urgent: true })
    // If this fails, the checks of an earlier driver run to their end, and nobody reads their results.
    this.#orphanedChecks = this.#endOrphanedChecks().catch(() => undefined)
  }

  async turn(order: TurnOrder, session: JobSession, signal: AbortSignal): Promise<TurnEnd> {
    const { placement, checkout, work } = order
    if (!checkout) {
      const waiting = this.#attempts.get(placement.job)
      if (!waiting) throw new Error('Its worker was lost between two turns.')
      return waiting.turn(signal, order.message)
    }
    this.#serveQuestions()
    await Promise.all([
      this.#transport.send(checkout.commit, signal),
      work && this.#mission.recordOrigin(work.origin),
    ])
    signal.throwIfAborted()
    const attempt = new RemoteAttempt(session, this.#transport)
    const end = attempt.turn(signal)
    void this.#runAttempt(attempt, { ...order, checkout })
    return end
  }

  async save({ job }: TurnOrder['placement']): Promise<SavedWork | undefined> {
    await this.#attempts.get(job)?.halt()
    if (!this.#closed.has(job)) await this.#dispatcher.cancel(this.#idOf(`job/${job}`))
    return this.#collect(job)
  }

  /** The workers' environments are unknown here, so a result serves only the process that asked for it. */
  environment(): string {
    return this.#instanceId
  }

  async check(order: CheckOrder, signal: AbortSignal): Promise<CheckEnd> {
    const { id: mission, settings } = this.#mission
    const id = this.#idOf(`check/${this.#instanceId}/${randomUUID()}`)
    const input = (): CheckInput => ({ mission, git: settings.git, order })
    await this.#transport.send(order.commit, signal)
    try {
      const queue = order.queue ?? settings.queue
      return valueOf(await this.#dispatcher.run<CheckEnd>({ id, activity: 'check', queue, input }, signal))
    } finally {
      if (signal.aborted) await this.#dispatcher.terminate(id)
    }
  }

  async release(): Promise<void> {
    await this.#haltAll()
    for (const job of this.#uncollected) await this.#collect(job)
    await this.#transport.remote().remove()
  }

  async dispose(): Promise<void> {
    await this.#haltAll()
    this.#disposed.abort()
    await this.#orphanedChecks
    // Nothing waits for the question queue, because its last polls end only when the server lets them go.
    await this.#server.close()
  }

  #idOf(name: string): string {
    return `muster/${this.#mission.id}/${name}`
  }

  #haltAll(): Promise<unknown> {
    return Promise.all([...this.#attempts.values()].map((attempt) => attempt.halt()))
  }

  async #collect(job: number): Promise<SavedWork | undefined> {
    const origin = this.#mission.originOf(job)
    if (origin === undefined) return undefined
    this.#uncollected.add(job)
    const revision = await this.#transport.remote().fetch(progressRef(job))
    this.#uncollected.delete(job)
    return revision && { ...revision, origin }
  }

  async #endOrphanedChecks(): Promise<void> {
    const prefix = this.#idOf('check/')
    for (const id of await this.#server.running(prefix, this.#disposed.signal))
      if (!id.startsWith(prefix + this.#instanceId)) await this.#dispatcher.terminate(id)
  }

  #serveQuestions(): void {
    if (this.#isServing) return
    this.#isServing = true
    const run = async (asked: QuestionInput) =>
      (await this.#byDelivery.get(asked.deliveryId)?.answer(asked)) ?? jobOver
    const service = { queue: this.#questionQueue(), activity: 'question', concurrency: questionSlots, run }
    this.#server.serve([service], this.#disposed.signal).catch((error: unknown) => {
      this.#isServing = false
      for (const attempt of this.#attempts.values()) attempt.close({ error })
    })
  }

  #questionQueue(): string {
    return this.#idOf(`session/${this.#instanceId}`)
  }

  async #runAttempt(attempt: RemoteAttempt, order: AttemptInput['order']): Promise<void> {
    const { id: mission, settings } = this.#mission
    const { job, queue = settings.queue } = order.placement
    const id = this.#idOf(`job/${job}`)
    const lostAfterMs = settings.lostAfterSeconds * 1000
    const questionQueue = this.#questionQueue()
    let deliveryId = ''
    const input = (delivery: number): AttemptInput => {
      this.#byDelivery.delete(deliveryId)
      this.#byDelivery.set((deliveryId = `${id}/${delivery}`), attempt)
      return { mission, git: settings.git, order, questionQueue, deliveryId, lostAfterMs }
    }
    this.#attempts.set(job, attempt)
    const dispatch = { id, activity: 'attempt', queue, input, attempt } as const
    const how = await this.#dispatcher
      .run<TurnEnd>(dispatch, attempt.signal)
      .then((result) => {
        attempt.receiveNotes(result.notes ?? [])
        return { end: valueOf(result) }
      })
      .catch(async (error: unknown) => {
        const halted = attempt.signal.aborted
        attempt.receiveNotes(await this.#dispatcher.cancel(id))
        return halted ? ({ end: { type: 'aborted' } } as const) : { error }
      })
      .catch((error: unknown) => ({ error }))
    this.#attempts.delete(job)
    this.#byDelivery.delete(deliveryId)
    this.#closed.add(job)
    attempt.close(how)
  }
}
