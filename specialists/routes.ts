import type { HostFacts, ModelFacts } from './host-facts.ts'
import { entryNamed } from './layers.ts'
import { Refusal, type Fault } from '../support/refusal.ts'
import type { Model, RouteCandidate, Specialist } from './specialist.ts'
import { suggest } from '../schemas/validate.ts'

export interface JudgedRoute {
  route: RouteCandidate
  /** `skipped`: the next route may serve. `wrong`: the config names something that does not exist. */
  status: 'eligible' | 'skipped' | 'wrong'
  fault?: Fault
  /** Constraints that the host has no figure for. */
  unknown: string[]
}

/** The routes that a specialist lists. `agentOptions` is one route, whose gaps `inherited` fills. */
export function candidatesOf({ routes, agentOptions }: Specialist, inherited?: Model): RouteCandidate[] {
  if (routes) return routes
  if (!agentOptions) return []
  const { provider = inherited?.provider, model = inherited?.model } = agentOptions
  if (provider === undefined || model === undefined) return []
  // An effort or an output cap that suits one model may not suit another.
  const same = provider === inherited?.provider && model === inherited.model
  return [{ id: 'agent-options', ...(same && inherited), ...agentOptions, provider, model }]
}

export function judgeRoute(route: RouteCandidate, { models }: HostFacts): JudgedRoute {
  const { provider, model, reasoningEffort: effort, constraints = {} } = route
  const against = (status: JudgedRoute['status'], code: string, what: string, next: string): JudgedRoute => ({
    route,
    status,
    fault: { code, what: `Route "${route.id}": ${what}.`, next },
    unknown: [],
  })

  const listed = models ? entryNamed(models, provider) : {}
  if (!listed) {
    const next = suggest(provider, Object.keys(models ?? {}))
    return against('skipped', 'unknown_provider', `the host has no provider "${provider}"`, next)
  }
  const known = Object.keys(listed)
  const facts: ModelFacts | undefined = known.length > 0 ? entryNamed(listed, model) : {}
  if (!facts)
    return against('wrong', 'unknown_model', `${provider} has no model "${model}"`, suggest(model, known))
  if (effort !== undefined && facts.efforts && !facts.efforts.includes(effort)) {
    const what = `${model} has no reasoning effort "${effort}"`
    return against('wrong', 'unknown_effort', what, suggest(effort, facts.efforts))
  }

  const unknown: string[] = []
  for (const [name, code, has] of [
    ['minContextTokens', 'context_too_small', facts.contextWindow],
    ['minEffectiveOutputTokens', 'output_too_small', route.maxTokens ?? facts.defaultMaxTokens],
  ] as const) {
    const needs = constraints[name]
    if (needs === undefined) continue
    if (has === undefined) unknown.push(name)
    else if (has < needs) {
      const what = `${name} is ${needs}, and ${model} offers ${has}`
      return against('skipped', code, what, 'Lower the constraint, or list another model.')
    }
  }
  return { route, status: 'eligible', unknown }
}

/** Returns the routes to use, in order. A wrong route is refused now, so that it cannot spoil a failover later. */
export function eligibleRoutes(name: string, judged: readonly JudgedRoute[]): RouteCandidate[] {
  const having = (status: JudgedRoute['status']) => judged.filter((each) => each.status === status)
  const [wrong, eligible] = [having('wrong'), having('eligible')]
  const blamed = wrong.length > 0 || eligible.length > 0 ? wrong : judged
  const faults = blamed.flatMap(({ fault }) => (fault ? [aboutSpecialist(name, fault)] : []))
  if (faults.length > 0) throw new Refusal(faults)
  return eligible.map(({ route }) => route)
}

export const aboutSpecialist = <Found extends Fault>(name: string, fault: Found): Found => ({
  ...fault,
  what: `Specialist "${name}". ${fault.what}`,
})
