import * as z from 'zod'
import { identifier } from '../schemas/fields.ts'
import { limits } from '../schemas/limits.ts'
import { validate } from '../schemas/validate.ts'
import { inHost, type LaunchOptions } from './run.ts'

const optionsSchema = z.object({
  queue: identifier.optional(),
  name: identifier.optional(),
  concurrency: z.coerce.number().int().min(1).max(limits.members),
})

export function workerCommand(options: LaunchOptions): Promise<void> {
  return inHost({ type: 'worker', ...validate(optionsSchema, options) }, options)
}
