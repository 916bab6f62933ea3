import * as z from 'zod'
import { configSchema } from './config.ts'
import { planSchema } from './plan.ts'
import { projectFileSchema } from './project-file.ts'

const validators = { plan: planSchema, config: configSchema, project: projectFileSchema }

/** The schema is for editors, and draft 7 is the version that all of them read. */
export const jsonSchemaOf = (document: keyof typeof validators): string =>
  JSON.stringify(z.toJSONSchema(validators[document], { io: 'input', target: 'draft-7' }), null, 2)
