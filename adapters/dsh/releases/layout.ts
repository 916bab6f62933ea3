// How the releases keep a user's keys and model settings in the DSH home, and how one release gets another's.
import { existsSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import lt from 'semver/functions/lt.js'
import { parseDocument } from '../../../schemas/document.ts'

type Fields = Record<string, unknown>

/** An entry of a profile's patch. */
export interface PatchRow {
  id: string
  config?: Fields
  disabled?: unknown
}

/** What a home needs so that its host has the user's keys and model settings: files by name, and rows. */
export interface HomeSetup {
  files: Record<string, object>
  rows: PatchRow[]
}

/** From 0.1.1 the keys lie under `refs`, and the host rewrites a file of the earlier layout as it starts. */
const hasFlatCredentials = (release: string): boolean => lt(release, '0.1.1-0')

/** From 0.1.7 settings are rows of a profile. The host moves `settings.yaml` there as it starts. */
const hasSettingsFile = (release: string): boolean => lt(release, '0.1.7-0')

/** The host renames the file to the second name when it moves the settings into a profile. */
export const settingsFiles = (home: string): string[] =>
  ['settings.yaml', 'settings.yaml.imported'].map((name) => join(home, name))

/** The profiles that users pick their models in. The first that has a row decides it. */
const profiles = ['web', 'desktop', 'tui', 'headless']

/** The default model, the providers, and the switches for what is sent to DeepSeek beside a request. */
const isModelRow = (id: unknown): boolean => /^agent-default-model$|^llm-|deepseek/.test(String(id))

/** Rows of the base bundle that a run from the terminal has no use for. Each costs start-up time. */
const unusedRows = (release: string): string[] => [
  ...'hmr typert typert-loader typert-gateway'.split(' '),
  ...'session-title-llm session-telemetry-otel command-feedback'.split(' '),
  ...'goal goal-round-driver command-goal tool-goal plan-mode tool-workflow'.split(' '),
  ...(hasSettingsFile(release)
    ? ['workflow-worker-thread', 'tool-ralph']
    : ['workflow-ptc', 'plugin-manager', 'remote-access']),
]

/** The host reads this object in JSON as it reads the `!!js` tag in YAML. */
const expression = { tag: 'tag:yaml.org,2002:js', resolve: (source: string) => ({ __jsExpr: source }) }

const read = (path: string): unknown =>
  existsSync(path) ? parseDocument(readFileSync(path, 'utf8'), path, [expression]) : undefined

function credentials(home: string, release: string): HomeSetup {
  const name = '.credentials.yaml'
  const stored = read(join(home, name)) as Fields | undefined
  if (!stored) return { files: {}, rows: [] }
  if (typeof stored.version !== 'number') return { files: { [name]: stored }, rows: [] }
  if (hasFlatCredentials(release)) return { files: { [name]: Object(stored.refs) as Fields }, rows: [] }
  // The file is shared and not copied, because renewing a sign-in in a copy would invalidate the user's own.
  return { files: {}, rows: [{ id: 'credentials', config: { path: join(home, name), watch: false } }] }
}

function rowsOfProfiles(home: string): Map<string, PatchRow> {
  const rows = new Map<string, PatchRow>()
  for (const profile of profiles.toReversed()) {
    const patch = read(join(home, 'profiles', profile, 'cordis.patch.yml'))
    for (const { id, config, disabled } of (Array.isArray(patch) ? patch : []).map(Object) as PatchRow[])
      if (isModelRow(id)) rows.set(id, { id, config: config ?? rows.get(id)?.config, disabled })
  }
  return rows
}

/** Early releases call DeepSeek in another protocol, at another path. A gateway's address stays as it is. */
function withOwnEndpoint(config: Fields | undefined, release: string): Fields | undefined {
  if (!/^https:\/\/api\.deepseek\.com(\/anthropic)?(\/v1)?\/?$/.test(String(config?.baseURL))) return config
  return { ...config, baseURL: `https://api.deepseek.com${hasSettingsFile(release) ? '' : '/anthropic'}` }
}

/** A newer host would have moved `settings.yaml`, so if it exists it is the latest word and overrides the rows. */
function models(home: string, release: string): HomeSetup {
  const rows = rowsOfProfiles(home)
  const sections = Object(read(join(home, 'settings.yaml'))) as Record<string, Fields | undefined>
  if (hasSettingsFile(release)) {
    // In these releases the row has no field for the reasoning effort, so that goes into the file.
    const effort = rows.get('agent-default-model')?.config?.reasoningEffort
    if (typeof effort === 'string') sections['agent-default-model'] ??= { reasoningEffort: effort }
  } else {
    for (const [id, section] of Object.entries(sections)) {
      const required = id === 'agent-default-model' && {
        provider: 'deepseek-official',
        model: 'deepseek-flash',
      }
      if (isModelRow(id)) rows.set(id, { id, config: { ...required, ...rows.get(id)?.config, ...section } })
    }
  }
  return {
    files: hasSettingsFile(release) ? { 'settings.yaml': sections } : {},
    rows: [...rows.values()].map((row) => ({ ...row, config: withOwnEndpoint(row.config, release) })),
  }
}

/** Only reads the user's home. Refuses a file there that cannot be read, as the host would. */
export function setupFrom(userHome: string, release: string): HomeSetup {
  const keys = credentials(userHome, release)
  const settings = models(userHome, release)
  const disabled = unusedRows(release).map((id) => ({ id, disabled: true }))
  return { files: { ...keys.files, ...settings.files }, rows: [...disabled, ...keys.rows, ...settings.rows] }
}
