import * as z from 'zod'
import { budgetSchema } from './budget.ts'

const perMillion = z.number().nonnegative()

/** Muster's own keys in the config document, beside those of the specialist catalog. */
export const settingsShape = {
  budget: budgetSchema.default({}).describe('For a mission whose plan sets no such limit'),
  taskBudget: budgetSchema.default({}).describe('For a task that sets no such limit'),
  prices: z
    .record(
      z.string(),
      z.strictObject({ input: perMillion, cached: perMillion.optional(), output: perMillion }),
    )
    .default({})
    .describe('US dollars per million tokens, by "provider/model" or "model"'),
  authorizedWorkspaces: z
    .array(z.string().min(1))
    .default([])
    .describe("Roots under which a mission may run, besides its conversation's directory"),
  checkMinutes: z.number().positive().max(1440).default(15).describe('A check that runs longer is red'),
  silenceMinutes: z
    .number()
    .positive()
    .max(1440)
    .default(20)
    .describe('A member that shows no activity for this long is replaced'),
  parallelChecks: z.int().min(1).max(64).optional().describe('Default: the number of cores'),
  allowUnconfined: z.boolean().default(false).describe('Start missions where the host has no sandbox'),
}

export const settingsSchema = z.strictObject(settingsShape)
export type Settings = z.infer<typeof settingsSchema>
export type Prices = Settings['prices']
