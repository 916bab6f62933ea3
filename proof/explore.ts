import type { InvariantName } from '../machines/invariants/index.ts'
import type { Input } from '../machines/messages.ts'
import { advancer, machines, type Advance } from '../machines/step.ts'
import { mayRest } from './liveness.ts'
import { memoised } from './memo.ts'
import type { Scenario } from './model.ts'
import { Space, type Edge } from './space.ts'
import { IntList, StateSet } from './state-set.ts'
import { withFreshIds, type Violation } from './trace.ts'

export interface Exploration {
  states: number
  transitions: number
  /** False when a violation or `maxStates` ended the search. */
  exhaustive: boolean
  violation?: Violation
}

export interface ExploreOptions {
  /** Must be memoised. Scenarios that share one share its work. */
  advance?: Advance
  maxStates?: number
  onProgress?: (states: number) => void
}

function follow(state: Int32Array, { writes }: Edge, into: Int32Array): Int32Array {
  for (let slot = 0; slot < state.length; slot++) into[slot] = state[slot] ?? 0
  for (let at = 0; at < writes.length; at += 2) into[writes[at] ?? 0] = writes[at + 1] ?? 0
  return into
}

/** The states of a cycle, if the graph has one. State n has the edges `targets[starts[n]..starts[n + 1]]`. */
function findCycle(starts: IntList, targets: IntList): number[] | undefined {
  const onPath = 1
  const done = 2
  const marks = new Uint8Array(starts.length - 1)
  const cursors = starts.values.slice(0, marks.length)
  const path: number[] = []
  for (let root = 0; root < marks.length; root++) {
    if (marks[root] === 0) path.push(root)
    for (let state = path.at(-1); state !== undefined; state = path.at(-1)) {
      marks[state] = onPath
      const cursor = cursors[state] ?? 0
      if (cursor === starts.at(state + 1)) {
        marks[state] = done
        path.pop()
        continue
      }
      cursors[state] = cursor + 1
      const target = targets.at(cursor)
      if (marks[target] === onPath) return path.slice(path.indexOf(target))
      if (marks[target] === 0) path.push(target)
    }
  }
  return undefined
}

/** Visits every state of a scenario breadth first, so that the trace to a violation is a shortest one. */
export function explore(scenario: Scenario, options: ExploreOptions = {}): Exploration {
  const { advance = memoised(advancer(machines)), maxStates = Infinity, onProgress } = options
  const space = new Space(scenario, advance)
  const states = new StateSet(space.width)
  const parents = new IntList()
  const unattended = { starts: new IntList(), targets: new IntList() }
  const state = new Int32Array(space.width)
  const next = new Int32Array(space.width)
  let transitions = 0

  const inputsAlong = (path: number[], allowed = (_: Edge) => true): Input[] =>
    path.slice(1).flatMap((target, at) => {
      states.load(path[at] ?? 0, state)
      const wanted = new Int32Array(space.width)
      states.load(target, wanted)
      const edges = space.groups.flatMap((group) => space.expand(group, state).edges)
      return (
        edges.find((edge) => allowed(edge) && follow(state, edge, next).join() === wanted.join())?.input ?? []
      )
    })

  const failure = (invariant: InvariantName, last: number, then: Input[]): Exploration => {
    const path = [last]
    for (let at = last; at !== 0;) path.unshift((at = parents.at(at)))
    const trace = withFreshIds([...inputsAlong(path), ...then])
    const loop = invariant === 'no-endless-loop' ? { loop: then.length } : {}
    const violation = { invariant, scenario: scenario.name, trace, ...loop }
    return { states: states.size, transitions, exhaustive: false, violation }
  }

  states.add(state)
  parents.push(0)
  for (let index = 0; index < states.size; index++) {
    if (states.size > maxStates) return { states: states.size, transitions, exhaustive: false }
    if (index % 65_536 === 65_535) onProgress?.(states.size)
    states.load(index, state)
    unattended.starts.push(unattended.targets.length)
    let progress = false
    for (const group of space.groups) {
      const { edges, broken } = space.expand(group, state)
      if (broken) return failure(broken.invariant, index, broken.inputs)
      transitions += edges.length
      for (const edge of edges) {
        const target = states.add(follow(state, edge, next))
        if (target === parents.length) parents.push(index)
        if (edge.unattended) unattended.targets.push(target)
        progress ||= edge.progress
      }
    }
    if (!progress && !mayRest(space.worldOf(state))) return failure('no-dead-end', index, [])
  }
  unattended.starts.push(unattended.targets.length)

  const cycle = findCycle(unattended.starts, unattended.targets)
  if (!cycle) return { states: states.size, transitions, exhaustive: true }
  const [entry = 0] = cycle
  const loop = inputsAlong([...cycle, entry], (edge) => edge.unattended)
  return failure('no-endless-loop', entry, loop)
}
