// A scenario's states as rows of cell numbers, one slot for each actor, and the edges between them.
import type { Address, Input } from '../machines/messages.ts'
import type { Advance } from '../machines/step.ts'
import type { World } from '../machines/invariants/witness.ts'
import { checkedStep } from './checked-step.ts'
import { failedRemedy, type Breach } from './liveness.ts'
import { Cells } from './memo.ts'
import { modelOf, type MoveGroup, type Scenario } from './model.ts'
import { isProgress, isUnattended } from './moves.ts'

export interface Edge {
  input: Input
  /** Pairs of a slot and its new cell. */
  writes: number[]
  progress: boolean
  unattended: boolean
}

export interface Expansion {
  edges: Edge[]
  broken: Breach | undefined
}

/** Asks for one slot after another, as the steps did, until the result is known. */
interface Decider {
  slot: number
  next: Map<number, Decider> | undefined
  expansion: Expansion | undefined
}
const undecided = (): Decider => ({ slot: 0, next: undefined, expansion: undefined })

interface Group extends MoveGroup {
  root: Decider
}

export class Space {
  readonly width: number
  readonly groups: Group[]
  readonly #slots: Map<Address, number>
  readonly #cells = new Cells()
  readonly #advance: Advance

  constructor(scenario: Scenario, advance: Advance) {
    const { addresses, groups } = modelOf(scenario)
    this.#slots = new Map(addresses.map((address, slot) => [address, slot]))
    this.width = this.#slots.size
    this.#advance = advance
    this.groups = groups.map((group) => ({ ...group, root: undecided() }))
  }

  worldOf(state: Int32Array, reads?: Set<number>): World {
    return (address) => {
      const slot = this.#slots.get(address)
      if (slot === undefined) return undefined
      reads?.add(slot)
      return this.#cells.all[state[slot] ?? 0]
    }
  }

  /** A step is pure, so it gives the same result in every state that agrees on the actors that it read. */
  expand(group: Group, state: Int32Array): Expansion {
    let known: Decider | undefined = group.root
    while (known?.next) known = known.next.get(state[known.slot] ?? 0)
    if (known?.expansion) return known.expansion

    const reads = new Set<number>()
    const expansion = this.#compute(group, state, this.worldOf(state, reads))
    let node = group.root
    for (const slot of reads) {
      const cell = state[slot] ?? 0
      const child = node.next?.get(cell) ?? undecided()
      node.slot = slot
      node.next = (node.next ?? new Map<number, Decider>()).set(cell, child)
      node = child
    }
    return (node.expansion = expansion)
  }

  #compute({ moves, notice }: Group, state: Int32Array, world: World): Expansion {
    const edges: Edge[] = []
    const known = new Set<string>()
    for (const { input } of moves(world)) {
      const checked = checkedStep(world, input, this.#advance)
      if (!checked) continue
      if (checked.broken) return { edges, broken: { invariant: checked.broken, inputs: [input] } }
      const writes: number[] = []
      for (const [address, cell] of checked.cells) {
        const slot = this.#slots.get(address)
        if (slot === undefined) throw new Error(`${address} is outside the scenario's bounds.`)
        const number = this.#cells.numberOf(address, cell)
        if (number !== state[slot]) writes.push(slot, number)
      }
      // A repeated order, such as a second challenge, is taken and changes nothing.
      if (writes.length === 0 && checked.effects.length === 0) continue
      const edge = { input, writes, progress: isProgress(input), unattended: isUnattended(input) }
      // Several remedies lead to the same state, which needs to be visited from here only once.
      const key = `${writes.join()} ${edge.progress} ${edge.unattended}`
      if (!known.has(key)) edges.push(edge)
      known.add(key)
    }
    return { edges, broken: notice === undefined ? undefined : failedRemedy(world, notice, this.#advance) }
  }
}
