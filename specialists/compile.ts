import { builtInId } from './built-in.ts'
import { checkSpecialist, type SpecialistStatus } from './check-specialist.ts'
import { checkCohort, checkStrategy } from './check-strategy.ts'
import type { LoadedConfig } from '../schemas/config.ts'
import { isError, warning, type Diagnostic } from './diagnostic.ts'
import type { HostFacts } from './host-facts.ts'
import { entryNamed, mapValues } from './layers.ts'
import type { Model } from './specialist.ts'

/** A config, checked against what one host offers. */
export interface Compiled {
  config: LoadedConfig
  facts: HostFacts
  specialists: Record<string, SpecialistStatus>
  /** Leaves out the built-in strategies that do not fit the config's own specialists and cohorts. */
  strategies: Record<string, { active: boolean; diagnostics: Diagnostic[] }>
  diagnostics: Diagnostic[]
}

/** `inherited` is the route that fills the gaps in `agentOptions`, where it is known. */
export function compile(config: LoadedConfig, facts: HostFacts, inherited?: Model): Compiled {
  const { origins, defaultSpecialist } = config
  const specialists = mapValues(config.specialists, (specialist, name) =>
    checkSpecialist(name, specialist, config, facts, inherited),
  )
  const cohorts = mapValues(config.cohorts, (cohort, name) => [...checkCohort(name, cohort, config)])
  const diagnostics = [
    ...Object.values(specialists).flatMap((status) => status.diagnostics),
    ...Object.entries(cohorts).flatMap(([name, found]) => (origins.cohorts[name] === builtInId ? [] : found)),
  ]

  const strategies: Compiled['strategies'] = {}
  for (const [name, strategy] of Object.entries(config.strategies)) {
    const found = [...(entryNamed(cohorts, strategy.cohort) ?? []), ...checkStrategy(name, strategy, config)]
    const broken = found.some(isError)
    if (broken && origins.strategies[name] === builtInId) continue
    const members = entryNamed(config.cohorts, strategy.cohort)?.members ?? {}
    const used = new Set(
      broken ? [] : strategy.stages.flatMap(({ member }) => members[member]?.specialist ?? []),
    )
    const idle = [...used].filter((specialist) => !specialists[specialist]?.active)
    if (idle.length > 0 && (config.enableStrategies || origins.strategies[name] !== builtInId)) {
      const what = `Strategy "${name}" needs specialists that are not active: ${idle.join(', ')}.`
      found.push(warning('strategy_inactive', what, 'It becomes active when they do.'))
    }
    strategies[name] = { active: !broken && idle.length === 0, diagnostics: found }
    diagnostics.push(...found)
  }

  if (defaultSpecialist !== undefined && !specialists[defaultSpecialist]?.active) {
    const what = `The default specialist "${defaultSpecialist}" is not active.`
    diagnostics.push(warning('default_inactive', what, 'Each call must name a specialist.'))
  }
  diagnostics.push(...config.hints.map((hint) => ({ ...hint, severity: 'hint' as const })))
  return { config, facts, specialists, strategies, diagnostics: [...new Set(diagnostics)] }
}

export const activeNames = (statuses: Readonly<Record<string, { active: boolean }>>): string[] =>
  Object.keys(statuses)
    .filter((name) => statuses[name]?.active)
    .sort()
