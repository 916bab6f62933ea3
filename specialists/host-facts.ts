import * as z from 'zod'

const backendSchema = z.strictObject({
  continuable: z.boolean(),
  capabilities: z.strictObject({
    outputSchema: z.boolean(),
    depthLimit: z.boolean(),
    toolFilter: z.boolean(),
    persona: z.boolean(),
  }),
})

const modelSchema = z.strictObject({
  contextWindow: z.int().positive().optional(),
  defaultMaxTokens: z.int().positive().optional(),
  efforts: z.array(z.string()).optional(),
  /** The host would call it, although its list lacks it. */
  unlisted: z.boolean().optional(),
})

/** The file that `--providers` names. */
export const fixtureSchema = z.strictObject({
  version: z.literal(1),
  kind: z.literal('legion-provider-snapshot'),
  /** Despite its name, this holds the subagent backends. */
  providers: z.record(z.string(), backendSchema),
  /** By provider, then model. A provider that lists no model is taken to have any. */
  models: z.record(z.string(), z.record(z.string(), modelSchema)).optional(),
})

/** What a host has. Whatever is left out is unknown, and rules nothing out. */
export type HostFacts = Pick<z.infer<typeof fixtureSchema>, 'providers' | 'models'>
export type ModelFacts = z.infer<typeof modelSchema>
