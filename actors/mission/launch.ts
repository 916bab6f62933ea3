import { namedMembers, type ParsedPlan } from '../../schemas/plan.ts'
import { refusal, Refusal, type Fault } from '../../support/refusal.ts'
import type { Driver } from '../runtime/driver.ts'
import { warningOf, type MissionSpec, type Fact } from '../runtime/facts.ts'
import { newTasks } from './new-task.ts'
import { priceFaults } from '../runtime/usage.ts'
import { remoteWarnings } from './remote-warnings.ts'
import { repositoryOf, type Services } from './services.ts'
import { missionBudget, queueFaults, specOf } from './specs.ts'

/** Gathers the refusals of several steps, so that all of them are reported at once. */
class FaultList {
  readonly all: Fault[] = []

  async of<Value>(attempt: () => Value | Promise<Value>): Promise<Value | undefined> {
    try {
      return await attempt()
    } catch (error) {
      if (!(error instanceof Refusal)) throw error
      this.all.push(...error.faults)
      return undefined
    }
  }

  refusal(): Refusal {
    return new Refusal([...new Map(this.all.map((fault) => [fault.what, fault])).values()])
  }
}

/** Starts a mission, or refuses with every cause before a token is spent. */
export async function launchMission(
  driver: Driver,
  plan: ParsedPlan,
  services: Services,
  ...facts: Fact[]
): Promise<void> {
  const { host, repositories } = services
  const { ledger, state } = driver
  if (!host) throw refusal('needs_host', 'A launch needs a DSH host.', `Run "muster resume ${driver.id}".`)
  const config = services.config(state.row.owner)
  const settings = { ...config.settings, checkMinutes: plan.checkMinutes ?? config.settings.checkMinutes }

  // Remote workers answer for their own sandbox and credentials.
  const { remote } = settings
  const repository = repositoryOf(repositories, state)
  const faults = new FaultList()
  const [unfit, inherited, unconfined, base] = await Promise.all([
    host.releaseFault(),
    (remote ? new FaultList() : faults).of(() => host.agents.defaultRoute(state.row.owner)),
    settings.allowUnconfined || remote ? undefined : host.shell.confinementFault(),
    faults.of(() => repository.snapshot()),
  ])
  faults.all.push(...[unfit, unconfined].filter((fault) => fault !== undefined))
  if (!(inherited || remote) || !base) throw faults.refusal()
  if (remote) await faults.of(() => services.probeRemote(remote, repository))

  const members = []
  for (const member of namedMembers(plan.members)) {
    const policy = await faults.of(() => config.policyOf(member.specialist, inherited))
    if (policy) members.push({ ...member, policy })
  }
  const tasks = plan.tasks.map((task) =>
    specOf(task, 'plan', settings, { ...settings.budget, ...plan.budget }),
  )
  const budget = missionBudget(plan.budget, settings, plan.tasks)
  const routes = members.flatMap(({ policy }) =>
    policy.routes.length > 0 ? policy.routes : (inherited ?? []),
  )
  const distinct = new Map(routes.map((route) => [JSON.stringify(route), route]))
  faults.all.push(
    ...(remote ? [] : await host.agents.checkRoutes([...distinct.values()])),
    ...priceFaults([budget, ...tasks.map((task) => task.budget)], routes, settings.prices),
    ...queueFaults(plan.tasks, settings),
  )
  if (faults.all.length === 0 && members.every(({ policy }) => policy.readOnly))
    faults.all.push({
      code: 'no_author',
      what: 'Every member is read-only.',
      next: 'Add one that can write.',
    })
  if (faults.all.length > 0) throw faults.refusal()

  const policies: MissionSpec['policies'] = { '': await config.policyOf(undefined, inherited) }
  for (const name of config.specialists) {
    const policy = await new FaultList().of(() => config.policyOf(name, inherited))
    if (policy) policies[name] = policy
  }
  const warnings = [...base.warnings, ...(remote ? await remoteWarnings(repository, base.commit) : [])]
  const { goal, criteria, checks, setup } = plan
  const result = driver.send(
    {
      to: 'mission',
      event: {
        type: 'launch',
        team: members.length,
        criteria: criteria.length,
        tasks: newTasks(tasks, ledger, members),
      },
    },
    { type: 'charter', charter: { goal, criteria, checks, setup, budget, settings, policies, base } },
    { type: 'members', members },
    { type: 'tasks', tasks },
    ...warnings.map(warningOf),
    ...facts,
  )
  if (!result.taken)
    throw refusal('not_a_draft', `Mission ${driver.id} is no longer a draft.`, 'Start a new one.')
}
