import * as z from 'zod'
import { budgetSchema } from '../schemas/budget.ts'
import { identifier } from '../schemas/fields.ts'
import { limits } from '../schemas/limits.ts'

export const nameSchema = z
  .string()
  .regex(/^[a-z][a-z0-9-]*$/, 'Start with a lower-case letter, then use those, digits and hyphens')

export const relativePathSchema = z
  .string()
  .refine(
    (path) => !/[\0\\]|^[a-z]:/i.test(path) && path.split('/').every((part) => !/^\.{0,2}$/.test(part)),
    {
      message: 'the path must be relative, with forward slashes and no "." or ".." part',
      params: {
        code: 'path_not_confined',
        next: 'Move the file below the directory and name it from there.',
      },
    },
  )

/** A refinement for lists whose entries must differ in `id`. */
export function distinctIds(entries: readonly ({ id: string } | string)[], context: z.RefinementCtx): void {
  const seen = new Set<string>()
  entries.forEach((entry, index) => {
    const id = typeof entry === 'string' ? entry : entry.id
    const params = { code: 'duplicate_id', next: 'Give each its own id.' }
    if (seen.has(id))
      context.addIssue({ code: 'custom', path: [index], message: `"${id}" is used twice`, params })
    seen.add(id)
  })
}

const word = z.string().min(1)
const count = z.int().positive()

const modelShape = {
  provider: word,
  model: word,
  maxTokens: count.optional(),
  reasoningEffort: word.optional(),
}

const routeSchema = z.strictObject({
  id: nameSchema,
  ...modelShape,
  instructions: word.optional(),
  constraints: z
    .strictObject({ minContextTokens: count.optional(), minEffectiveOutputTokens: count.optional() })
    .optional(),
})

export const specialistSchema = z
  .strictObject({
    description: word,
    subagentProvider: word.default('spawn'),
    agentOptions: z.strictObject(modelShape).partial().optional(),
    routes: z.array(routeSchema).min(1).max(limits.routes).superRefine(distinctIds).optional(),
    failover: z.boolean().default(true),
    persona: z.string().optional(),
    promptFiles: z
      .array(z.strictObject({ root: nameSchema, path: relativePathSchema }))
      .max(limits.promptFiles)
      .default([]),
    toolFilter: z
      .strictObject({ allow: z.array(word).optional(), deny: z.array(word).optional() })
      .optional(),
    readOnly: z.boolean().optional(),
    maxDepth: z.union([z.int().nonnegative(), z.literal('provider-managed')]).default(3),
    defaultRunInBackground: z.boolean().default(true),
    result: z.enum(['text', 'findings-v1', 'review-v1', 'plan-delta-v1']).default('text'),
    budget: budgetSchema.default({}),
    queue: identifier
      .optional()
      .describe('The queue of the remote workers that run it as a member of a mission'),
  })
  .refine(({ agentOptions, routes }) => !(agentOptions && routes), {
    message: 'agentOptions and routes cannot be combined',
    params: { code: 'conflicting_fields', next: 'Keep one of them.' },
  })

export type Specialist = z.infer<typeof specialistSchema>
export type RouteCandidate = z.infer<typeof routeSchema>
export type Model = Pick<RouteCandidate, keyof typeof modelShape>

const writingTools = ['write', 'edit', 'str_replace_editor', 'bash']

/** A filter that removes the editing tools implies read-only, so the sandbox keeps a shell from writing too. */
export function isReadOnly({ readOnly, toolFilter: { allow, deny = [] } = {} }: Specialist): boolean {
  if (readOnly !== undefined) return readOnly
  if (deny.includes('write') && deny.includes('edit')) return true
  return allow !== undefined && !allow.some((tool) => writingTools.includes(tool))
}

/** Whether it runs inside the host, where Muster can meter it, confine it and continue it. */
export const isNative = ({ subagentProvider }: Specialist): boolean =>
  subagentProvider === 'spawn' || subagentProvider === 'fork'

/** Its persona, then its prompt files, then the instructions of the route that it starts on. */
export const personaOf = (
  { persona }: Specialist,
  prompts: readonly string[],
  route?: RouteCandidate,
): string => [persona, ...prompts, route?.instructions].filter(Boolean).join('\n\n')
