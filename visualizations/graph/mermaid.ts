// Statecharts and task graphs as Mermaid text. The SVG pictures are drawn from the same text.
import { statesIn, transitionsIn, triggerOf, type OutlineState } from '../../machines/outline.ts'

const looks = {
  busy: {
    fill: '#dbeafe',
    states: [
      'working',
      'checking',
      'reviewing',
      'merging',
      'verifying',
      'reading',
      'nudged',
      'nudgedTwice',
      'nudgedThrice',
    ],
  },
  good: { fill: '#dcfce7', states: ['accepted', 'completed'] },
  stuck: { fill: '#fee2e2', states: ['blocked', 'outOfBudget', 'raised', 'abandoned'] },
  ended: { fill: '#e5e7eb', states: ['cancelled', 'replaced', 'retired', 'stopped', 'halted'] },
}

function colouring(nodes: { id: string; state: string | undefined }[]): string[] {
  return Object.entries(looks).flatMap(([look, { fill, states }]) => {
    const ids = nodes.filter(({ state }) => states.includes(state ?? '')).map(({ id }) => id)
    return ids.length > 0
      ? [`classDef ${look} fill:${fill},color:#1f2937`, `class ${ids.join()} ${look}`]
      : []
  })
}

const indent = (lines: string[]) => lines.map((line) => `  ${line}`)
const diagram = (type: string, lines: string[]) => [type, ...indent(lines), ''].join('\n')

/** Transitions are tried in order, so an unguarded one after a guarded one is its fallback. */
const labelled = (chart: OutlineState) =>
  transitionsIn(chart).map((transition, index, all) => {
    const { source, event, guard, target, actions } = transition
    const isFallback = guard === null && all[index - 1]?.source === source && all[index - 1]?.event === event
    const trigger = triggerOf({ ...transition, guard: isFallback ? 'else' : guard })
    // Without a target, only its actions tell what a transition does.
    return { source, target, label: target === null ? `↻ ${trigger} / ${actions.join(', ')}` : trigger }
  })

export function statechartText(chart: OutlineState): string {
  const transitions = labelled(chart)
  const targetless = (name: string) =>
    transitions.flatMap(({ source, target, label }) => (source === name && target === null ? label : []))
  const declared = (state: OutlineState): string[] => {
    const { name, description, final, states } = state
    if (states.length > 0) {
      const note =
        targetless(name).length > 0 ? [`note left of ${name} : ${targetless(name).join('<br>')}`] : []
      return [`state ${name} {`, ...indent(inside(state)), '}', ...note]
    }
    const lines = [...(description === null ? [] : [description]), ...targetless(name)]
    const text = lines.length > 0 ? [name, ...lines].map((line) => `${name} : ${line}`) : [name]
    return [...text, ...(final ? [`${name} --> [*]`] : [])]
  }
  const inside = ({ initial, states }: OutlineState) => [`[*] --> ${initial}`, ...states.flatMap(declared)]
  const arrows = Map.groupBy(
    transitions.filter(({ target }) => target !== null),
    ({ source, target }) => `${source} --> ${target}`,
  )
  return diagram('stateDiagram-v2', [
    ...inside(chart),
    ...[...arrows].map(([arrow, all]) => `${arrow} : ${all.map(({ label }) => label).join('<br>')}`),
    ...colouring(statesIn(chart).map(({ name }) => ({ id: name, state: name }))),
  ])
}

export interface TaskNode {
  id: string
  needs: string[]
  state?: string
}

/** Mermaid reads `#35;` as that character, and gives it no meaning. */
const plain = (text: string) => text.replace(/[^\p{L}\p{N} .-]/gu, (sign) => `#${sign.codePointAt(0)};`)

/** Arrows lead from a prerequisite to the task that needs it. */
export function taskGraphText(tasks: TaskNode[]): string {
  const nodes = new Map(tasks.map(({ id }, index) => [id, `t${index}`]))
  return diagram('flowchart LR', [
    ...tasks.map(({ id, state }, index) => `t${index}("${plain(id)}${state ? `<br>${state}` : ''}")`),
    ...tasks.flatMap(({ needs }, index) => needs.map((need) => `${nodes.get(need)} --> t${index}`)),
    ...colouring(tasks.map(({ state }, index) => ({ id: `t${index}`, state }))),
  ])
}
