import type { LoadedConfig } from '../schemas/config.ts'
import { error, isError, warning, type Diagnostic } from './diagnostic.ts'
import type { HostFacts } from './host-facts.ts'
import { entryNamed } from './layers.ts'
import { aboutSpecialist, candidatesOf, judgeRoute, type JudgedRoute } from './routes.ts'
import { isNative, isReadOnly, personaOf, type Model, type Specialist } from './specialist.ts'
import { suggest } from '../schemas/validate.ts'

export type Mode = 'foreground' | 'background'

export interface SpecialistStatus {
  /** Only an active specialist is offered to the model. */
  active: boolean
  defaultMode: Mode
  modes: Mode[]
  routes: JudgedRoute[]
  diagnostics: Diagnostic[]
}

/** Checks whether the host can enforce a specialist's policy. */
export function checkSpecialist(
  name: string,
  specialist: Specialist,
  config: LoadedConfig,
  facts: HostFacts,
  inherited?: Model,
): SpecialistStatus {
  const { subagentProvider, result } = specialist
  const backend = entryNamed(facts.providers, subagentProvider)
  const defaultMode =
    config.enableRunInBackground && specialist.defaultRunInBackground ? 'background' : 'foreground'
  const diagnostics = backend
    ? unmet(specialist, config.prompts[name] ?? [], backend.capabilities)
    : [
        warning(
          'backend_unavailable',
          `The host has no subagent backend "${subagentProvider}".`,
          'It becomes active once one is mounted.',
        ),
      ]
  const routes = candidatesOf(specialist, inherited).map((route) => judgeRoute(route, facts))
  const routeless = routes.length > 0 && routes.every(({ fault }) => fault?.code === 'unknown_provider')
  const usable = backend !== undefined && !diagnostics.some(isError) && !routeless
  const background = backend?.continuable === true && result === 'text'

  if (backend && defaultMode === 'background' && !background)
    diagnostics.push(
      error(
        'background_unsupported',
        result === 'text'
          ? `The backend "${subagentProvider}" cannot continue a conversation in the background.`
          : `A ${result} result returns only to a call that waits for it.`,
        'Set defaultRunInBackground: false.',
      ),
    )
  for (const { status, fault } of routes)
    if (fault) diagnostics.push({ ...fault, severity: status === 'wrong' ? 'error' : 'warning' })
  for (const { route } of routes) diagnostics.push(...unlistedWarning(route, facts))

  const modes: Mode[] = usable ? ['foreground'] : []
  if (usable && background && config.enableRunInBackground) modes.push('background')
  return {
    active: modes.includes(defaultMode),
    defaultMode,
    modes,
    routes,
    diagnostics: diagnostics.map((found) => aboutSpecialist(name, found)),
  }
}

/** The model may be newer than the host, or it may be mistyped. Only a request can tell. */
function unlistedWarning({ provider, model }: Model, { models = {} }: HostFacts): Diagnostic[] {
  const known = entryNamed(models, provider) ?? {}
  if (!entryNamed(known, model)?.unlisted) return []
  const listed = Object.keys(known).filter((name) => !known[name]?.unlisted)
  return [
    warning(
      'unlisted_model',
      `The host does not list ${provider}/${model}, and will call it all the same.`,
      suggest(model, listed),
    ),
  ]
}

function unmet(
  specialist: Specialist,
  prompts: readonly string[],
  can: HostFacts['providers'][string]['capabilities'],
): Diagnostic[] {
  const { result, routes, budget } = specialist
  const outside = !isNative(specialist)
  const instructed = personaOf(specialist, prompts) !== '' || routes?.some((route) => route.instructions)
  const metered = budget.tokens ?? budget.steps ?? budget.usd
  const demands = [
    [
      'depth',
      specialist.maxDepth !== 'provider-managed' && !can.depthLimit,
      'limit depth',
      'Set maxDepth: provider-managed.',
    ],
    [
      'persona',
      instructed && !can.persona,
      'take a persona',
      'Remove persona, promptFiles and route instructions.',
    ],
    ['tool_filter', specialist.toolFilter && !can.toolFilter, 'filter tools', 'Remove toolFilter.'],
    ['result', result !== 'text' && !can.outputSchema, 'return structured results', 'Set result: text.'],
    ['read_only', outside && isReadOnly(specialist), "be held by the host's sandbox", 'Set readOnly: false.'],
    ['budget', outside && metered, 'be metered', 'Keep only minutes in its budget.'],
  ] as const
  const found = demands
    .filter(([, lacking]) => lacking)
    .map(([code, , ability, next]) =>
      error(`${code}_unsupported`, `The backend "${specialist.subagentProvider}" cannot ${ability}.`, next),
    )
  if (result === 'plan-delta-v1')
    found.push(
      error('result_unsupported', `No call returns ${result}.`, 'Use text, findings-v1 or review-v1.'),
    )
  return found
}
