import { parsePlan } from '../../schemas/plan-check.ts'
import { namedMembers, type ParsedPlan } from '../../schemas/plan.ts'
import { projectFileName, type ProjectFile } from '../../schemas/project-file.ts'
import { refusal, Refusal, type Fault } from '../../support/refusal.ts'
import type { Driver } from '../runtime/driver.ts'
import { warningOf, type MissionSpec, type Fact } from '../runtime/facts.ts'
import { newTasks } from './new-task.ts'
import { priceFaults } from '../runtime/usage.ts'
import { withProjectCommands } from './project-commands.ts'
import { remoteWarnings } from './remote-warnings.ts'
import { repositoryOf, type Services } from './services.ts'
import { missionBudget, queueFaults, specOf } from './specs.ts'

/** Adds a step's refusal to `faults` instead of throwing it, so that all causes are reported at once. */
async function gathering<Value>(faults: Fault[], step: () => Value | Promise<Value>) {
  try {
    return await step()
  } catch (error) {
    if (!(error instanceof Refusal)) throw error
    faults.push(...error.faults)
    return undefined
  }
}

const refusalOf = (faults: Fault[]) =>
  new Refusal([...new Map(faults.map((each) => [each.what, each])).values()])

interface CheckedPlan {
  plan: ParsedPlan
  project: ProjectFile
}

/** A valid plan, and the muster.yaml that it is valid with. */
export async function checkedPlan(services: Services, root: string, written: unknown): Promise<CheckedPlan> {
  const project = await services.projectFile(root)
  return { plan: parsePlan(written, project.checks), project }
}

/** Whoever chose one of these for a member may have meant the file's. `own` are the user's specialists. */
const hiddenSpecialists = ({ plan, project }: CheckedPlan, own: readonly string[]): Fault[] =>
  own
    .filter((name) => Object.hasOwn(project.specialists, name))
    .filter((name) => namedMembers(plan.members).some(({ specialist }) => specialist === name))
    .map((name) => ({
      code: 'specialist_hidden',
      what: `The specialist "${name}" of ${projectFileName} is not used, because your own config has one of that name.`,
      next: 'Rename one of them to use the other.',
    }))

const missingTool = (glob: string): Fault => ({
  code: 'tool_missing',
  what: `No tool of this host matches "${glob}" in memberTools.`,
  next: 'Correct the name. A run from the terminal has only the MCP servers of cordis.patch.yml in your DSH home.',
})

/** Starts a mission, or refuses with every cause before a token is spent. */
export async function launchMission(
  driver: Driver,
  { plan, project }: CheckedPlan,
  services: Services,
  ...facts: Fact[]
): Promise<void> {
  const { host, repositories } = services
  const { ledger, state } = driver
  if (!host) throw refusal('needs_host', 'A launch needs a DSH host.', `Run "muster resume ${driver.id}".`)
  const config = services.config(state.row.owner, project)
  const settings = { ...config.settings, checkMinutes: plan.checkMinutes ?? config.settings.checkMinutes }

  // Remote workers answer for their own sandbox and credentials.
  const { remote } = settings
  const repository = repositoryOf(repositories, state)
  const faults: Fault[] = []
  const [unfit, inherited, unconfined, base] = await Promise.all([
    host.releaseFault(),
    gathering(remote ? [] : faults, () => host.agents.defaultRoute(state.row.owner)),
    settings.allowUnconfined || remote ? undefined : host.shell.confinementFault(),
    gathering(faults, () => repository.snapshot()),
  ])
  faults.push(...[unfit, unconfined].filter((fault) => fault !== undefined))
  if (!(inherited || remote) || !base) throw refusalOf(faults)
  if (remote) await gathering(faults, () => services.probeRemote(remote, repository))

  const members = []
  for (const member of namedMembers(plan.members)) {
    const policy = await gathering(faults, () => config.policyOf(member.specialist, inherited))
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
  faults.push(
    ...(remote ? [] : await host.agents.checkRoutes([...distinct.values()])),
    ...priceFaults([budget, ...tasks.map((task) => task.budget)], routes, settings.prices),
    ...queueFaults(plan.tasks, settings),
  )
  if (faults.length === 0 && members.every(({ policy }) => policy.readOnly))
    faults.push({ code: 'no_author', what: 'Every member is read-only.', next: 'Add one that can write.' })
  if (faults.length > 0) throw refusalOf(faults)

  const policies: MissionSpec['policies'] = { '': await config.policyOf(undefined, inherited) }
  for (const name of config.specialists) {
    const policy = await gathering([], () => config.policyOf(name, inherited))
    if (policy) policies[name] = policy
  }
  const warnings = [
    ...base.warnings,
    ...hiddenSpecialists({ plan, project }, services.config(state.row.owner).specialists),
    ...(remote
      ? await remoteWarnings(repository, base.commit)
      : host.agents.missingTools(settings.memberTools).map(missingTool)),
  ]
  const { goal, criteria } = plan
  const { checks, setup, teardown } = withProjectCommands(plan, project)
  const launched = {
    team: members.length,
    criteria: criteria.length,
    tasks: newTasks(tasks, ledger, members),
  }
  const result = driver.send(
    { to: 'mission', event: { type: 'launch', ...launched } },
    { type: 'launched', spec: { goal, criteria, checks, setup, teardown, budget, settings, policies, base } },
    { type: 'members', members },
    { type: 'tasks', tasks },
    ...warnings.map(warningOf),
    ...facts,
  )
  if (!result.taken)
    throw refusal('not_a_draft', `Mission ${driver.id} is no longer a draft.`, 'Start a new one.')
}
