import { isReadOnly, personaOf, type RouteCandidate, type Specialist } from '../../specialists/specialist.ts'
import type { Policy } from '../ports/host.ts'

/** What the host must hold an agent of this specialist to, on these routes. */
export function policyOf(
  specialist: Specialist,
  prompts: readonly string[],
  routes: readonly RouteCandidate[],
): Policy {
  const persona = personaOf(specialist, prompts, routes[0])
  return {
    ...(persona && { persona }),
    ...specialist.toolFilter,
    routes: routes.map(({ id: _, instructions: __, constraints: ___, ...route }) => route),
    failover: specialist.failover,
    readOnly: isReadOnly(specialist),
    ...(specialist.queue && { queue: specialist.queue }),
  }
}
