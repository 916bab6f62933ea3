// What a repository's muster.yaml may hold. Whoever wrote the repository wrote it, so it is trusted less than a config.
import * as z from 'zod'
import { codingTools } from './member-tools.ts'
import { specialistSchema, nameSchema, type Specialist } from '../specialists/specialist.ts'
import { Refusal } from '../support/refusal.ts'
import { configSchema, type LoadedConfig } from './config.ts'
import { withoutNulls } from './fields.ts'
import { checkFaults } from './plan-check.ts'
import { planSchema } from './plan.ts'
import { faultsOf, shortlist } from './validate.ts'

export const projectFileName = 'muster.yaml'

const ownConfigOnly = { code: 'own_config_only', next: 'It belongs in your own config. Move it there.' }

function withinMemberRights(specialist: Specialist, context: z.RefinementCtx): void {
  const { subagentProvider, queue, toolFilter } = specialist
  const refuse = (field: string, what: string) =>
    context.addIssue({
      code: 'custom',
      path: [field],
      message: `a repository cannot ${what}`,
      params: ownConfigOnly,
    })
  if (subagentProvider !== 'spawn') refuse('subagentProvider', 'choose a backend')
  if (queue !== undefined) refuse('queue', 'name a queue')
  for (const tool of toolFilter?.allow ?? [])
    if (!codingTools.includes(tool)) refuse('toolFilter', `allow the tool "${tool}"`)
}

/** A checkout also holds the user's secrets, as in `.env` and `.git/config`, and a prompt goes to the model. */
const readsOnlyProse = specialistSchema.refine(
  ({ promptFiles }) => promptFiles.every(({ path }) => /\.(md|txt)$/i.test(path)),
  {
    path: ['promptFiles'],
    error: 'a repository can name only .md and .txt files',
    params: { next: 'Rename the file.' },
  },
)

const { $schema, checks, setup, teardown, checkMinutes } = planSchema.shape
const { budget, taskBudget, resourceRoots } = configSchema.shape

export const projectFileSchema = z.strictObject({
  $schema,
  checks: checks.describe('Shell commands that must exit 0, in every mission'),
  setup: setup.describe("Prepares a workspace, before a plan's own setup"),
  teardown: teardown.describe("Undoes the setup, after a plan's own teardown"),
  checkMinutes,
  budget,
  taskBudget,
  specialists: z.record(nameSchema, readsOnlyProse.superRefine(withinMemberRights)).default({}),
  resourceRoots: resourceRoots.describe('Names for the folders that hold prompt files'),
})

type Parsed = z.output<typeof projectFileSchema>

/** A valid muster.yaml with its prompt files read. A repository that has none gets an empty one. */
export type ProjectFile = Parsed & Pick<LoadedConfig, 'prompts'>

const isOwnConfigs = (key: string): boolean =>
  Object.hasOwn(configSchema.shape, key) && !Object.hasOwn(projectFileSchema.shape, key)

/** The document with its defaults, or one refusal with every fault. */
export function parseProjectFile(value: unknown): Parsed {
  const given = withoutNulls(value ?? {})
  const parsed = projectFileSchema.safeParse(given).data
  const misplaced = Object.keys(Object(given) as object).filter(isOwnConfigs)
  const others = Object.entries(Object(given) as object).filter(([key]) => !isOwnConfigs(key))
  const faults = [
    ...misplaced.map((key) => ({ ...ownConfigOnly, what: `A repository cannot set ${key}.` })),
    ...faultsOf(projectFileSchema, misplaced.length > 0 ? Object.fromEntries(others) : given),
    ...checkFaults(parsed?.checks ?? [], 'It'),
  ]
  if (!parsed || faults.length > 0) throw new Refusal(shortlist(faults))
  return parsed
}
