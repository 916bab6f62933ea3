// The only module that imports Temporal's SDK.
import { setTimeout as sleep } from 'node:timers/promises'
import {
  ActivityExecutionAlreadyStartedError,
  ActivityExecutionFailedError,
  ActivityNotFoundError,
  Client,
  Connection,
  isGrpcServiceError,
  TimeoutFailure,
  type ActivityOptions,
} from '@temporalio/client'
import { loadClientConnectConfig } from '@temporalio/envconfig'
import {
  DefaultLogger,
  IllegalStateError,
  NativeConnection,
  Runtime,
  Worker,
  type ActivityInterceptorsFactory,
} from '@temporalio/worker'
import { messageOf, refusal } from '../../support/refusal.ts'

export type ActivityContext = Parameters<ActivityInterceptorsFactory>[0]

export interface Service {
  queue: string
  concurrency: number
  activity: string
  run: (input: never, running: ActivityContext) => Promise<unknown>
}

/** Why an activity gave no result. */
export class ActivityLost extends Error {
  readonly timedOut: boolean

  constructor(cause: unknown) {
    super(messageOf(cause), { cause })
    this.timedOut = cause instanceof TimeoutFailure
  }
}

/** The longest that a timer can wait. */
export const foreverMs = 2 ** 31 - 1
export const heartbeatMs = 1000
const retryMs = 500
const probeMs = 10_000

/** gRPC's CANCELLED, UNKNOWN, DEADLINE_EXCEEDED, RESOURCE_EXHAUSTED, ABORTED, INTERNAL and UNAVAILABLE. */
const transientCodes = new Set([1, 2, 4, 8, 10, 13, 14])

const rootOf = (error: unknown): unknown =>
  error instanceof Error && error.cause && !isGrpcServiceError(error) ? rootOf(error.cause) : error

function isTransient(error: unknown): boolean {
  const root = rootOf(error)
  return isGrpcServiceError(root) ? transientCodes.has(root.code) : (root as Error).name === 'TransportError'
}

function installRuntime(): void {
  try {
    Runtime.install({
      shutdownSignals: [], // The host handles signals.
      logger: new DefaultLogger('ERROR', ({ message }) => console.error(`Temporal: ${message}`)),
      telemetryOptions: { logging: { filter: { core: 'ERROR', other: 'ERROR' }, forward: {} } },
    })
  } catch (error) {
    if (!(error instanceof IllegalStateError)) throw error // A process has only one runtime, and it is installed already.
  }
}

const passingContext: ActivityInterceptorsFactory = (running) => ({
  inbound: { execute: (input, next) => next({ ...input, args: [input.args[0], running] }) },
})

function configOf(profile: string | undefined) {
  try {
    return loadClientConnectConfig({ profile })
  } catch (error) {
    const what = `Temporal's configuration cannot be used: ${messageOf(error)}.`
    throw refusal('invalid_temporal_config', what, 'Correct temporal.toml or the TEMPORAL_ variables.', error)
  }
}

/** A Temporal server, found as Temporal's own tools find it. Calls wait out an outage until their signal aborts. */
export class TemporalServer {
  readonly address: string
  /** Is told of each call that found the server out of reach, with how long that has lasted. */
  onOutage: (ms: number) => void = () => undefined
  readonly #config: ReturnType<typeof configOf>
  readonly #namespace: string
  readonly #identity: string
  readonly #connection: Connection
  readonly #client: Client

  constructor(identity: string, profile: string | undefined) {
    this.#config = configOf(profile)
    this.#identity = identity
    this.#namespace = this.#config.namespace ?? 'default'
    this.#connection = Connection.lazy({
      ...this.#config.connectionOptions,
      interceptors: [], // The SDK's own retries give up after half a minute.
      channelArgs: { 'grpc.max_reconnect_backoff_ms': 2000 },
    })
    this.address = this.#connection.options.address
    this.#client = new Client({ connection: this.#connection, namespace: this.#namespace, identity })
  }

  /** Refuses, with the cause, a server that cannot be used now. */
  async probe(): Promise<void> {
    const { namespaceInfo } = await this.#connection
      .withDeadline(Date.now() + probeMs, () =>
        this.#client.workflowService.describeNamespace({ namespace: this.#namespace }),
      )
      .catch((error: unknown) => {
        throw refusal(
          'temporal_unreachable',
          `The namespace "${this.#namespace}" of Temporal at ${this.address} cannot be reached (${messageOf(error).trim()}).`,
          'Start the server, or correct TEMPORAL_ADDRESS, TEMPORAL_NAMESPACE and the credentials.',
          error,
        )
      })
    if (!namespaceInfo?.capabilities?.standaloneActivities)
      throw refusal(
        'temporal_unsuitable',
        `Temporal at ${this.address} offers no standalone activities in the namespace "${this.#namespace}".`,
        'Use Temporal Server 1.31 or later, with activity.enableStandalone set in its dynamic config.',
      )
  }

  /** Safe to repeat: an id is used once, whether its activity still runs or has closed. */
  start(activity: string, options: ActivityOptions, signal: AbortSignal): Promise<unknown> {
    const once = { idConflictPolicy: 'USE_EXISTING', idReusePolicy: 'REJECT_DUPLICATE' } as const
    return this.#retrying(signal, () =>
      this.#client.activity.start(activity, { ...once, ...options }).catch((error: unknown) => {
        if (!(error instanceof ActivityExecutionAlreadyStartedError)) throw error
      }),
    )
  }

  result<Result>(id: string, signal: AbortSignal): Promise<Result> {
    return this.#retrying(signal, () =>
      this.#client.activity
        .getHandle<Result>(id)
        .result()
        .catch((error: unknown) => {
          if (error instanceof ActivityExecutionFailedError) throw new ActivityLost(error.cause ?? error)
          throw error instanceof ActivityNotFoundError ? new ActivityLost(error) : error
        }),
    )
  }

  /** This is the only way to the last heartbeat, because a standalone activity's timeout does not carry it. */
  look(id: string, signal: AbortSignal): Promise<{ waiting: boolean; heartbeat: unknown }> {
    return this.#retrying(signal, async () => {
      const found = await this.#client.activity.getHandle(id).describe({ includeHeartbeatDetails: true })
      return { waiting: found.runState === 'SCHEDULED', heartbeat: await found.getHeartbeatDetails() }
    })
  }

  /** `cancel` asks the worker to finish; `terminate` closes the activity at once. */
  end(id: string, how: 'cancel' | 'terminate', signal: AbortSignal): Promise<void> {
    return this.#retrying(signal, () => this.#client.activity.getHandle(id)[how]('Muster halted it'))
  }

  /** The list may lag a little. */
  running(idPrefix: string, signal: AbortSignal): Promise<string[]> {
    const query = `ActivityId STARTS_WITH ${JSON.stringify(idPrefix)} AND ExecutionStatus = "Running"`
    return this.#retrying(signal, async () => {
      const ids = []
      for await (const { activityId } of this.#client.activity.list(query)) ids.push(activityId)
      return ids
    })
  }

  /** The identities that have polled a task queue since the given time. */
  pollers(queue: string, since: number, signal: AbortSignal): Promise<string[]> {
    return this.#retrying(signal, async () => {
      const { pollers } = await this.#client.workflowService.describeTaskQueue({
        namespace: this.#namespace,
        taskQueue: { name: queue },
        taskQueueType: 2, // Activities.
      })
      return pollers
        .filter(({ lastAccessTime }) => Number(lastAccessTime?.seconds) * 1000 >= since)
        .map(({ identity }) => identity ?? '')
    })
  }

  /** Polls until the signal aborts, then lets the running activities finish. */
  async serve(services: Service[], signal: AbortSignal, onReady?: () => void): Promise<void> {
    installRuntime()
    const connection = await this.#retrying(signal, () =>
      NativeConnection.connect(this.#config.connectionOptions),
    )
    const failed = new AbortController()
    const stop = AbortSignal.any([signal, failed.signal])
    let starting = services.length
    const serving = services.map(async (service) => {
      const worker = await this.#retrying(stop, () => this.#workerOf(service, connection))
      const running = worker.run()
      const shutDown = () => worker.getState() === 'RUNNING' && worker.shutdown()
      stop.addEventListener('abort', shutDown)
      if (stop.aborted) shutDown()
      if (--starting === 0) onReady?.()
      await running
    })
    await Promise.all(serving.map((each) => each.catch((error: unknown) => failed.abort(error))))
    await connection.close()
    failed.signal.throwIfAborted()
  }

  close(): Promise<void> {
    return this.#connection.close()
  }

  #workerOf({ queue, concurrency, activity, run }: Service, connection: NativeConnection): Promise<Worker> {
    return Worker.create({
      connection,
      namespace: this.#namespace,
      identity: this.#identity,
      taskQueue: queue,
      activities: { [activity]: run },
      interceptors: { activity: [passingContext] },
      maxConcurrentActivityTaskExecutions: concurrency,
      // Polls are few, because a frozen process takes one job for each open poll and never runs it.
      maxConcurrentActivityTaskPolls: Math.ceil(concurrency / 64),
      // A cancellation arrives only as the answer to a heartbeat.
      maxHeartbeatThrottleInterval: heartbeatMs,
      shutdownGraceTime: foreverMs,
    })
  }

  async #retrying<Value>(signal: AbortSignal, call: () => Promise<Value>): Promise<Value> {
    let since: number | undefined
    for (;;) {
      signal.throwIfAborted()
      // The SDK never takes its listener off a signal, so each call gets one of its own.
      const own = new AbortController()
      const abort = () => own.abort()
      signal.addEventListener('abort', abort)
      try {
        return await this.#connection.withAbortSignal(own.signal, call)
      } catch (error) {
        signal.throwIfAborted()
        if (error instanceof ActivityLost) throw error
        if (!isTransient(error)) {
          const what = `Temporal at ${this.address} refused a call (${messageOf(rootOf(error))}).`
          throw refusal('temporal_failed', what, 'Check the namespace and the credentials.', error)
        }
      } finally {
        signal.removeEventListener('abort', abort)
      }
      this.onOutage(Date.now() - (since ??= Date.now()))
      await sleep(retryMs, undefined, { signal })
    }
  }
}
