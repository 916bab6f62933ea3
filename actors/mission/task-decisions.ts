// Decisions about one task. Each returns what to tell whoever made it.
import { reassignment, replacement, reworkRaise, taskAmendment } from '../../schemas/control.ts'
import { cycleFault, taskFaults } from '../../schemas/plan-check.ts'
import { refusal } from '../../support/refusal.ts'
import { cyclesOf } from '../../schemas/task-graph.ts'
import { lines } from '../../support/text.ts'
import type { Fact, TaskSpec } from '../runtime/facts.ts'
import { newTasks } from './new-task.ts'
import { admit } from './mission-decisions.ts'
import { droppedLine, refuseAny, type DecisionContext } from './decision-context.ts'
import { freshId, isOwners, memberNamed, queueFaults, existingMissionOf, taskNamed } from './specs.ts'

/** A task of a member's or of Muster's gets the owner's authority only once the owner writes its scope. */
const originAfter = (spec: TaskSpec, { scope }: { scope?: unknown }): Pick<TaskSpec, 'origin'> => ({
  origin: scope && !isOwners(spec) ? 'owner' : spec.origin,
})

export function retryTask(context: DecisionContext): string {
  context.decide({ type: 'retry' }, ...context.note())
  return 'It goes on.'
}

export function answer(context: DecisionContext): string {
  const { task, control } = context
  if (!control.reason)
    throw refusal('missing_field', 'The answer is missing.', 'Put it in reason (from a terminal, --reason).')
  const text = lines(task.trouble, `The owner answers: ${control.reason}`)
  context.decide({ type: 'answer' }, { type: 'note', task: task.index, text })
  return 'The answer is recorded for the member.'
}

export function uphold(context: DecisionContext): string {
  const { index: task, trouble } = context.task
  const isFault = context.driver.state.task(task).context.cause === 'check_faulted'
  const why = isFault
    ? `The owner puts this failure down to your work: ${trouble}\n`
    : 'The owner upholds the challenge, so your submission came back. '
  const text = `${why}${context.control.reason}`
  context.decide(
    { type: 'uphold' },
    { type: 'note', task, text: text.trim() },
    { type: 'findings_closed', task },
  )
  return 'The submission is turned down.'
}

export function cancel(context: DecisionContext): string {
  context.decide({ type: 'cancel' })
  return `The task "${context.task.spec.id}" is cancelled.`
}

export function raiseRework(context: DecisionContext): string {
  const { index, spec } = context.task
  const { maxRework = spec.maxRework + 1 } = context.changes(reworkRaise)
  if (maxRework <= spec.maxRework)
    throw refusal('not_a_raise', `maxRework is ${spec.maxRework} already.`, 'Give a larger number.')
  const amended: Fact = { type: 'amended', task: index, changes: { maxRework } }
  context.decide({ type: 'raise_rework', allowance: maxRework }, amended, ...context.note())
  return `maxRework is now ${maxRework}.`
}

export function replace(context: DecisionContext): string {
  const { ledger } = context.driver
  const old = context.task
  const { origin: _, replaces: __, ...fields } = old.spec
  const { id: given = fields.id, ...changes } = context.changes(replacement)
  const id = given === fields.id ? freshId(ledger, given.replace(/-\d+$/, ''), 2) : given
  const both = (key: 'covers' | 'acceptance' | 'review') => [
    ...new Set([...fields[key], ...(changes[key] ?? [])]),
  ]
  const inherited = { covers: both('covers'), acceptance: both('acceptance'), review: both('review') }
  // A prerequisite that was cancelled would only block it again.
  const needs = fields.needs.filter(
    (need) => context.stateOf(ledger.successorOf(taskNamed(ledger, need))) !== 'cancelled',
  )
  const [admitted] = admit(context, [{ ...fields, needs, ...changes, ...inherited, id }])
  const spec = { ...admitted!, ...originAfter(old.spec, changes), replaces: fields.id }

  const indexes = (ids: readonly string[]) => ids.map((need) => taskNamed(ledger, need).index)
  const edges = ledger.tasks.map((task) =>
    task.successor === null ? indexes(task.spec.needs) : [task.successor],
  )
  const cycles = cyclesOf(edges.with(old.index, indexes(spec.needs)))
  refuseAny(cycles.map((cycle) => cycleFault(cycle.map((task) => ledger.task(task).spec.id))))

  const [by] = newTasks([spec], ledger, ledger.members)
  context.send(
    { type: 'replace', task: old.index, by: by! },
    { type: 'tasks', tasks: [spec] },
    ...context.note(ledger.tasks.length),
  )
  return lines(`"${id}" replaces "${fields.id}".`, droppedLine(taskNamed(ledger, id).dropped))
}

export function amendTask(context: DecisionContext): string {
  const { task, control } = context
  const { ledger } = context.driver
  context.needActive()
  const changes = context.someChanges(taskAmendment)
  const alone = [{ ...task.spec, ...changes, needs: [] }]
  refuseAny([
    ...taskFaults(alone, { ...existingMissionOf(ledger), tasks: new Map() }),
    ...queueFaults(alone, ledger.missionSpec.settings),
  ])
  const amended: Fact = {
    type: 'amended',
    task: task.index,
    changes: { ...changes, ...originAfter(task.spec, changes) },
  }
  if (task.merged && Object.keys(changes).join() === 'checks') {
    // Accepted work never reopens, but its checks still run on the result.
    context.record(amended)
    context.attempt({ type: 'amend' })
  } else {
    const working = context.driver.state.live.filter((job) => job.task === task.index && job.kind === 'work')
    const text = `Your task has changed: ${JSON.stringify(changes)} ${control.reason}`
    const mail = working.map(({ id, member }): Fact => ({
      type: 'mail',
      from: 'the owner',
      to: member!,
      job: id,
      text,
    }))
    context.decide({ type: 'amend' }, amended, ...mail, ...context.note())
  }
  return lines(`The task "${task.spec.id}" is amended.`, droppedLine(task.dropped))
}

export function reassign(context: DecisionContext): string {
  const { ledger, state } = context.driver
  const given = context.someChanges(reassignment)
  const [author, reviewer] = [given.author, given.reviewer].map((name) =>
    name === undefined ? name : memberNamed(ledger, name),
  )
  if (
    reviewer !== undefined &&
    [author, ...state.task(context.task.index).context.authors].includes(reviewer)
  )
    throw refusal(
      'review_path_missing',
      `${given.reviewer} cannot review their own work.`,
      'Name another member, or add one.',
    )
  const pins = { ...(author !== undefined && { author }), ...(reviewer !== undefined && { reviewer }) }
  context.decide({ type: 'reassign', ...pins }, ...context.note())
  return 'Reassigned. The work so far is kept.'
}
