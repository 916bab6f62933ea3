import { policyOf } from '../../actors/delegation/policy.ts'
import type { Policy, Route } from '../../actors/ports/host.ts'
import type { HostFacts } from '../../specialists/host-facts.ts'
import { entryNamed } from '../../specialists/layers.ts'
import { refusal } from '../../support/refusal.ts'
import { candidatesOf, eligibleRoutes, judgeRoute } from '../../specialists/routes.ts'
import { suggest } from '../../schemas/validate.ts'
import type { LoadedConfig } from './load.ts'

/**
 * What a mission member of this specialist may do. `inherited` is the route of the mission's
 * conversation, which fills the gaps in `agentOptions`. Routes that `facts` rule out are left out.
 */
export function memberPolicy(
  loaded: LoadedConfig,
  name: string | undefined,
  inherited?: Route,
  facts: HostFacts = { providers: {} },
): Policy {
  // These tools may write anywhere, so a specialist whose tools or rights are narrowed gets none of them.
  const withMemberTools = (policy: Policy): Policy => {
    const also = loaded.settings.memberTools
    return also.length === 0 || policy.allow || policy.readOnly ? policy : { ...policy, also }
  }
  if (name === undefined) return withMemberTools({ routes: [], failover: true, readOnly: false })
  const specialist = entryNamed(loaded.specialists, name)
  if (!specialist)
    throw refusal(
      'unknown_specialist',
      `There is no specialist "${name}".`,
      suggest(name, Object.keys(loaded.specialists)),
    )
  if (specialist.subagentProvider !== 'spawn')
    throw refusal(
      'unusable_specialist',
      `Specialist "${name}" runs on the backend "${specialist.subagentProvider}", which cannot be given a workspace of its own.`,
      'Choose a specialist whose subagentProvider is spawn.',
    )
  const routes = candidatesOf(specialist, inherited)
  if (specialist.agentOptions && routes.length === 0)
    throw refusal(
      'unusable_specialist',
      `Specialist "${name}" leaves its provider or model to a conversation, and there is none.`,
      'Give both in its agentOptions.',
    )
  const judged = routes.map((route) => judgeRoute(route, facts))
  const eligible = eligibleRoutes(name, judged)
  const usable = specialist.failover ? eligible : eligible.slice(0, 1)
  return withMemberTools(policyOf(specialist, loaded.prompts[name] ?? [], usable))
}
