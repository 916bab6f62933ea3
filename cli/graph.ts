import { refusal } from '../support/refusal.ts'
import type { Kind } from '../machines/messages.ts'
import { stateOf } from '../machines/snapshot.ts'
import { statechart, taskGraph, type GraphFormat } from '../visualizations/graph/export.ts'
import type { TaskNode } from '../visualizations/graph/mermaid.ts'
import { withState } from './lookup.ts'
import type { GlobalOptions } from './output.ts'

type GraphOptions = GlobalOptions & { format?: GraphFormat; plan?: string }

async function tasksOf(id: string | undefined, options: GraphOptions): Promise<TaskNode[]> {
  if (options.plan === undefined)
    return withState(id, options, (state) =>
      state.ledger.tasks.map(({ index, spec }) => ({
        id: spec.id,
        needs: spec.needs.map((need) => state.ledger.successorOf(state.ledger.tasksById.get(need)!).spec.id),
        state: stateOf(state.task(index)),
      })),
    )
  const { readCheckedPlan } = await import('./plan-file.ts')
  return (await readCheckedPlan(options.plan, options)).tasks.map(({ id: task, needs }) => ({
    id: task,
    needs,
  }))
}

export async function graphCommand(
  named: Kind | 'tasks' | undefined,
  id: string | undefined,
  options: GraphOptions,
) {
  const { plan, json, format = json ? 'json' : 'mermaid' } = options
  const subject = named ?? (plan === undefined ? 'mission' : 'tasks')
  if (subject !== 'tasks') {
    if ((id ?? plan) === undefined) return void process.stdout.write(await statechart(subject, format))
    throw refusal(
      'usage',
      `The ${subject} statechart is the same for every mission.`,
      'Use "muster graph tasks".',
    )
  }
  if (format === 'stately')
    throw refusal('usage', 'A task graph is not a statechart.', 'Use --format mermaid, svg or json.')
  process.stdout.write(await taskGraph(await tasksOf(id, options), format))
}
