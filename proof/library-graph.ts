// The composed machines as one logic that @xstate/graph can walk. It shares no search code with the explorer.
import { getAdjacencyMap, getShortestPaths } from '@xstate/graph'
import { fromTransition } from 'xstate'
import type { Address, Input } from '../machines/messages.ts'
import type { Advance } from '../machines/step.ts'
import type { Cell, World } from '../machines/invariants/witness.ts'
import { checkedStep } from './checked-step.ts'
import { remains, snapshotKey } from './memo.ts'
import { modelOf, type Scenario } from './model.ts'

type Actors = Partial<Record<Address, Cell>>
/** An input that is taken, and where it leads. */
interface Delivery {
  type: 'deliver'
  input: Input
  actors: Actors
}

export const inputsIn = (scenario: Scenario, world: World): Input[] =>
  modelOf(scenario).groups.flatMap(({ moves }) => moves(world).map(({ input }) => input))

const logic = fromTransition((_: Actors, { actors }: Delivery) => actors, {})

const traversal = (scenario: Scenario, advance?: Advance) => ({
  events: ({ context }: { context: Actors }) =>
    inputsIn(scenario, (address) => context[address]).flatMap((input): Delivery[] => {
      const checked = checkedStep((address) => context[address], input, advance)
      if (!checked) return []
      const actors = { ...context }
      for (const [address, cell] of checked.cells) actors[address] = remains(address, cell)
      return [{ type: 'deliver', input, actors }]
    }),
  serializeEvent: ({ input }: Delivery) => JSON.stringify(input),
  serializeState: ({ context }: { context: Actors }) =>
    Object.entries(context)
      .flatMap(([address, cell]) =>
        cell ? address + snapshotKey(cell.snapshot) + JSON.stringify(cell.record) : [],
      )
      .sort()
      .join() || 'nothing yet',
})

/** How many states it finds, if it follows the inputs of `most` states at most. */
export function countStates(scenario: Scenario, most = Infinity): number {
  let followed = 0
  const stopWhen = () => followed++ >= most
  return Object.keys(getAdjacencyMap(logic, { ...traversal(scenario), stopWhen })).length
}

/** Every state, with a shortest way to it. */
export const shortestPaths = (scenario: Scenario, advance: Advance): { world: World; inputs: Input[] }[] =>
  getShortestPaths(logic, traversal(scenario, advance)).map(({ state, steps }) => ({
    world: (address) => state.context[address],
    inputs: steps.slice(1).map(({ event }) => event.input),
  }))
