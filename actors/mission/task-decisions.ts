// Decisions about one task. Each returns what to tell whoever made it.
import { reassignment, replacement, reworkRaise, taskAmendment } from '../../catalog/control.ts'
import { cycleFault, taskFaults } from '../../catalog/plan-check.ts'
import { refusal } from '../../catalog/refusal.ts'
import { cyclesOf } from '../../catalog/task-graph.ts'
import { lines } from '../../catalog/text.ts'
import type { Decision } from '../../machines/messages.ts'
import type { Fact } from '../facts.ts'
import { newTasks } from '../new-task.ts'
import { admit } from './mission-decisions.ts'
import { droppedLine, passing, refuseAny, retry, type Ruling } from './ruling.ts'
import { freshId, memberNamed, queueFaults, settingOf, taskNamed } from './specs.ts'

export function retryTask(ruling: Ruling): string {
  ruling.decide([retry], ...ruling.note())
  return 'It goes on.'
}

export function answer(ruling: Ruling): string {
  const { task, control } = ruling
  if (!control.reason)
    throw refusal('missing_field', 'The answer is missing.', 'Put it in reason (from a terminal, --reason).')
  const { cause, submission } = ruling.driver.state.task(task.index).context
  if (cause !== 'question') ruling.refuse()
  const text = lines(task.trouble, `The owner answers: ${control.reason}`)
  // The answer may be that the objection was wrong, so the author may hand in the same work again.
  ruling.decide(submission === null ? [{ type: 'amend' }, retry] : [retry], {
    type: 'note',
    task: task.index,
    text,
  })
  return 'The answer is recorded for the member.'
}

export function uphold(ruling: Ruling): string {
  const text = `The owner upholds the challenge, so your submission came back. ${ruling.control.reason}`
  ruling.decide([{ type: 'uphold' }], { type: 'note', task: ruling.task.index, text: text.trim() })
  return 'The submission is turned down.'
}

export function cancel(ruling: Ruling): string {
  ruling.decide([{ type: 'cancel' }])
  return `The task "${ruling.task.spec.id}" is cancelled.`
}

export function raiseRework(ruling: Ruling): string {
  const { index, spec } = ruling.task
  const { maxRework = spec.maxRework + 1 } = ruling.changes(reworkRaise)
  if (maxRework <= spec.maxRework)
    throw refusal('not_a_raise', `maxRework is ${spec.maxRework} already.`, 'Give a larger number.')
  const amended: Fact = { type: 'amended', task: index, changes: { maxRework } }
  ruling.decide([{ type: 'allow', allowance: maxRework }], amended, ...ruling.note())
  ruling.retryBlocked(['rework_exhausted'], [ruling.task])
  return `maxRework is now ${maxRework}.`
}

export function replace(ruling: Ruling): string {
  const { ledger } = ruling.driver
  const old = ruling.task
  const { origin: _, replaces: __, ...fields } = old.spec
  const { id: given = fields.id, ...changes } = ruling.changes(replacement)
  const id = given === fields.id ? freshId(ledger, given.replace(/-\d+$/, ''), 2) : given
  const both = (key: 'covers' | 'acceptance' | 'review') => [
    ...new Set([...fields[key], ...(changes[key] ?? [])]),
  ]
  const inherited = { covers: both('covers'), acceptance: both('acceptance'), review: both('review') }
  // A prerequisite that was cancelled would only block it again.
  const needs = fields.needs.filter(
    (need) => ruling.stateOf(ledger.heirOf(taskNamed(ledger, need))) !== 'cancelled',
  )
  const [admitted] = admit(ruling, [{ ...fields, needs, ...changes, ...inherited, id }])
  const spec = { ...admitted!, replaces: fields.id }

  const indexes = (ids: readonly string[]) => ids.map((need) => taskNamed(ledger, need).index)
  const edges = ledger.tasks.map((task) =>
    task.successor === null ? indexes(task.spec.needs) : [task.successor],
  )
  const cycles = cyclesOf(edges.with(old.index, indexes(spec.needs)))
  refuseAny(cycles.map((cycle) => cycleFault(cycle.map((task) => ledger.task(task).spec.id))))

  const [by] = newTasks([spec], ledger, ledger.members)
  ruling.send(
    { type: 'replace', task: old.index, by: by! },
    { type: 'tasks', tasks: [spec] },
    ...ruling.note(ledger.tasks.length),
  )
  return lines(`"${id}" replaces "${fields.id}".`, droppedLine(taskNamed(ledger, id).dropped))
}

export function amendTask(ruling: Ruling): string {
  const { task, control } = ruling
  const { ledger } = ruling.driver
  ruling.needActive()
  const changes = ruling.someChanges(taskAmendment)
  const alone = [{ ...task.spec, ...changes, needs: [] }]
  refuseAny([
    ...taskFaults(alone, { ...settingOf(ledger), tasks: new Map() }),
    ...queueFaults(alone, ledger.charter.settings),
  ])
  // A scope that the owner wrote has the owner's authority, also on a task that a member proposed.
  const adopted = task.spec.origin === 'member' && changes.scope ? ({ origin: 'owner' } as const) : {}
  const amended: Fact = { type: 'amended', task: task.index, changes: { ...changes, ...adopted } }
  if (task.merged && Object.keys(changes).join() === 'checks') {
    // Accepted work never reopens, but its checks still run on the result.
    ruling.record(amended)
    ruling.attempt(retry)
  } else {
    const working = [...ledger.jobs.values()].filter((job) => job.task === task.index && job.kind === 'work')
    const text = `Your task has changed: ${JSON.stringify(changes)} ${control.reason}`
    const mail = working.map(({ id, member }): Fact => ({
      type: 'mail',
      from: 'the owner',
      to: member!,
      job: id,
      text,
    }))
    ruling.decide([{ type: 'amend' }], amended, ...mail, ...ruling.note())
    ruling.retryBlocked([...passing, 'rework_exhausted', 'conflicts_exhausted', 'question'], [task])
  }
  return lines(`The task "${task.spec.id}" is amended.`, droppedLine(task.dropped))
}

export function reassign(ruling: Ruling): string {
  const { ledger, state } = ruling.driver
  const given = ruling.someChanges(reassignment)
  const [author, reviewer] = [given.author, given.reviewer].map((name) =>
    name === undefined ? name : memberNamed(ledger, name),
  )
  if (reviewer !== undefined && [author, ...state.task(ruling.task.index).context.authors].includes(reviewer))
    throw refusal(
      'review_path_missing',
      `${given.reviewer} cannot review their own work.`,
      'Name another member, or add one.',
    )
  const decisions: Decision[] = []
  if (author !== undefined) decisions.push({ type: 'assignAuthor', member: author })
  if (reviewer !== undefined) decisions.push({ type: 'assignReviewer', member: reviewer })
  ruling.decide(decisions, ...ruling.note())
  ruling.retryBlocked([...passing, 'question'], [ruling.task])
  return 'Reassigned. The work so far is kept.'
}
