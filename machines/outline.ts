// A statechart as plain data, for whatever draws it or measures how much of it was run.
import type { AnyStateMachine, AnyStateNode, AnyTransitionDefinition } from 'xstate'

export interface OutlineTransition {
  source: string
  /** Null for a transition that fires by itself. */
  event: string | null
  guard: string | null
  /** Null when the state stays as it is. */
  target: string | null
  reenter: boolean
  actions: string[]
}

export interface OutlineState {
  /** Unique in its machine. */
  name: string
  id: string
  description: string | null
  final: boolean
  initial: string | null
  entry: string[]
  exit: string[]
  /** In the order in which they are tried. */
  transitions: OutlineTransition[]
  states: OutlineState[]
}

type Named = string | { type: string; params?: unknown }
/** XState's `and`, `or` and `not` give a function of that name which holds its operands. */
export type Guard = Named | { name: 'and' | 'or' | 'not'; guards: Guard[] }

function nameOf(named: Named): string {
  if (typeof named === 'string') return named
  return typeof named.params === 'string' ? `${named.type}(${named.params})` : named.type
}

function guardText(guard: Guard): string {
  if (typeof guard === 'string' || 'type' in guard) return nameOf(guard)
  const operands = guard.guards.map(guardText)
  return guard.name === 'not' ? `not ${operands.join()}` : operands.join(` ${guard.name} `)
}

export const outlineTransition = (transition: AnyTransitionDefinition): OutlineTransition => ({
  source: transition.source.key,
  event: transition.eventType || null,
  guard: transition.guard ? guardText(transition.guard as Guard) : null,
  target: transition.target?.[0]?.key ?? null,
  reenter: transition.reenter,
  actions: (transition.actions as Named[]).map(nameOf),
})

export const definitionsOf = (node: AnyStateNode): AnyTransitionDefinition[] => [
  ...(node.always ?? []),
  ...[...node.transitions.values()].flat(),
]

const outlineState = (node: AnyStateNode): OutlineState => ({
  name: node.key,
  id: node.id,
  description: node.description ?? null,
  final: node.type === 'final',
  initial: node.type === 'compound' ? (node.initial.target[0]?.key ?? null) : null,
  entry: (node.entry as Named[]).map(nameOf),
  exit: (node.exit as Named[]).map(nameOf),
  transitions: definitionsOf(node).map(outlineTransition),
  states: Object.values(node.states).map(outlineState),
})

export const outline = (machine: AnyStateMachine): OutlineState => outlineState(machine.root)

export const statesIn = (state: OutlineState): OutlineState[] => [state, ...state.states.flatMap(statesIn)]

export const transitionsIn = (state: OutlineState): OutlineTransition[] =>
  statesIn(state).flatMap(({ transitions }) => transitions)

export const triggerOf = ({ event, guard }: OutlineTransition): string =>
  [event, guard && `[${guard}]`].filter(Boolean).join(' ')

/** Unique in its machine. */
export const describeTransition = (transition: OutlineTransition): string =>
  `${transition.source}: ${triggerOf(transition)}${transition.target ? ` → ${transition.target}` : ''}`
