import { initialTransition, isMachineSnapshot, transition } from 'xstate'
import type { AnyActorLogic, AnyActorScope, AnyStateMachine, EventObject } from 'xstate'
import { attemptMachine } from './attempt.ts'
import {
  kindOf,
  type Address,
  type Effect,
  type Input,
  type Kind,
  type Output,
  type Rule,
} from './messages.ts'
import { missionMachine } from './mission.ts'
import { queueMachine } from './queue.ts'
import { reviewMachine } from './review.ts'
import { runMachine } from './run.ts'
import type { Snapshot } from './snapshot.ts'
import { taskMachine } from './task.ts'

export const machines = {
  mission: missionMachine,
  task: taskMachine,
  queue: queueMachine,
  attempt: attemptMachine,
  review: reviewMachine,
  run: runMachine,
} satisfies Record<Kind, AnyStateMachine>

/** One actor takes one event. No snapshot: it does not exist yet. No result: it does not take the event. */
export type Advance = (
  kind: Kind,
  snapshot: Snapshot | undefined,
  event: EventObject,
) => { snapshot: Snapshot; outputs: Output[] } | undefined

/**
 * The scope that XState's own `transition` gives a pure step. That function builds a new one on every
 * call, with an actor and two systems, so this takes one from it and keeps it.
 */
function inertScope(): AnyActorScope {
  const logic = {
    transition: (_, __, scope) => scope,
    getInitialSnapshot: () => ({ status: 'active' }),
    getPersistedSnapshot: (snapshot) => snapshot,
  } as AnyActorLogic
  return transition(logic, undefined, { type: 'scope' })[0] as AnyActorScope
}

export function advancer(set: Record<Kind, AnyStateMachine>): Advance {
  const initial = new Map(
    Object.values(set).map((machine) => [machine, initialTransition(machine)[0] as Snapshot]),
  )
  const scope = inertScope()
  return (kind, stored, event) => {
    const machine = set[kind]
    const known = stored ?? initial.get(machine)!
    if (known.status !== 'active') return undefined
    const before = isMachineSnapshot(known) ? known : machine.resolveState(known as never)
    const outputs: Output[] = []
    scope.actionExecutor = ({ params }) => void outputs.push((params as { event: Output }).event)
    const snapshot = machine.transition(before, event, scope)
    return snapshot === before && outputs.length === 0 ? undefined : { snapshot, outputs }
  }
}

const advanceActor = advancer(machines)

export type Step =
  | { taken: true; changed: Map<Address, Snapshot>; effects: Effect[] }
  | { taken: false; by: Address; rule: Rule | null }

/**
 * Delivers one input and every message that it causes. All of it happens or none of it does: a stale,
 * duplicate or forbidden input is not taken. The runtime and the model checker both go through here.
 */
export function step(
  read: (address: Address) => Snapshot | undefined,
  input: Input,
  advance: Advance = advanceActor,
): Step {
  const changed = new Map<Address, Snapshot>()
  const effects: Effect[] = []
  const messages: (Input & { optional?: true })[] = [input]
  for (const { to, event, optional } of messages) {
    const next = advance(kindOf(to), changed.get(to) ?? read(to), event)
    if (!next) {
      if (optional) continue
      return { taken: false, by: to, rule: null }
    }
    changed.set(to, next.snapshot)
    for (const output of next.outputs) {
      if (output.type === 'refuse') return { taken: false, by: to, rule: output.rule }
      if (output.type === 'send') messages.push(output)
      else effects.push(output)
    }
  }
  return { taken: true, changed, effects }
}
