import * as z from 'zod'

export const budgetSchema = z.strictObject({
  tokens: z.int().positive().optional(),
  steps: z.int().positive().optional(),
  minutes: z.number().positive().optional(),
  usd: z.number().positive().optional(),
})

/** Hard limits. `steps` counts model requests; `tokens` counts all input and output, cached or not. */
export type Budget = z.infer<typeof budgetSchema>
