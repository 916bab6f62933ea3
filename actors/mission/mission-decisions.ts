// Decisions about the mission, its team and its budgets. Each returns what to tell whoever made it.
import { budgetSchema, type Budget } from '../../schemas/budget.ts'
import { addition, missionAmendment } from '../../schemas/control.ts'
import { checkFaults, memberFaults, taskFaults } from '../../schemas/plan-check.ts'
import { memberSchema, namedMembers, type Task } from '../../schemas/plan.ts'
import { projectFileName } from '../../schemas/project-file.ts'
import { refusal, Refusal } from '../../support/refusal.ts'
import { counted, lines, someOf } from '../../support/text.ts'
import { toolArguments } from '../../schemas/tool-schema.ts'
import { suggest } from '../../schemas/validate.ts'
import type { TaskSpec } from '../runtime/facts.ts'
import { amount, budgetOf } from '../runtime/meter.ts'
import { newTasks } from './new-task.ts'
import { priceFaults } from '../runtime/usage.ts'
import { checkedPlan, launchMission } from './launch.ts'
import { withProjectCommands, type Commands } from './project-commands.ts'
import { droppedLine, refuseAny, type DecisionContext } from './decision-context.ts'
import { queueFaults, existingMissionOf, specOf } from './specs.ts'

export function pause(context: DecisionContext): string {
  if (context.driver.state.missionState !== 'paused') context.send({ type: 'pause' })
  return 'Paused. All work so far is kept.'
}

export function stop(context: DecisionContext): string {
  if (context.driver.state.missionState !== 'stopped') context.send({ type: 'stop' })
  return 'Stopped. All work so far is kept.'
}

export function resume(context: DecisionContext): string | Promise<string> {
  const { state } = context.driver
  if (state.missionState === 'draft') return launchDraft(context)
  context.needActive()
  context.offer({ type: 'resume' })
  return state.missionState === 'outOfBudget'
    ? 'The mission is out of budget: raise_budget lets it go on.'
    : 'Resumed.'
}

export async function launchDraft(context: DecisionContext): Promise<string> {
  const { driver, services, unrecorded } = context
  const { draft } = driver.ledger
  if (!draft || driver.state.missionState !== 'draft') return context.refuse()
  if (draft.held && context.by !== 'user')
    throw refusal(
      'decision_refused',
      'The user wants to launch this plan themselves.',
      'Tell them to use /agent-swarm launch.',
    )
  try {
    const checked = await checkedPlan(services, driver.state.row.root, draft.plan)
    await launchMission(driver, checked, services, ...unrecorded)
  } catch (error) {
    if (error instanceof Refusal && error.code !== 'needs_host' && driver.ledger.draft === draft)
      driver.record({ type: 'draft', plan: draft.plan, faults: [...error.faults] })
    throw error
  }
  return `Launched ${driver.id}.`
}

export function retryMission(context: DecisionContext): string {
  if (!context.offer({ type: 'retry' })) context.refuse()
  return 'It goes on.'
}

/** With no changes, it doubles the limit that was reached. */
export function raiseBudget(context: DecisionContext): string {
  const { ledger } = context.driver
  const { subject } = context
  context.needActive()
  const old = budgetOf(ledger, subject?.index ?? null)
  const reached = (subject ?? ledger).reached ?? 'tokens'
  const given = context.changes(budgetSchema)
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
  context.record(
    subject ? { type: 'amended', task: subject.index, changes } : { type: 'spec_amended', changes },
  )
  const decision = { type: 'raise_budget' } as const
  context.attempt(subject ? { type: 'decide', task: subject.index, decision } : decision)
  return `The limit is now ${raised.map(([unit, limit]) => amount(unit, limit)).join(', ')}.`
}

export function admit(context: DecisionContext, tasks: readonly Task[]): TaskSpec[] {
  const { ledger } = context.driver
  context.needActive()
  refuseAny([
    ...taskFaults(tasks, existingMissionOf(ledger)),
    ...queueFaults(tasks, ledger.missionSpec.settings),
  ])
  return tasks.map((task) => specOf(task, 'owner', ledger.missionSpec.settings))
}

export function add(context: DecisionContext): string {
  const { ledger } = context.driver
  const { changes } = context.control
  const specs = admit(
    context,
    toolArguments(addition, 'tasks' in changes ? changes : { tasks: [changes] }).tasks,
  )
  context.send(
    { type: 'add', tasks: newTasks(specs, ledger, ledger.members) },
    { type: 'tasks', tasks: specs },
  )
  return `Added ${counted(specs.length, 'task')}.`
}

export async function addMember(context: DecisionContext): Promise<string> {
  const { ledger } = context.driver
  context.needActive()
  const given = context.changes(memberSchema)
  const { policies, budget, settings } = ledger.missionSpec
  const { specialist = '' } = given
  const policy = Object.hasOwn(policies, specialist) ? policies[specialist] : undefined
  if (!policy)
    throw refusal(
      'unknown_specialist',
      `This mission has no specialist "${specialist}".`,
      suggest(specialist, Object.keys(policies).filter(Boolean)),
    )
  const agents = settings.remote ? undefined : context.services.host?.agents // Workers have their own keys.
  const routeFaults = (await agents?.checkRoutes(policy.routes)) ?? []
  const names = existingMissionOf(ledger).members
  const member = { ...namedMembers([given], names)[0]!, policy }
  refuseAny([
    ...memberFaults([...names, member.name]),
    ...routeFaults,
    ...priceFaults([budget], policy.routes, settings.prices),
  ])
  if (!context.offer({ type: 'add_member' }, { type: 'members', members: [member] })) context.refuse()
  return `${member.name} has joined.`
}

/** The commands of muster.yaml stay in each field that is amended, and `kept` says where that added any. */
async function amendedCommands({ driver, services }: DecisionContext, given: Partial<Commands>) {
  const fields = Object.keys(given) as (keyof Commands)[]
  if (fields.length === 0) return { commands: given, kept: [] }
  const project = await services.projectFile(driver.state.row.root)
  const all = withProjectCommands(given, project)
  const commands: Partial<Commands> = Object.fromEntries(fields.map((field) => [field, all[field]]))
  const kept = fields.flatMap((field) =>
    field === 'checks'
      ? project.checks.filter((check) => !given.checks?.includes(check))
      : all[field] === given[field]
        ? []
        : `its ${field}`,
  )
  return { commands, kept }
}

export async function amendMission(context: DecisionContext): Promise<string> {
  const { ledger } = context.driver
  context.needActive()
  const { checkMinutes, ...given } = context.someChanges(missionAmendment)
  const { commands, kept } = await amendedCommands(context, given)
  context.needActive() // It may have ended while the file was read.
  const { settings } = ledger.missionSpec
  const changes = { ...commands, ...(checkMinutes && { settings: { ...settings, checkMinutes } }) }
  refuseAny(checkFaults(changes.checks ?? [], 'The mission'))
  const unchecked = ledger.tasks
    .filter((task) => task.successor === null && context.stateOf(task) !== 'cancelled')
    .flatMap(({ spec }) => (spec.kind === 'code' && spec.checks.length === 0 ? [spec.id] : []))
  if (changes.checks?.length === 0 && unchecked.length > 0)
    throw refusal('check_required', `${someOf(unchecked)} would have no check.`, 'Keep at least one.')
  context.record({ type: 'spec_amended', changes })
  context.offer({ type: 'amend' })
  return lines(
    'The mission is amended.',
    kept.length > 0 &&
      `These stay, because ${projectFileName} has them: ${someOf(kept)}. Only the user can change that file.`,
    droppedLine(ledger.dropped),
  )
}
