// Turns a plan's tasks and budgets into stored specs, and looks up a mission's tasks and members by name.
import type { Budget } from '../../schemas/budget.ts'
import type { Task } from '../../schemas/plan.ts'
import { refusal, type Fault } from '../../support/refusal.ts'
import type { Settings } from '../../schemas/settings.ts'
import { someOf } from '../../support/text.ts'
import { suggest } from '../../schemas/validate.ts'
import type { TaskSpec } from '../runtime/facts.ts'
import { isExclusion } from '../../verification/file-kinds.ts'
import type { Ledger } from '../runtime/ledger.ts'
import type { TaskRecord } from '../runtime/records.ts'

/**
 * A hard task averages 150 steps and 20 million tokens, and its tokens grow with the square of its steps. These
 * leave room for several times that, since a member that goes in circles is stopped long before them.
 */
const defaults = {
  tokens: { task: 400_000_000, mission: 400_000_000, perTask: 100_000_000 },
  steps: { task: 1000, mission: 1000, perTask: 500 },
  minutes: { task: 720, mission: 720, perTask: 120 },
}

type Unit = keyof typeof defaults

const byUnit = (limit: (unit: Unit) => number): Budget =>
  Object.fromEntries((Object.keys(defaults) as Unit[]).map((unit) => [unit, limit(unit)]))

// A default grows to fit the limits that were set for the tasks, so that each of those can be used in full.
export const missionBudget = (given: Budget, settings: Settings, tasks: readonly Task[]): Budget => ({
  ...byUnit((unit) => {
    const { mission, perTask } = defaults[unit]
    const shares = tasks.map(({ budget }) =>
      Math.max(perTask, budget[unit] ?? settings.taskBudget[unit] ?? 0),
    )
    return shares.reduce((sum, share) => sum + share, mission)
  }),
  ...settings.budget,
  ...given,
})

/** A task's default budget is raised to any limit that was set for the whole `mission`. */
export const specOf = (
  task: Task,
  origin: TaskSpec['origin'],
  settings: Settings,
  mission: Budget = {},
): TaskSpec => ({
  ...task,
  origin,
  budget: {
    ...byUnit((unit) => Math.max(defaults[unit].task, mission[unit] ?? 0)),
    ...settings.taskBudget,
    ...task.budget,
  },
})

/** Whether the owner wrote the task's scope, as opposed to a member or Muster itself. */
export const isOwners = ({ origin }: TaskSpec): boolean => origin !== 'member' && origin !== 'repair'

/** What the owner allowed any task to change. What one task's scope excludes stays excluded. */
export function missionScope({ tasks }: Ledger): string[] {
  const specs = tasks.map(({ spec }) => spec).filter((spec) => isOwners(spec) && spec.origin !== 'follow-up')
  if (specs.some(({ scope }) => scope.length === 0)) return []
  const patterns = specs.flatMap(({ scope, outputs }) => [
    ...(scope.every(isExclusion) ? ['**'] : []),
    ...scope,
    ...outputs,
  ])
  return [...new Set(patterns)]
}

export function freshId({ tasksById }: Ledger, stem: string, from = 1): string {
  while (tasksById.has(`${stem.slice(0, 58)}-${from}`)) from++
  return `${stem.slice(0, 58)}-${from}`
}

export function taskNamed({ tasksById }: Ledger, id: string): TaskRecord {
  const task = tasksById.get(id)
  if (task) return task
  throw refusal('unknown_task', `There is no task "${id}".`, suggest(id, tasksById.keys()))
}

/** The tasks that answer for those which this one needs. */
export const prerequisitesOf = (ledger: Ledger, { spec }: TaskRecord): TaskRecord[] => [
  ...new Set(spec.needs.map((id) => ledger.successorOf(ledger.tasksById.get(id)!))),
]

export function memberNamed({ members }: Ledger, name: string): number {
  const index = members.findIndex((member) => member.name.toLowerCase() === name.toLowerCase())
  if (index >= 0) return index
  const names = members.map((member) => member.name)
  throw refusal('unknown_member', `There is no member "${name}".`, suggest(name, names))
}

export const existingMissionOf = ({ missionSpec: { criteria, checks }, members, tasksById }: Ledger) => ({
  criteria,
  checks,
  members: members.map(({ name }) => name),
  tasks: tasksById,
})

/** A task that names a queue needs a particular kind of machine, so it must not silently run on this one. */
export const queueFaults = (tasks: readonly Task[], { remote }: Settings): Fault[] => {
  const queued = remote ? [] : tasks.flatMap(({ id, queue }) => (queue === undefined ? [] : `"${id}"`))
  if (queued.length === 0) return []
  return [
    {
      code: 'remote_required',
      what: `The mission has no remote workers, so it cannot hold the queue of ${someOf(queued)}.`,
      next: 'Leave queue out, or launch with remote in the config.',
    },
  ]
}
