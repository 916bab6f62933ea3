import { limits } from '../../schemas/limits.ts'
import { refusal } from '../../support/refusal.ts'
import type { Kind } from '../../machines/messages.ts'
import { outline, type OutlineState } from '../../machines/outline.ts'
import { machines } from '../../machines/step.ts'
import { jsonOf, statelySourceOf } from './config.ts'
import { statechartText, taskGraphText, type TaskNode } from './mermaid.ts'

/** The layout engine is large, so it loads only for a picture. */
const draw = async (id: string, text: string) => (await import('./svg.ts')).draw(id, text)

const exporters = {
  stately: statelySourceOf,
  json: jsonOf,
  mermaid: statechartText,
  svg: (chart: OutlineState) => draw(`muster-${chart.name}`, statechartText(chart)),
}
export type GraphFormat = keyof typeof exporters

export const statechart = async (kind: Kind, format: GraphFormat): Promise<string> =>
  exporters[format](outline(machines[kind]))

/** The panel's chart leaves out these events: failures, and the owner's interventions. */
const sideEvents = 'fault interrupt raise lost handoff reassign amend uphold'.split(' ')

const brief = (state: OutlineState): OutlineState => ({
  ...state,
  description: null,
  transitions: state.transitions.filter(
    ({ event, target }) => target !== null && state.name !== 'blocked' && !sideEvents.includes(event ?? ''),
  ),
  states: state.states.filter(({ name }) => name !== 'resuming').map(brief),
})

/** Draws every state of a task, but only the transitions that lead forward, to rework or to an end. */
export const briefTaskChart = (): Promise<string> =>
  draw('muster-task-brief', statechartText(brief(outline(machines.task))))

export async function taskGraph(tasks: TaskNode[], format: Exclude<GraphFormat, 'stately'>): Promise<string> {
  if (format === 'json') return `${JSON.stringify({ tasks }, null, 2)}\n`
  if (format === 'mermaid') return taskGraphText(tasks)
  const parts = tasks.reduce((sum, { needs }) => sum + 1 + needs.length, 0)
  if (parts <= limits.drawnParts) return draw('muster-tasks', taskGraphText(tasks))
  throw refusal(
    'graph_too_large',
    `The graph has ${parts} tasks and arrows, and a picture may have ${limits.drawnParts}.`,
    'Use --format mermaid or json.',
  )
}
