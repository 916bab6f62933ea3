import { createInspector, type StatelyInspectionEvent } from '@statelyai/inspect'
import type { AnyActorRef } from 'xstate'
import { kindOf, type Address, type Input } from '../../machines/messages.ts'
import { outline } from '../../machines/outline.ts'
import { persisted, type Snapshot } from '../../machines/snapshot.ts'
import { advancer, machines, step, type Advance } from '../../machines/step.ts'
import { configOf } from './config.ts'

const advance = advancer(machines)

/**
 * Turns a mission's taken inputs, from its first, into the events of Stately's inspector. They hold
 * what the machines hold: numbers and commit ids, and no text.
 */
export function inspection(send: (event: StatelyInspectionEvent) => void): (input: Input) => void {
  const inspector = createInspector({ send })
  const snapshots = new Map<Address, Snapshot>()
  return (input) => {
    // A step delivers messages in the order in which they were sent.
    const deliveries: { to: Address; from?: Address }[] = [{ to: input.to }]
    const watched: Advance = (kind, snapshot, event) => {
      const { to, from } = deliveries.shift() ?? { to: input.to }
      const next = advance(kind, snapshot, event)
      if (!next) return undefined
      for (const output of next.outputs)
        if (output.type === 'send') deliveries.push({ to: output.to, from: to })
      const shown = persisted(next.snapshot) as never
      if (!snapshot) {
        const config = configOf(outline(machines[kindOf(to)]))
        inspector.actor({ sessionId: to, logic: { config } } as unknown as AnyActorRef, shown)
      }
      inspector.event(to, event, from && { source: from })
      inspector.snapshot(to, shown, { event })
      return next
    }
    const result = step((address) => snapshots.get(address), input, watched)
    if (result.taken) for (const [address, snapshot] of result.changed) snapshots.set(address, snapshot)
  }
}
