// A draft for a person to read before they launch it.
import { criterionId } from '../../schemas/criteria.ts'
import { bullets, clip, figure, inTicks, lines, paragraphs, someOf } from '../../support/text.ts'
import type { PlanPreview } from '../runtime/facts.ts'

const listedTasks = 100

const budgetLine = ({ tokens, steps, minutes, usd }: PlanPreview['budget']): string =>
  [
    tokens && `${figure(tokens)} tokens`,
    steps && `${figure(steps)} requests`,
    minutes && `${figure(minutes)} minutes`,
    usd && `$${usd}`,
  ]
    .filter(Boolean)
    .join(', ')

export function planText({ criteria, checks, setup, tasks, members, budget }: PlanPreview): string {
  const listed = tasks
    .slice(0, listedTasks)
    .map((task) =>
      lines(
        `${task.id}${task.needs.length > 0 ? `, after ${someOf(task.needs)}` : ''}: ${clip(task.objective, 4000)}`,
        task.acceptance.length > 0 && `Must satisfy: ${task.acceptance.join('; ')}`,
        task.scope.length > 0 && `May change: ${someOf(task.scope)}`,
        task.checks.length > 0 && `Checks: ${someOf(inTicks(task.checks))}`,
      ),
    )
  const team = [...Map.groupBy(members, ({ model }) => model)].map(
    ([model, all]) =>
      `${someOf(all.map(({ name, role }) => (role ? `${name} (${role})` : name)))} on ${model ?? 'your default model'}`,
  )
  return paragraphs(
    bullets(
      'Done means:',
      criteria.map((text, index) => `${criterionId(index)}: ${text}`),
    ),
    bullets('Tasks, which start as soon as those before them are accepted:', [
      ...listed,
      ...(tasks.length > listedTasks ? [`and ${tasks.length - listedTasks} more`] : []),
    ]),
    bullets('Checks on every task and on the result:', inTicks(checks)),
    lines(
      setup && `Setup: \`${setup}\``,
      `Team: ${team.join('; ')}`,
      `It stops to ask at: ${budgetLine(budget)}`,
    ),
  )
}
