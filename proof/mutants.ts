// Shows that the proof can fail: each guard is forced true, then false, and something must notice.
import type { Kind } from '../machines/messages.ts'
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

export const guardMutants = (): Mutant[] =>
  kinds.flatMap((kind) =>
    Object.keys(machines[kind].implementations.guards).flatMap((guard) =>
      [true, false].map((value) => ({
        name: `${kind} ${guard} always ${value}`,
        set: mutated(kind, { guards: { [guard]: () => value } }),
      })),
    ),
  )

/** A violation, or a transition that no generated path can take any more. Nothing, if the mutant survives. */
export function hunt(set: MachineSet): { violation: Violation } | { unreachable: string } | undefined {
  const fired = new Set<string>()
  const advance = tracing(set, fired)
  for (const scenario of smallScenarios) {
    const { violation } = explore(scenario, { advance })
    if (violation) return { violation }
  }
  const unreachable = kinds.flatMap(transitionsOf).find((name) => !fired.has(name))
  return unreachable === undefined ? undefined : { unreachable }
}
