import type { AnyStateMachine, AnyTransitionDefinition } from 'xstate'
import type { Kind } from '../machines/messages.ts'
import { describeTransition, outline, outlineTransition, transitionsIn } from '../machines/outline.ts'
import { advancer, machines, type Advance } from '../machines/step.ts'
import { memoised } from './memo.ts'

export type MachineSet = Record<Kind, AnyStateMachine>
export const kinds = Object.keys(machines) as Kind[]

/** A machine's transitions, each named like `task checking: red [mayRework] → ready`. */
export const transitionsOf = (kind: Kind): string[] =>
  transitionsIn(outline(machines[kind])).map((transition) => `${kind} ${describeTransition(transition)}`)

/** A memoised `advance` that adds each transition that it takes to `fired`, even if the step proves void. */
export function tracing(set: MachineSet, fired: Set<string>): Advance {
  let pending: string[] = []
  const watched = (kind: Kind): AnyStateMachine => {
    const machine = set[kind]
    const name = (one: AnyTransitionDefinition) => `${kind} ${describeTransition(outlineTransition(one))}`
    const transition: AnyStateMachine['transition'] = (snapshot, event, scope) => {
      const inspection = scope.system.inspect((seen) => {
        if (seen.type === '@xstate.microstep') pending.push(...seen._transitions.map(name))
      })
      try {
        return machine.transition(snapshot, event, scope)
      } finally {
        inspection.unsubscribe()
      }
    }
    return Object.create(machine, { transition: { value: transition } }) as AnyStateMachine
  }
  const advance = memoised(
    advancer(Object.fromEntries(kinds.map((kind) => [kind, watched(kind)])) as MachineSet),
  )
  const byResult = new Map<object, string[]>()
  return (kind, snapshot, event) => {
    pending = []
    const result = advance(kind, snapshot, event)
    if (!result) return undefined
    if (!byResult.has(result)) byResult.set(result, pending)
    for (const name of byResult.get(result) ?? []) fired.add(name)
    return result
  }
}
