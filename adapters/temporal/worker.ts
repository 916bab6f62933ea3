import type { TurnEnd } from '../../actors/ports/host.ts'
import type { CheckEnd } from '../../actors/ports/executor.ts'
import { messageOf } from '../../support/refusal.ts'
import { clip } from '../../support/text.ts'
import { identityOf, queuesOf } from './protocol.ts'
import type { AttemptInput, CheckInput, Notes, ActivityResult } from './protocol.ts'
import { CoordinatorClient } from './coordinator-client.ts'
import { heartbeatMs, TemporalServer, type ActivityContext, type Service } from './server.ts'

/** Runs the jobs that a worker takes. */
export interface JobHandlers {
  attempt(input: AttemptInput, coordinator: CoordinatorClient): Promise<TurnEnd>
  check(input: CheckInput, signal: AbortSignal): Promise<CheckEnd>
}

export interface WorkerSpec {
  name: string
  release: string
  queue: string
  profile?: string | undefined
  /** How many of each it runs at once. Checks have slots of their own, so that no merge waits for a model. */
  attempts: number
  checks: number
}

const outageMs = 5000

async function withHeartbeat<Value>(running: ActivityContext, work: Promise<Value>, notes = (): Notes => []) {
  const beat = () => running.heartbeat(notes())
  const timer = setInterval(beat, heartbeatMs)
  beat()
  const result: ActivityResult<Value> = await work.then(
    (value) => ({ value }),
    (error: unknown) => ({ error: clip(messageOf(error), 4000) }),
  )
  clearInterval(timer)
  return { ...result, notes: notes() }
}

/** Connects, or refuses with the cause. `serve` takes jobs until `drain` aborts, and then finishes those it has. */
export async function joinQueue(spec: WorkerSpec, say: (text: string) => void) {
  const { name, release, queue } = spec
  const server = new TemporalServer(identityOf(release, name), spec.profile)
  await server.probe()
  let toldAt = 0
  server.onOutage = (ms) => {
    if (ms < outageMs || Date.now() - toldAt < 12 * outageMs) return
    toldAt = Date.now()
    say(`Temporal at ${server.address} does not answer. Waiting for it.`)
  }

  function servicesOf(handlers: JobHandlers): Service[] {
    const queues = queuesOf(queue, release)
    const attempt = (input: AttemptInput, running: ActivityContext) => {
      const coordinator = new CoordinatorClient(server, input, running.cancellationSignal)
      coordinator.note({ type: 'locate', place: name })
      const work = async () => {
        const end = await handlers.attempt(input, coordinator).finally(() => coordinator.close())
        if (coordinator.failure) throw coordinator.failure
        return end
      }
      return withHeartbeat(running, work(), () => [...coordinator.notes])
    }
    const check = (input: CheckInput, running: ActivityContext) =>
      withHeartbeat(running, handlers.check(input, running.cancellationSignal))
    return [
      { queue: queues.attempt, activity: 'attempt', concurrency: spec.attempts, run: attempt },
      { queue: queues.check, activity: 'check', concurrency: spec.checks, run: check },
      { queue: queues.presence, activity: 'release', concurrency: 1, run: async () => release },
    ]
  }

  return {
    async serve(handlers: JobHandlers, drain: AbortSignal): Promise<void> {
      const ready = () => say(`${name} takes work from the queue "${queue}" at ${server.address}.`)
      await server.serve(servicesOf(handlers), drain, ready).finally(() => server.close())
    },
  }
}
