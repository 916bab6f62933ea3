import * as z from 'zod'
import { builtInSpecialists, builtInStrategies, externalAgentsLayer } from '../specialists/built-in.ts'
import {
  entriesShape,
  entryNamed,
  layerSchema,
  legacyKeys,
  LayerStack,
  type Catalog,
} from '../specialists/layers.ts'
import { limits } from './limits.ts'
import { Refusal, type Fault } from '../support/refusal.ts'
import { settingsSchema, settingsShape, type Settings } from './settings.ts'
import { distinctIds, nameSchema, relativePathSchema } from '../specialists/specialist.ts'
import { shortlist, suggest, validate } from './validate.ts'

const optionsShape = {
  role: z.enum(['delegation', 'settings']).default('delegation'),
  toolName: z
    .string()
    .regex(/^[\w-]{1,64}$/, 'Use up to 64 letters, digits, hyphens and underscores')
    .default('legion')
    .describe('The name of the delegation tool'),
  enableRunInBackground: z.boolean().default(true).describe('Let a delegation run in the background'),
  enableStrategies: z.boolean().default(false).describe('Offer strategies to the model'),
  enableDurableRuns: z.boolean().default(false).describe('Let a strategy advance milestone by milestone'),
  durableRunPolicy: z
    .strictObject({
      maxStartsPerActivation: z.int().min(1).max(limits.strategyAgents).default(16),
      maxConcurrentTasks: z.int().min(1).max(limits.cohortMembers).default(4),
    })
    .prefault({}),
  guidance: z.string().optional().describe('Advice for the model, shown after the list of specialists'),
  resourceRoots: z.record(nameSchema, relativePathSchema).default({}),
  maxResourceBytes: z
    .int()
    .min(1)
    .max(limits.promptBytes)
    .default(64 * 1024)
    .describe("The most that one specialist's prompt files may hold"),
}

const optionsSchema = z.object(optionsShape)

/** The config document as it is written: versions 1 to 3 of dsh-legion's, and Muster's own settings. */
export const configSchema = z.strictObject({
  $schema: z.string().optional(),
  configVersion: z.literal([1, 2, 3]).optional(),
  ...optionsShape,
  ...entriesShape,
  defaultSpecialist: nameSchema.optional().describe('For a call that names no specialist'),
  defaultProfile: nameSchema.optional(),
  catalogLayers: z
    .array(z.union([z.literal(externalAgentsLayer.id), layerSchema]))
    .max(limits.catalogLayers)
    .superRefine(distinctIds)
    .default([]),
  ...settingsShape,
})

/** A valid config with its layers stacked, in the spelling of version 3. Plain JSON. */
export interface ParsedConfig extends z.infer<typeof optionsSchema>, Catalog {
  defaultSpecialist?: string
  settings: Settings
  /** Absent when `settings` holds only the default, which a repository's muster.yaml may replace. */
  writtenCheckMinutes?: number
  /** One for each legacy key in the document. */
  hints: Fault[]
}

export function parseConfig(value: unknown): ParsedConfig {
  const written = validate(configSchema, value ?? {})
  const stack = new LayerStack()
  // A document that lists specialists gets no built-in ones, because those could widen its policy.
  const listsOwn = Boolean(written.specialists ?? written.profiles)
  if (!listsOwn) stack.add(layerSchema.parse(builtInSpecialists), '')
  stack.add(layerSchema.parse(builtInStrategies), '')
  written.catalogLayers.forEach((layer, index) =>
    stack.add(
      typeof layer === 'string' ? layerSchema.parse(externalAgentsLayer) : layer,
      `catalogLayers[${index}].`,
    ),
  )
  stack.add({ ...written, id: 'config' }, '')

  const defaultSpecialist =
    stack.read<'defaultSpecialist', string>(written, 'defaultSpecialist', '') ??
    (!listsOwn && stack.catalog.specialists.quick ? 'quick' : undefined)
  const setsCheckMinutes = Reflect.get(Object(value), 'checkMinutes') !== undefined
  const config: ParsedConfig = {
    ...optionsSchema.parse(written),
    ...stack.catalog,
    ...(defaultSpecialist !== undefined && { defaultSpecialist }),
    settings: settingsSchema.strip().parse(written),
    ...(setsCheckMinutes && { writtenCheckMinutes: written.checkMinutes }),
    hints: [...stack.legacyUsed].map((key) => ({
      code: 'legacy_key',
      what: `${legacyKeys[key]} is the old name of ${key}.`,
      next: 'It still works; rename it when you like.',
    })),
  }
  const faults = [...stack.faults, ...unknownNames(config)]
  if (faults.length > 0) throw new Refusal(shortlist(faults))
  return config
}

function* unknownNames({ defaultSpecialist, specialists, resourceRoots }: ParsedConfig): Iterable<Fault> {
  if (defaultSpecialist !== undefined && !entryNamed(specialists, defaultSpecialist))
    yield {
      code: 'unknown_specialist',
      what: `The default specialist "${defaultSpecialist}" is not defined.`,
      next: suggest(defaultSpecialist, Object.keys(specialists)),
    }
  for (const [name, { promptFiles }] of Object.entries(specialists))
    for (const { root } of promptFiles)
      if (entryNamed(resourceRoots, root) === undefined)
        yield {
          code: 'unknown_root',
          what: `Specialist "${name}" reads a prompt file from "${root}", which is not in resourceRoots.`,
          next: 'Add the root, or correct its name.',
        }
}

/** A config with its prompt files read. Plain JSON. */
export interface LoadedConfig extends ParsedConfig {
  /** The text of each specialist's prompt files, in order. */
  prompts: Record<string, string[]>
}
