import type { TurnEnd } from '../../actors/ports/host.ts'
import type { CheckEnd } from '../../actors/ports/executor.ts'
import { messageOf } from '../../support/refusal.ts'
import { clip } from '../../support/text.ts'
import { identityOf, queuesOf } from './protocol.ts'
import type { AttemptParcel, CheckParcel, Notes, Outcome } from './protocol.ts'
import { CoordinatorClient } from './coordinator-client.ts'
import { heartbeatMs, Server, type Running, type Service } from './server.ts'

/** What does the jobs that a worker takes. */
export interface Hands {
  attempt(parcel: AttemptParcel, coordinator: CoordinatorClient): Promise<TurnEnd>
  check(parcel: CheckParcel, signal: AbortSignal): Promise<CheckEnd>
}

export interface Post {
  name: string
  release: string
  queue: string
  profile?: string | undefined
  /** How many of each it runs at once. Checks have slots of their own, so that no merge waits for a model. */
  attempts: number
  checks: number
}

const outageMs = 5000

async function beating<Value>(running: Running, notes: () => Notes, work: () => Promise<Value>) {
  const beat = () => running.heartbeat(notes())
  const timer = setInterval(beat, heartbeatMs)
  beat()
  const outcome: Outcome<Value> = await work().then(
    (value) => ({ value }),
    (error: unknown) => ({ error: clip(messageOf(error), 4000) }),
  )
  clearInterval(timer)
  return { ...outcome, notes: notes() }
}

/** Connects, or refuses with the cause. `serve` takes jobs until `drain` aborts, and then finishes those it has. */
export async function joinQueue(post: Post, say: (text: string) => void) {
  const { name, release, queue } = post
  const server = new Server(identityOf(release, name), post.profile)
  await server.probe()
  let toldAt = 0
  server.onOutage = (ms) => {
    if (ms < outageMs || Date.now() - toldAt < 12 * outageMs) return
    toldAt = Date.now()
    say(`Temporal at ${server.address} does not answer. Waiting for it.`)
  }

  function servicesOf(hands: Hands): Service[] {
    const queues = queuesOf(queue, release)
    const attempt = (parcel: AttemptParcel, running: Running) => {
      const coordinator = new CoordinatorClient(server, parcel, running.cancellationSignal)
      coordinator.note({ type: 'locate', place: name })
      const work = async () => {
        const end = await hands.attempt(parcel, coordinator).finally(() => coordinator.close())
        if (coordinator.failure) throw coordinator.failure
        return end
      }
      return beating(running, () => [...coordinator.notes], work)
    }
    const check = (parcel: CheckParcel, running: Running) =>
      beating(
        running,
        () => [],
        () => hands.check(parcel, running.cancellationSignal),
      )
    return [
      { queue: queues.attempt, activity: 'attempt', concurrency: post.attempts, run: attempt },
      { queue: queues.check, activity: 'check', concurrency: post.checks, run: check },
      { queue: queues.roster, activity: 'release', concurrency: 1, run: async () => release },
    ]
  }

  return {
    async serve(hands: Hands, drain: AbortSignal): Promise<void> {
      const ready = () => say(`${name} takes work from the queue "${queue}" at ${server.address}.`)
      await server.serve(servicesOf(hands), drain, ready).finally(() => server.close())
    },
  }
}
