import * as z from 'zod'
import { actions } from './actions.ts'
import { identifier } from './fields.ts'
import { limits } from './limits.ts'
import { planSchema, taskSchema } from './plan.ts'

/** Fields that are left out stay absent, rather than taking their defaults. */
function someFieldsOf<Schema extends z.ZodObject>({ shape }: Schema) {
  const fields = Object.entries<z.ZodType>(shape).map(([key, field]) => [
    key,
    (field instanceof z.ZodDefault ? (field.unwrap() as z.ZodType) : field).optional(),
  ])
  return z.strictObject(Object.fromEntries(fields)) as z.ZodType as z.ZodType<Partial<z.output<Schema>>>
}

// The `changes` that decisions take.
export const reworkRaise = z.strictObject({ maxRework: z.int().min(1).max(limits.reworks).optional() })
export const addition = z.strictObject({ tasks: z.array(taskSchema).min(1).max(limits.tasks) })
export const replacement = someFieldsOf(taskSchema)
export const reassignment = z.strictObject({ author: identifier.optional(), reviewer: identifier.optional() })

export const taskAmendment = someFieldsOf(
  taskSchema.pick({
    objective: true,
    acceptance: true,
    checks: true,
    scope: true,
    outputs: true,
    review: true,
    kind: true,
    queue: true,
  }),
)

export const missionAmendment = someFieldsOf(
  planSchema.pick({ checks: true, setup: true, teardown: true, checkMinutes: true }),
)

export type Action = (typeof actions)[number]

export const controlSchema = z.strictObject({
  action: z.enum(actions),
  task: z.string().optional(),
  reason: z.string().trim().max(limits.textChars).default(''),
  changes: z.record(z.string(), z.unknown()).default({}),
})

export type Control = z.output<typeof controlSchema>
