import { dirname, resolve } from 'node:path'
import type { Policy, Route } from '../actors/ports/host.ts'
import { parseConfig, type LoadedConfig } from '../catalog/config.ts'
import { entryOf } from '../catalog/layers.ts'
import { refusal } from '../catalog/refusal.ts'
import { isReadOnly, type Specialist } from '../catalog/specialist.ts'
import { suggest } from '../catalog/validate.ts'
import { readDocument } from './read-document.ts'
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

/** A file may be a preset's list of plugin rows, as well as a bare config. */
function configIn(document: unknown): unknown {
  if (!Array.isArray(document)) return document
  const rows: { name?: unknown; config?: { role?: unknown } }[] = document.map(Object)
  const row = rows.find(
    ({ name, config }) => (name === 'dsh-muster' || name === 'dsh-legion') && config?.role !== 'settings',
  )
  return row ? row.config : document
}

/**
 * What a mission member of this specialist may do. `inherited` is the route of the mission's
 * conversation, which fills the gaps in `agentOptions`.
 */
export function memberPolicy(loaded: LoadedConfig, name: string | undefined, inherited?: Route): Policy {
  if (name === undefined) return { routes: [], failover: true, readOnly: false }
  const specialist = entryOf(loaded.specialists, name)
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
  const routes = routesOf(name, specialist, inherited)
  const persona = [specialist.persona, ...(loaded.prompts[name] ?? []), specialist.routes?.[0]?.instructions]
    .filter(Boolean)
    .join('\n\n')
  return {
    ...(persona && { persona }),
    ...specialist.toolFilter,
    routes,
    failover: specialist.failover,
    readOnly: isReadOnly(specialist),
  }
}

function routesOf(name: string, { routes, agentOptions }: Specialist, inherited?: Route): Route[] {
  if (routes) return routes.map(({ id: _, instructions: __, constraints: ___, ...route }) => route)
  if (!agentOptions) return []
  const { provider = inherited?.provider, model = inherited?.model } = agentOptions
  if (provider !== undefined && model !== undefined) return [{ ...agentOptions, provider, model }]
  throw refusal(
    'unusable_specialist',
    `Specialist "${name}" leaves its provider or model to a conversation, and there is none.`,
    'Give both in its agentOptions.',
  )
}
