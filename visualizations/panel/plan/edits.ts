// Edits that change several fields, because tasks refer to criteria by position and to each other by id.
import { criterionId } from '../../../schemas/criteria.ts'
import { fieldsIn, listIn, type Fields } from '../values.ts'

export const tasksIn = (plan: Fields): Fields[] => listIn(plan.tasks).map(fieldsIn)

/** A reference that maps to null is dropped. */
const rewritten = (tasks: Fields[], key: string, names: Map<unknown, unknown>): Fields[] =>
  tasks.map((task) =>
    listIn(task[key]).some((name) => names.has(name))
      ? {
          ...task,
          [key]: listIn(task[key]).flatMap((name) => (names.has(name) ? (names.get(name) ?? []) : name)),
        }
      : task,
  )

export function withoutCriterion(plan: Fields, place: number): Fields {
  const criteria = listIn(plan.criteria)
  const ids = criteria.map(
    (_, old) => [criterionId(old), old === place ? null : criterionId(old - Number(old > place))] as const,
  )
  return {
    ...plan,
    criteria: criteria.toSpliced(place, 1),
    tasks: rewritten(tasksIn(plan), 'covers', new Map(ids)),
  }
}

/** Null removes the task. Its dependents follow a new id, unless another task has the old or the new one. */
export function withTask(plan: Fields, place: number, task: Fields | null): Fields {
  const tasks = tasksIn(plan)
  const { id } = tasks[place]!
  const others = tasks.toSpliced(place, 1)
  const edited = task ? tasks.with(place, task) : others
  const ambiguous = others.some((other) => other.id === id || (task && other.id === task.id))
  return { ...plan, tasks: ambiguous ? edited : rewritten(edited, 'needs', new Map([[id, task && task.id]])) }
}

export function withNewTask(plan: Fields): Fields {
  const tasks = tasksIn(plan)
  const ids = new Set(tasks.map(({ id }) => id))
  let number = tasks.length + 1
  while (ids.has(`task-${number}`)) number += 1
  return { ...plan, tasks: [...tasks, { id: `task-${number}` }] }
}
