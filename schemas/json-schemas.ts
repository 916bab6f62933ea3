import * as z from 'zod'
import { configSchema } from './config.ts'
import { planSchema } from './plan.ts'

const validators = { plan: planSchema, config: configSchema }

/** The schema is for editors, and draft 7 is the version that all of them read. */
export const jsonSchemaOf = (document: keyof typeof validators): string =>
  JSON.stringify(z.toJSONSchema(validators[document], { io: 'input', target: 'draft-7' }), null, 2)
