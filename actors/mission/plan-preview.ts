import { namedMembers } from '../../schemas/plan.ts'
import type { PlanPreview } from '../runtime/facts.ts'
import { routeName } from '../runtime/usage.ts'
import { checkedPlan } from './launch.ts'
import { withProjectCommands } from './project-commands.ts'
import type { Services } from './services.ts'
import { missionBudget } from './specs.ts'

/** What the plan would come to if it were launched now. Refuses one with faults. */
export async function previewOf(
  services: Services,
  { root, owner }: { root: string; owner: string | null },
  written: unknown,
): Promise<PlanPreview> {
  const { plan, project } = await checkedPlan(services, root, written)
  const config = services.config(owner, project)
  const inherited = await services.host?.agents.defaultRoute(owner).catch(() => undefined)
  const members = namedMembers(plan.members).map(async ({ name, role, specialist }) => {
    const routes = await Promise.resolve()
      .then(async () => (await config.policyOf(specialist, inherited)).routes)
      .catch(() => []) // The launch says what is wrong with the specialist.
    const route = routes[0] ?? inherited
    return { name, role: role ?? specialist, model: route ? routeName(route) : null }
  })
  const { checks, setup } = withProjectCommands(plan, project)
  return {
    criteria: plan.criteria,
    checks,
    setup,
    tasks: plan.tasks.map(({ id, objective, needs, checks: own, scope, acceptance }) => ({
      id,
      objective,
      needs,
      checks: own,
      scope,
      acceptance,
    })),
    members: await Promise.all(members),
    budget: missionBudget(plan.budget, config.settings, plan.tasks),
  }
}
