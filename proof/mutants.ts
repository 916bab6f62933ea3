// Shows that the proof can fail: each use of a guard is forced true, then false, and something must notice.
import { and, not, or, type AnyStateNode, type AnyTransitionDefinition } from 'xstate'
import type { Kind } from '../machines/messages.ts'
import { definitionsOf, describeTransition, outlineTransition, type Guard } from '../machines/outline.ts'
import { machines } from '../machines/step.ts'
import { kinds, tracing, transitionsOf, type MachineSet } from './coverage.ts'
import { explore } from './explore.ts'
import { smallScenarios } from './scenarios.ts'
import type { Violation } from './trace.ts'

type Implementations = Parameters<MachineSet[Kind]['provide']>[0]

export const mutated = (kind: Kind, changes: Implementations): MachineSet => ({
  ...machines,
  [kind]: (machines as MachineSet)[kind].provide(changes),
})

export interface Mutant {
  name: string
  set: MachineSet
}

const definitionsIn = (node: AnyStateNode): AnyTransitionDefinition[] => [
  ...definitionsOf(node),
  ...Object.values(node.states).flatMap(definitionsIn),
]

/** Each way to wrap one name inside a guard, with the name. */
function* variants(guard: Guard, wrap: (name: string) => Guard): Iterable<[string, Guard]> {
  if (typeof guard === 'string') yield [guard, wrap(guard)]
  if (typeof guard === 'string' || 'type' in guard) return
  for (const [place, operand] of guard.guards.entries())
    for (const [name, changed] of variants(operand, wrap)) {
      const operands = guard.guards.with(place, changed) as never
      yield [name, (guard.name === 'not' ? not(operands[0]) : { and, or }[guard.name](operands)) as never]
    }
}

/** A copy of the machine, with one transition's guard swapped. */
function withGuard(kind: Kind, transition: string, guard: Guard): MachineSet {
  const forced = Object.entries((machines as MachineSet)[kind].implementations.guards).map(([name, real]) => [
    name,
    (args: never, params?: { value: boolean }) => params?.value ?? real?.(args, undefined),
  ])
  const set = mutated(kind, { guards: Object.fromEntries(forced) as never })
  for (const each of definitionsIn(set[kind].root))
    if (describeTransition(outlineTransition(each)) === transition) Object.assign(each, { guard })
  return set
}

/** Every use of every guard, forced true and forced false. */
export const guardMutants = (): Mutant[] =>
  kinds.flatMap((kind) =>
    definitionsIn(machines[kind].root).flatMap((definition) => {
      const transition = describeTransition(outlineTransition(definition))
      return [true, false].flatMap((value) =>
        [
          ...(definition.guard
            ? variants(definition.guard as Guard, (type) => ({ type, params: { value } }))
            : []),
        ].map(([name, guard]) => ({
          name: `${kind} ${transition}, with ${name} ${value}`,
          set: withGuard(kind, transition, guard),
        })),
      )
    }),
  )

/** A violation, or a transition that no generated path can take any more. Nothing, if the mutant survives. */
export function hunt(set: MachineSet): { violation: Violation } | { unreachable: string } | undefined {
  const fired = new Set<string>()
  const advance = tracing(set, fired)
  for (const scenario of smallScenarios) {
    const { violation, exhaustive } = explore(scenario, { advance, maxStates: 20_000 })
    if (violation) return { violation }
    if (!exhaustive)
      throw new Error(`The search of "${scenario.name}" does not end, and no invariant says why.`)
  }
  const unreachable = kinds.flatMap(transitionsOf).find((name) => !fired.has(name))
  return unreachable === undefined ? undefined : { unreachable }
}
