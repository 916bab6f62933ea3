import { dirname, resolve } from 'node:path'
import { policyOf } from '../../actors/delegation/policy.ts'
import type { Backends } from '../../actors/ports/delegation.ts'
import type { Policy, Route } from '../../actors/ports/host.ts'
import { parseConfig, type LoadedConfig } from '../../schemas/config.ts'
import type { HostFacts } from '../../specialists/host-facts.ts'
import { entryNamed } from '../../specialists/layers.ts'
import { refusal } from '../../support/refusal.ts'
import { candidatesOf, eligibleRoutes, judgeRoute } from '../../specialists/routes.ts'
import { suggest } from '../../schemas/validate.ts'
import { readDocument } from '../read-document.ts'
import { readPromptFiles } from './prompt-files.ts'

export type { LoadedConfig }

/** `value` is a plugin row's config; undefined gives the defaults. Prompt files lie below `baseDirectory`. */
export async function loadConfig(value: unknown, baseDirectory: string): Promise<LoadedConfig> {
  const config = parseConfig(value)
  return { ...config, prompts: await readPromptFiles(config, baseDirectory) }
}

export async function loadConfigFile(path: string): Promise<LoadedConfig> {
  return loadConfig(configIn(await readDocument(path)), dirname(resolve(path)))
}

/** Besides a bare config, a file may be a preset's list of plugin rows, or dsh-legion's fragment for ACP. */
function configIn(document: unknown): unknown {
  const { acpProviderRows, legionCatalogLayer, ...rest } = Object(document) as Record<string, unknown>
  if (acpProviderRows && legionCatalogLayer) return { catalogLayers: [legionCatalogLayer], ...rest }
  if (!Array.isArray(document)) return document
  const rows: { name?: unknown; config?: { role?: unknown } }[] = document.map(Object)
  const row = rows.find(
    ({ name, config }) => (name === 'dsh-muster' || name === 'dsh-legion') && config?.role !== 'settings',
  )
  return row ? row.config : document
}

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
  if (name === undefined) return { routes: [], failover: true, readOnly: false }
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
  const eligible = eligibleRoutes(
    name,
    routes.map((route) => judgeRoute(route, facts)),
  )
  return policyOf(
    specialist,
    loaded.prompts[name] ?? [],
    specialist.failover ? eligible : eligible.slice(0, 1),
  )
}

/** The same, by what the host knows of the specialist's models. */
export async function memberPolicyOn(
  backends: Backends | undefined,
  loaded: LoadedConfig,
  name: string | undefined,
  inherited: Route | undefined,
): Promise<Policy> {
  const routes = entryNamed(loaded.specialists, name ?? '')?.routes
  return memberPolicy(loaded, name, inherited, routes && (await backends?.facts(routes)))
}
