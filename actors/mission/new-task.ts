import { criterionIndex } from '../../schemas/criteria.ts'
import type { NewTask } from '../../machines/messages.ts'
import type { TaskSpec } from '../runtime/facts.ts'
import type { Ledger } from '../runtime/ledger.ts'

/** Valid specs as the machines know them: by number. `members` are the team's names. */
export function newTasks(
  specs: readonly TaskSpec[],
  { tasks, tasksById }: Ledger,
  members: readonly { name: string }[],
  reviewed = true,
): NewTask[] {
  const added = new Map(specs.map(({ id }, place) => [id, tasks.length + place]))
  const seat = (name: string | undefined) =>
    name === undefined ? null : members.findIndex((member) => member.name === name)
  return specs.map(({ needs, covers, maxRework, author, reviewer }) => ({
    needs: [...new Set(needs)].map((id) => added.get(id) ?? tasksById.get(id)!.index),
    covers: [...new Set(covers)].map(criterionIndex),
    allowance: maxRework,
    reviewed,
    pins: { author: seat(author), reviewer: seat(reviewer) },
  }))
}
