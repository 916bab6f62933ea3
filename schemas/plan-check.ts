// What a plan must satisfy beyond its shape. Pure, so the draft editor runs the very same code.
import type * as z from 'zod'
import { criterionId } from './criteria.ts'
import { withoutNulls } from './fields.ts'
import { limits } from './limits.ts'
import { namedMembers, planSchema, taskSchema, type ParsedPlan, type Task } from './plan.ts'
import { Refusal, type Fault } from '../support/refusal.ts'
import { isReport } from './report-files.ts'
import { cannotFail } from '../support/shell-line.ts'
import { cyclesOf } from './task-graph.ts'
import { firstLine, someOf } from '../support/text.ts'
import { faultsOf, shortlist, suggest } from './validate.ts'

export interface ExistingMission {
  criteria: readonly string[]
  checks: readonly string[]
  members: readonly string[]
  tasks: ReadonlyMap<string, unknown>
}

export function* checkFaults(checks: readonly string[], owner: string): Iterable<Fault> {
  for (const command of checks.filter(cannotFail))
    yield {
      code: 'noop_check',
      what: `${owner} has the check "${firstLine(command)}", which cannot fail.`,
      next: 'Use a command that fails when the work is wrong, such as its tests, with no pipe, ";" or "||" after it that hides its exit code.',
    }
}

function* ownFaults(task: Task, mission: ExistingMission): Iterable<Fault> {
  const subject = `Task "${task.id}"`
  const criteria = mission.criteria.map((_, index) => criterionId(index))
  yield* checkFaults(task.checks, subject)
  const isUnchecked = task.checks.length + mission.checks.length === 0
  if (task.kind === 'code' && isUnchecked)
    yield {
      code: 'check_required',
      what: `${subject} changes code, and neither it nor the mission has a check.`,
      next: 'Add a command to its checks, or set kind: research if it only writes a report.',
    }
  // An output with no extension may be a folder, whose files are judged when they are submitted.
  const code = task.outputs.filter((path) => /\.\w+$/.test(path) && !isReport(path))
  if (task.kind === 'research' && isUnchecked && code.length > 0)
    yield {
      code: 'check_required',
      what: `${subject} has no check, and these outputs are code or configuration: ${someOf(code)}.`,
      next: 'Add a command to its checks, or ask for a document instead.',
    }
  for (const id of task.covers.filter((cited) => !criteria.includes(cited)))
    yield {
      code: 'unknown_criterion',
      what: `${subject} covers "${firstLine(id)}", which is not a criterion's id.`,
      next: criteria.length > 0 ? `Use ${someOf(criteria)}.` : 'List the criteria, or remove covers.',
    }
  for (const member of [task.prefer, task.author, task.reviewer])
    if (member !== undefined && !mission.members.includes(member))
      yield {
        code: 'unknown_member',
        what: `${subject} names "${member}", who is not a member.`,
        next: suggest(member, mission.members),
      }
  if (task.author !== undefined && task.author === task.reviewer)
    yield {
      code: 'review_path_missing',
      what: `${subject} has ${task.author} as both author and reviewer.`,
      next: 'Name another reviewer, or none.',
    }
}

export function* taskFaults(tasks: readonly Task[], mission: ExistingMission): Iterable<Fault> {
  const indexes = new Map<string, number>()
  if (tasks.length + mission.tasks.size > limits.tasks)
    yield {
      code: 'too_many_tasks',
      what: `A mission may have ${limits.tasks} tasks.`,
      next: 'Put the rest in another mission.',
    }
  for (const [index, task] of tasks.entries()) {
    if (indexes.has(task.id) || mission.tasks.has(task.id))
      yield { code: 'duplicate_id', what: `Two tasks have the id "${task.id}".`, next: 'Rename one.' }
    else indexes.set(task.id, index)
    yield* ownFaults(task, mission)
  }
  let hints = 50 // A hint searches every id, so their number is limited.
  for (const { id, needs } of tasks)
    for (const need of needs.filter((each) => !indexes.has(each) && !mission.tasks.has(each)))
      yield {
        code: 'unknown_need',
        what: `Task "${id}" needs "${firstLine(need)}", which is not a task.`,
        next: hints-- > 0 ? suggest(need, [...mission.tasks.keys(), ...indexes.keys()]) : 'Correct it.',
      }
  for (const cycle of cyclesOf(tasks.map(({ needs }) => needs.flatMap((need) => indexes.get(need) ?? []))))
    yield cycleFault(cycle.map((index) => tasks[index]!.id))
}

export const cycleFault = (ids: readonly string[]): Fault => ({
  code: 'cyclic_needs',
  what: `These tasks need each other in a cycle: ${someOf(ids)}.`,
  next: 'Remove one of those needs.',
})

export function* memberFaults(names: readonly string[]): Iterable<Fault> {
  // A message's receiver is matched in any case, and "owner" and "primary" both reach the owner.
  const taken = ['owner', 'primary', ...names.map((name) => name.toLowerCase())]
  for (const name of new Set(names.filter((each, index) => taken.indexOf(each.toLowerCase()) < index + 2)))
    yield { code: 'duplicate_member', what: `The name "${name}" is taken.`, next: 'Rename that member.' }
  if (names.length < 2)
    yield {
      code: 'review_path_missing',
      what: 'A team of one has nobody to review its work.',
      next: 'Give it at least 2 members.',
    }
  if (names.length > limits.members)
    yield {
      code: 'too_many_members',
      what: `A team may have ${limits.members} members.`,
      next: 'Reassign the work instead.',
    }
}

function* semanticFaults(plan: ParsedPlan, projectChecks: readonly string[]): Iterable<Fault> {
  const { criteria, checks, members, tasks } = plan
  const names = namedMembers(members).map(({ name }) => name)
  yield* memberFaults(names)
  yield* checkFaults(checks, 'The mission')
  yield* taskFaults(tasks, {
    criteria,
    checks: [...projectChecks, ...checks],
    members: names,
    tasks: new Map(),
  })
  const covered = new Set(tasks.flatMap(({ covers }) => covers))
  for (const [index, criterion] of criteria.entries())
    if (!covered.has(criterionId(index)))
      yield {
        code: 'criterion_uncovered',
        what: `No task covers ${criterionId(index)} ("${firstLine(criterion)}").`,
        next: `Add ${criterionId(index)} to the covers of a task.`,
      }
}

/** The fields that are valid, and defaults for the rest, so that one fault does not hide the others. */
function salvage<Schema extends z.ZodObject>(schema: Schema, value: unknown): z.output<Schema> {
  const fields = Object.entries<z.ZodType>(schema.shape).map(([key, field]) => [
    key,
    field.safeParse(Reflect.get(Object(value), key)).data ?? field.safeParse(undefined).data,
  ])
  return Object.fromEntries(fields) as z.output<Schema>
}

function review(value: unknown, projectChecks: readonly string[]): { plan: ParsedPlan; faults: Fault[] } {
  const given = withoutNulls(value)
  const plan = planSchema.safeParse(given).data
  if (plan) return { plan, faults: shortlist([...semanticFaults(plan, projectChecks)]) }
  const { tasks, ...rest } = Object(given) as { tasks?: unknown }
  const listed: unknown[] = Array.isArray(tasks) && tasks.length <= limits.tasks ? tasks : []
  const partial = {
    ...salvage(planSchema, rest),
    tasks: listed.map((task, index) => withId(salvage(taskSchema, task), index)),
  }
  const more = listed.length > 0 ? semanticFaults(partial, projectChecks) : []
  return { plan: partial, faults: shortlist([...faultsOf(planSchema, given), ...more]) }
}

const withId = (task: Task, index: number): Task => ({ ...task, id: task.id || `tasks[${index}]` })

/** `projectChecks` are those of the repository's muster.yaml, which the mission will have too. */
export const planFaults = (value: unknown, projectChecks: readonly string[] = []): Fault[] =>
  review(value, projectChecks).faults

/** The plan with its defaults, or one refusal with every fault. */
export function parsePlan(value: unknown, projectChecks: readonly string[] = []): ParsedPlan {
  const { plan, faults } = review(value, projectChecks)
  if (faults.length > 0) throw new Refusal(faults)
  return plan
}
