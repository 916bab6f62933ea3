import * as z from 'zod'
import { withoutNulls } from './fields.ts'
import { validate } from './validate.ts'

type Json = Record<string, unknown>

function compact(schema: Json, described: boolean): Json {
  const { type, enum: choices, description, required, properties, items, anyOf } = schema
  const inner = (each: unknown) => compact(each as Json, described)
  return {
    type,
    enum: choices,
    description: described ? description : undefined,
    properties:
      properties && Object.fromEntries(Object.entries(properties).map(([key, each]) => [key, inner(each)])),
    items: items && inner(items),
    anyOf: (anyOf as unknown[] | undefined)?.map(inner),
    required,
  }
}

/**
 * Keeps only the schema's shape, because every request pays for each byte. Refusals explain bounds and
 * patterns.
 */
export const toolParameters = (schema: z.ZodType, described = true): Json =>
  JSON.parse(JSON.stringify(compact(z.toJSONSchema(schema, { io: 'input' }), described))) as Json

export const toolArguments = <Schema extends z.ZodType>(schema: Schema, args: unknown): z.output<Schema> =>
  validate(schema, withoutNulls(args ?? {}))
