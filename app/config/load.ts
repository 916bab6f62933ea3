import { dirname, resolve } from 'node:path'
import { parseConfig, type LoadedConfig } from '../../schemas/config.ts'
import { readDocument } from '../read-document.ts'
import { readPromptFiles } from './prompt-files.ts'

export type { LoadedConfig }

/**
 * `value` is a plugin row's config, or undefined for the defaults. Prompt files are relative to
 * `baseDirectory`.
 */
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
