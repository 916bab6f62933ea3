// The three things that the delegation tool can be asked.
import * as z from 'zod'
import { budgetSchema } from '../../schemas/budget.ts'
import { limits } from '../../schemas/limits.ts'
import { refusal } from '../../support/refusal.ts'
import { paceSchema } from '../../specialists/strategy.ts'
import { meantArguments } from '../../schemas/tool-schema.ts'
import { validate } from '../../schemas/validate.ts'

const prose = z.string().max(limits.promptChars).regex(/\S/, 'Write something here')
const count = z.int().positive()
const common = { description: z.string().optional(), run_in_background: z.boolean().optional() }

const delegationSchema = z.strictObject({
  kind: z.enum(['specialist', 'profile']).optional(),
  specialist: z.string().optional(),
  profile: z.string().optional(),
  prompt: prose,
  budget: budgetSchema.default({}),
  ...common,
})

const strategySchema = z.strictObject({
  kind: z.literal('strategy').optional(),
  strategy: z.string(),
  objective: prose,
  limits: z
    .strictObject({ maxAgents: count, maxConcurrent: count, deadlineMs: count, maxOutputBytes: count })
    .partial()
    .default({}),
  budget: budgetSchema.default({}),
  execution: z
    .strictObject({ durability: z.enum(['ephemeral', 'journal']), advancement: paceSchema.optional() })
    .optional(),
  ...common,
})

export const actionSchema = z.enum(['inspect', 'steer', 'resume', 'cancel'])

const controlSchema = z.strictObject({
  action: actionSchema,
  run: z.string().optional(),
  prompt: prose.optional(),
  ...common,
})

const anyCall = z
  .object({
    ...controlSchema.shape,
    ...strategySchema.shape,
    ...delegationSchema.shape,
  })
  .partial()

export type DelegationCall = z.infer<typeof delegationSchema>
export type StrategyCall = z.infer<typeof strategySchema>
export type ControlCall = z.infer<typeof controlSchema>

export function parseCall(given: unknown): DelegationCall | StrategyCall | ControlCall {
  const args = meantArguments(anyCall, given)
  const has = (...keys: string[]) => keys.some((key) => key in Object(args))
  if (has('action')) return validate(controlSchema, args)
  if (!has('strategy') && Reflect.get(Object(args), 'kind') !== 'strategy') {
    const call = validate(delegationSchema, args)
    const { profile, specialist = profile } = call
    if (profile === undefined || profile === specialist) return { ...call, specialist }
    throw refusal('conflicting_fields', 'specialist and profile name two specialists.', 'Keep specialist.')
  }
  if (!has('specialist', 'profile', 'prompt')) return validate(strategySchema, args)
  throw refusal(
    'conflicting_fields',
    'A strategy takes no specialist and no prompt.',
    'Put the task in objective.',
  )
}
