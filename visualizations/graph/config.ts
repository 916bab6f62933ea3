// A statechart as a config without code: guards and actions appear by name.
import { statesIn, type OutlineState, type OutlineTransition } from '../../machines/outline.ts'

const named = (names: string[]) => (names.length > 0 ? names.map((type) => ({ type })) : undefined)

/** Follows Stately's schema, which has no shorthand. */
export function configOf(chart: OutlineState): object {
  const ids = new Map(statesIn(chart).map(({ name, id }) => [name, id]))
  const transition = ({ guard, target, actions, reenter }: OutlineTransition) => ({
    guard: guard === null ? undefined : { type: guard },
    target: target === null ? undefined : [`#${ids.get(target)}`],
    actions: named(actions),
    reenter: reenter || undefined,
  })
  const unlessEmpty = <Value>(entries: [string, Value][]) =>
    entries.length > 0 ? Object.fromEntries(entries) : undefined
  const config = (state: OutlineState): object => {
    const byEvent = [...Map.groupBy(state.transitions, ({ event }) => event)]
    return {
      description: state.description ?? undefined,
      type: state.final ? 'final' : undefined,
      initial: state.initial ?? undefined,
      entry: named(state.entry),
      exit: named(state.exit),
      always: byEvent.find(([event]) => event === null)?.[1].map(transition),
      on: unlessEmpty(
        byEvent.flatMap(([event, all]) => (event === null ? [] : [[event, all.map(transition)]])),
      ),
      states: unlessEmpty(state.states.map((child) => [child.name, config(child)])),
    }
  }
  return { id: chart.id, ...config(chart) }
}

export const jsonOf = (chart: OutlineState): string => `${JSON.stringify(configOf(chart), null, 2)}\n`

/** For "Import code" in Stately Studio. */
export const statelySourceOf = (chart: OutlineState): string =>
  `import { createMachine } from 'xstate'\n\nexport const machine = createMachine(${jsonOf(chart).trimEnd()})\n`
