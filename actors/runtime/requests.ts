// How a command reaches a mission that another process drives: through the store's inbox.
import { setTimeout as sleep } from 'node:timers/promises'
import { faultsIn, refusal, Refusal, type Fault } from '../../support/refusal.ts'
import type { Store } from '../ports/store.ts'

/** `null`: nobody has carried it out, so ask again. */
type Reply = { value: unknown } | { faults: readonly Fault[] } | null

export const pollMs = 50
const answerMs = 10 * 60_000

const silence = (id: string) =>
  refusal(
    'driver_silent',
    `The process that drove ${id} did not answer.`,
    'See "muster status" for whether the command took effect.',
  )

/** Undefined: the driver went away before it took the command. */
export async function ask(
  store: Store,
  id: string,
  command: unknown,
): Promise<{ value: unknown } | undefined> {
  const { inbox } = store
  const request = inbox.ask(id, JSON.stringify(command))
  const deadline = Date.now() + answerMs
  let driven = true
  while (driven && Date.now() < deadline) {
    await sleep(pollMs / 2)
    driven = store.isLeased(id)
    const text = inbox.collect(request)
    if (text === undefined) continue
    const reply = JSON.parse(text) as Reply
    if (reply && 'faults' in reply) throw new Refusal(reply.faults)
    return reply ?? undefined
  }
  if (inbox.withdraw(request) && !driven) return undefined
  throw silence(id)
}

export async function answer({ inbox }: Store, request: number, outcome: Promise<unknown>): Promise<void> {
  const reply: Reply = await outcome.then(
    (value) => ({ value }),
    (error: unknown) => ({ faults: faultsIn(error) }),
  )
  inbox.answer(request, JSON.stringify(reply))
}

/**
 * A new driver obeys nothing that was meant for an earlier one: a `stop` whose sender gave up long ago
 * must not strike now. A sender that still waits hears at once, and asks again if that is safe.
 */
export function turnAway({ inbox }: Store, id: string): void {
  for (const { id: request, taken } of inbox.unanswered(id)) {
    const reply: Reply = taken ? { faults: silence(id).faults } : null
    inbox.answer(request, JSON.stringify(reply))
  }
}
