// Turns a call into the spec of a run. All that can be known to fail is refused here, before a token is spent.
import type { Budget } from '../../schemas/budget.ts'
import { agentsNeeded, agentsOf, cohortSize, prerequisites } from '../../specialists/check-strategy.ts'
import { activeNames, type Compiled } from '../../specialists/compile.ts'
import { entryNamed } from '../../specialists/layers.ts'
import { limits as sizes } from '../../schemas/limits.ts'
import { Refusal, refusal } from '../../support/refusal.ts'
import { candidatesOf, eligibleRoutes, judgeRoute } from '../../specialists/routes.ts'
import { isNative } from '../../specialists/specialist.ts'
import type { Contract, Strategy } from '../../specialists/strategy.ts'
import { firstLine } from '../../support/text.ts'
import { suggest } from '../../schemas/validate.ts'
import type { Backends, Delegator } from '../ports/delegation.ts'
import type { Agents } from '../ports/host.ts'
import { priceFaults } from '../runtime/usage.ts'
import type { DelegationCall, StrategyCall } from './call.ts'
import { policyOf } from './policy.ts'
import type { RunSpec, Role } from '../runtime/run-facts.ts'
import { reachable } from './tool-spec.ts'

export interface CallContext {
  compiled: Compiled
  caller: Delegator
  host: { agents: Agents; backends: Backends }
}

function narrowed<Limits extends Partial<Record<string, number>>>(
  set: Limits,
  asked: Partial<Limits>,
): Limits {
  const faults = Object.entries(asked)
    .filter(([name, value = 0]) => value > (set[name] ?? Infinity))
    .map(([name, value]) => ({
      code: 'limit_widening',
      what: `${name} is ${value}, and the config allows ${set[name]}.`,
      next: 'A call can only lower a limit.',
    }))
  if (faults.length > 0) throw new Refusal(faults)
  return { ...set, ...asked }
}

/** Refuses a name that is not active, with the reasons if it has any. */
function assertActive(kind: string, name: string, statuses: Compiled['specialists' | 'strategies']): void {
  const status = entryNamed<Compiled['strategies'][string]>(statuses, name)
  if (status?.active) return
  if (status) throw new Refusal(status.diagnostics)
  throw refusal(`unknown_${kind}`, `There is no ${kind} "${name}".`, suggest(name, activeNames(statuses)))
}

/** `own` is the budget that was set for this very run, and `whole` adds the defaults to it. */
async function roleOf(
  name: string,
  { compiled, caller, host }: CallContext,
  own: Budget,
  whole: Budget,
): Promise<Role> {
  const { config } = compiled
  const { inherited } = caller
  const specialist = config.specialists[name]!
  const { maxDepth, subagentProvider: backend } = specialist
  const native = isNative(specialist)
  const refuse = (code: string, what: string, next: string) =>
    refusal(code, `Specialist "${name}" ${what}.`, next)
  if (!reachable(compiled, inherited.depth).includes(name))
    throw refuse('too_deep', `cannot be started at depth ${inherited.depth}`, 'Do the work yourself.')
  if (!native && inherited.sandbox === 'read-only')
    throw refuse(
      'read_only_unsupported',
      'runs outside the sandbox, and this conversation is read-only',
      'Choose another.',
    )
  if (!native && (own.tokens ?? own.steps ?? own.usd) !== undefined)
    throw refuse(
      'budget_unsupported',
      'runs outside the host, where no budget can be held',
      'Choose another, or set none.',
    )

  let routes = candidatesOf(specialist)
  const ownRoute =
    routes.length === 0 &&
    (native || specialist.agentOptions) &&
    (await host.agents.defaultRoute(caller.conversation))
  if (ownRoute)
    routes = specialist.agentOptions ? candidatesOf(specialist, ownRoute) : [{ id: 'inherited', ...ownRoute }]
  // The conversation's own model is known to work, whether or not its provider lists it.
  if (routes.length > 0 && (specialist.routes ?? specialist.agentOptions)) {
    const facts = await host.backends.facts(routes)
    routes = eligibleRoutes(
      name,
      routes.map((route) => judgeRoute(route, facts)),
    )
  }
  if (!specialist.failover) routes = routes.slice(0, 1)

  const budget = { ...config.settings.taskBudget, ...specialist.budget }
  const unpriced = native ? priceFaults([budget, whole], routes, config.settings.prices) : []
  if (unpriced.length > 0) throw new Refusal(unpriced)
  return {
    backend,
    native,
    routes,
    budget,
    policy: policyOf(specialist, config.prompts[name] ?? [], routes),
    result: specialist.result as Contract,
    ...(maxDepth !== 'provider-managed' && { maxDepth }),
  }
}

export async function delegationSpec(call: DelegationCall, context: CallContext): Promise<RunSpec> {
  const { config, specialists } = context.compiled
  const name = call.specialist ?? config.defaultSpecialist
  if (name === undefined)
    throw refusal(
      'missing_field',
      'specialist is missing.',
      `Choose from: ${activeNames(specialists).join(', ')}.`,
    )
  assertActive('specialist', name, specialists)
  const budget = narrowed({ ...config.settings.budget, ...config.specialists[name]?.budget }, call.budget)
  const stage = { id: name, member: name, specialist: name, count: 1, spare: 0, needs: [], inputs: [] }
  return {
    title: firstLine(call.description || call.prompt),
    objective: call.prompt,
    strategy: null,
    inherited: context.caller.inherited,
    roles: { [name]: await roleOf(name, context, call.budget, budget) },
    stages: [{ ...stage, artifact: 'result', prompt: '' }],
    completion: 'result',
    maxConcurrent: 1,
    maxOutputBytes: sizes.strategyOutputBytes,
    budget,
  }
}

export async function strategySpec(call: StrategyCall, context: CallContext): Promise<RunSpec> {
  const { config, strategies } = context.compiled
  if (!config.enableStrategies)
    throw refusal(
      'strategies_disabled',
      'Strategies are turned off.',
      'Ask a specialist, or have the user set enableStrategies.',
    )
  assertActive('strategy', call.strategy, strategies)
  const strategy = config.strategies[call.strategy]!
  const cohort = config.cohorts[strategy.cohort]!
  const limits = narrowed(strategy.limits, call.limits)
  if (limits.maxAgents < agentsNeeded(strategy))
    throw refusal(
      'limit_too_low',
      `${call.strategy} starts ${agentsNeeded(strategy)} agents.`,
      'Raise maxAgents.',
    )
  const budget = narrowed({ ...config.settings.budget, ...strategy.budget }, call.budget)

  const stages = strategy.stages.map((stage) => ({
    id: stage.id,
    member: stage.member,
    specialist: cohort.members[stage.member]!.specialist,
    count: agentsOf(stage),
    spare: stage.kind === 'fanout' ? stage.count - stage.minSuccess : 0,
    needs: prerequisites(stage, strategy.stages).map(({ id }) => id),
    inputs: stage.inputs.map(({ artifact }) => artifact),
    artifact: stage.output.artifact,
    prompt: stage.prompt,
  }))
  const roles: RunSpec['roles'] = {}
  for (const name of new Set(stages.map(({ specialist }) => specialist)))
    roles[name] = await roleOf(name, context, { ...strategy.budget, ...call.budget }, budget)

  const journal = config.enableDurableRuns && call.execution?.durability === 'journal'
  const { maxConcurrentTasks, maxStartsPerActivation } = config.durableRunPolicy
  const spec: RunSpec = {
    title: firstLine(call.description || call.objective),
    objective: call.objective,
    strategy: call.strategy,
    inherited: context.caller.inherited,
    roles,
    stages,
    completion: strategy.completion.artifact,
    maxConcurrent: Math.min(
      limits.maxConcurrent,
      cohortSize(cohort).concurrent,
      journal ? maxConcurrentTasks : Infinity,
    ),
    maxOutputBytes: limits.maxOutputBytes,
    budget: { ...budget, minutes: Math.min(budget.minutes ?? Infinity, limits.deadlineMs / 60_000) },
  }
  return journal ? { ...spec, milestones: milestonesOf(spec, strategy, call, maxStartsPerActivation) } : spec
}

function milestonesOf(
  { stages, roles }: RunSpec,
  { advancement }: Strategy,
  call: StrategyCall,
  maxStarts: number,
): RunSpec['milestones'] {
  if (!advancement) return undefined
  const pace = call.execution?.advancement ?? advancement.advancement
  if (pace === 'continuous' && advancement.advancement === 'checkpoint')
    throw refusal(
      'limit_widening',
      `${call.strategy} must pause after each milestone.`,
      'Leave advancement out.',
    )
  const planner = stages.find(({ member }) => member === advancement.plannerMember)
  const verifier = stages.findLast(({ member }) => member === advancement.verifierMember)
  if (!planner || !verifier || ![planner, verifier].every(({ specialist }) => roles[specialist]?.native))
    throw refusal(
      'climb_unsupported',
      `The planner and the verifier of ${call.strategy} each need a stage that runs inside the host.`,
      'Leave execution out to run its stages once.',
    )
  return { ...advancement, advancement: pace, planner: planner.id, verifier: verifier.id, maxStarts }
}
