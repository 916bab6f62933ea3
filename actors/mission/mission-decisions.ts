// Decisions about the mission, its team and its budgets. Each returns what to tell whoever made it.
import { budgetSchema, type Budget } from '../../catalog/budget.ts'
import { addition, missionAmendment, type Control } from '../../catalog/control.ts'
import { checkFaults, memberFaults, planFaults, taskFaults } from '../../catalog/plan-check.ts'
import { memberSchema, namedMembers, type Task } from '../../catalog/plan.ts'
import { faultText, refusal, Refusal } from '../../catalog/refusal.ts'
import { bullets, counted, lines, someOf } from '../../catalog/text.ts'
import { toolArguments } from '../../catalog/tool-schema.ts'
import { suggest } from '../../catalog/validate.ts'
import type { Driver } from '../driver.ts'
import type { TaskSpec } from '../facts.ts'
import { amount, budgetOf } from '../meter.ts'
import { newTasks } from '../new-task.ts'
import { priceFaults } from '../usage.ts'
import { isFailure } from '../view/evidence.ts'
import { launch } from './launch.ts'
import { droppedLine, passing, refuseAny, retry, type Ruling } from './ruling.ts'
import { queueFaults, settingOf, specOf } from './specs.ts'

export function pause(ruling: Ruling): string {
  if (ruling.driver.state.missionState !== 'paused') ruling.send({ type: 'pause' })
  return 'Paused. All work so far is kept.'
}

export function stop(ruling: Ruling): string {
  if (ruling.driver.state.missionState !== 'stopped') ruling.send({ type: 'stop' })
  return 'Stopped. All work so far is kept.'
}

export function resume(ruling: Ruling): string | Promise<string> {
  const { state } = ruling.driver
  if (state.missionState === 'draft') return launchDraft(ruling)
  ruling.needActive()
  if (state.missionState === 'paused') ruling.send({ type: 'resume' })
  if (state.mission?.context.cause === 'check_faulted') ruling.send(retry)
  ruling.retryBlocked(passing)
  return state.missionState === 'outOfBudget'
    ? 'The mission is out of budget: raise_budget lets it go on.'
    : 'Resumed.'
}

/** Lays the changes over the draft's plan, or over one of its tasks. */
export function amendDraft(driver: Driver, { task: id, changes, reason }: Control, by: string): string {
  const plan = Object(driver.ledger.draft?.plan) as { tasks?: unknown }
  const tasks = (Array.isArray(plan.tasks) ? plan.tasks : []).map((task) => Object(task) as { id?: unknown })
  if (id !== undefined && !tasks.some((task) => task.id === id))
    throw refusal(
      'unknown_task',
      `There is no task "${id}".`,
      suggest(
        id,
        tasks.map((task) => String(task.id)),
      ),
    )
  const amended =
    id === undefined
      ? { ...plan, ...changes }
      : { ...plan, tasks: tasks.map((task) => (task.id === id ? { ...task, ...changes } : task)) }
  const faults = planFaults(amended)
  driver.record(
    { type: 'decision', action: 'amend', task: null, reason, by },
    { type: 'draft', plan: amended, faults },
  )
  return lines('The draft is amended.', bullets('It cannot launch yet:', faults.map(faultText)))
}

export async function launchDraft(ruling: Ruling): Promise<string> {
  const { driver, services, unrecorded } = ruling
  const { draft } = driver.ledger
  if (!draft || driver.state.missionState !== 'draft') return ruling.refuse()
  await launch(driver, draft.plan, services, ...unrecorded).catch((error: unknown) => {
    if (error instanceof Refusal && error.code !== 'needs_host' && driver.ledger.draft === draft)
      driver.record({ type: 'draft', plan: draft.plan, faults: [...error.faults] })
    throw error
  })
  return `Launched ${driver.id}.`
}

export function retryMission(ruling: Ruling): string {
  if (!ruling.attempt(retry) && ruling.retryBlocked(passing) === 0) ruling.refuse()
  return 'It goes on.'
}

/** With no changes, it doubles the limit that was reached. */
export function raiseBudget(ruling: Ruling): string {
  const { ledger, state } = ruling.driver
  const { subject } = ruling
  ruling.needActive()
  const old = budgetOf(ledger, subject?.index ?? null)
  const reached = (subject ?? ledger).reached ?? 'tokens'
  const given = ruling.changes(budgetSchema)
  const limits = Object.keys(given).length > 0 ? given : { [reached]: 2 * old[reached]! }
  const raised = Object.entries(limits) as [keyof Budget, number][]
  for (const [unit, limit] of raised)
    if (limit <= (old[unit] ?? Infinity))
      throw refusal(
        'not_a_raise',
        old[unit] === undefined
          ? `There is no limit in ${unit}.`
          : `The limit is ${amount(unit, old[unit])} already.`,
        'Give a new total that is larger than the limit.',
      )
  const changes = { budget: { ...old, ...limits } }
  ruling.record(
    subject ? { type: 'amended', task: subject.index, changes } : { type: 'rechartered', changes },
  )
  if (subject) ruling.retryBlocked(['task_budget_exhausted'], [subject])
  else if (state.missionState === 'outOfBudget') ruling.send({ type: 'resume' })
  return `The limit is now ${raised.map(([unit, limit]) => amount(unit, limit)).join(', ')}.`
}

export function admit(ruling: Ruling, tasks: readonly Task[]): TaskSpec[] {
  const { ledger } = ruling.driver
  ruling.needActive()
  refuseAny([...taskFaults(tasks, settingOf(ledger)), ...queueFaults(tasks, ledger.charter.settings)])
  return tasks.map((task) => specOf(task, 'owner', ledger.charter.settings))
}

export function add(ruling: Ruling): string {
  const { ledger } = ruling.driver
  const { changes } = ruling.control
  const specs = admit(
    ruling,
    toolArguments(addition, 'tasks' in changes ? changes : { tasks: [changes] }).tasks,
  )
  ruling.send(
    { type: 'add', tasks: newTasks(specs, ledger, ledger.members) },
    { type: 'tasks', tasks: specs },
  )
  return `Added ${counted(specs.length, 'task')}.`
}

export async function addMember(ruling: Ruling): Promise<string> {
  const { ledger } = ruling.driver
  ruling.needActive()
  const given = ruling.changes(memberSchema)
  const { policies, budget, settings } = ledger.charter
  const { specialist = '' } = given
  const policy = Object.hasOwn(policies, specialist) ? policies[specialist] : undefined
  if (!policy)
    throw refusal(
      'unknown_specialist',
      `This mission has no specialist "${specialist}".`,
      suggest(specialist, Object.keys(policies).filter(Boolean)),
    )
  const agents = settings.remote ? undefined : ruling.services.host?.agents // Workers have their own keys.
  const routeFaults = (await agents?.checkRoutes(policy.routes)) ?? []
  const names = settingOf(ledger).members
  const member = { ...namedMembers([given], names)[0]!, policy }
  refuseAny([
    ...memberFaults([...names, member.name]),
    ...routeFaults,
    ...priceFaults([budget], policy.routes, settings.prices),
  ])
  ruling.send({ type: 'hire' }, { type: 'members', members: [member] })
  ruling.retryBlocked(['review_path_missing'])
  return `${member.name} has joined.`
}

export function amendMission(ruling: Ruling): string {
  const { ledger, state } = ruling.driver
  ruling.needActive()
  const { checkMinutes, ...given } = ruling.someChanges(missionAmendment)
  const { settings } = ledger.charter
  const changes = { ...given, ...(checkMinutes && { settings: { ...settings, checkMinutes } }) }
  refuseAny(checkFaults(changes.checks ?? [], 'The mission'))
  const unchecked = ledger.tasks
    .filter((task) => task.successor === null && ruling.stateOf(task) !== 'cancelled')
    .flatMap(({ spec }) => (spec.kind === 'code' && spec.checks.length === 0 ? [spec.id] : []))
  if (changes.checks?.length === 0 && unchecked.length > 0)
    throw refusal('check_required', `${someOf(unchecked)} would have no check.`, 'Keep at least one.')
  ruling.record({ type: 'rechartered', changes })
  if (state.mission?.context.cause !== 'criteria_uncovered') ruling.attempt(retry)
  ruling.retryBlocked(['check_faulted'])
  // What a check turned down may pass now.
  for (const { index, rounds } of ledger.tasks)
    if (state.task(index).context.cause === 'rework_exhausted' && rounds.at(-1)?.checks.some(isFailure))
      ruling.attempt({ type: 'decide', task: index, decisions: [{ type: 'amend' }, retry] })
  return lines('The mission is amended.', droppedLine(ledger.dropped))
}
