// A mission of one task that the user gives in their own words, with no planner.
import { projectFileName, type ProjectFile } from '../../schemas/project-file.ts'
import { refusal } from '../../support/refusal.ts'

/** Nobody chooses checks for such a task, so the project must have its own. */
export function directPlan(task: string, { checks }: ProjectFile): Record<string, unknown> {
  if (task.trim() === '')
    throw refusal('usage', 'There is no task.', 'Say after --direct what should change.')
  if (checks.length === 0)
    throw refusal(
      'check_required',
      `A task with no planner needs checks, and this project has no ${projectFileName} that lists any.`,
      `Write one with "muster init" or add checks to it, or leave out --direct so that a planner finds them.`,
    )
  return { goal: task, tasks: [{ id: 'change', objective: task }] }
}
