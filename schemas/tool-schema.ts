import * as z from 'zod'
import { Refusal } from '../support/refusal.ts'
import { asMeant, type JsonSchema } from './arguments.ts'
import { withoutNulls } from './fields.ts'
import { jsonFault } from './json.ts'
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

const jsonSchemas = new WeakMap<z.ZodType, JsonSchema>()

/** A model's arguments as it meant them. They are not validated yet, but refused if they are not JSON. */
export function meantArguments(schema: z.ZodType, args: unknown): unknown {
  const broken = typeof args === 'string' && jsonFault(args, 'The arguments are')
  if (broken) throw new Refusal([broken])
  if (!jsonSchemas.has(schema))
    jsonSchemas.set(schema, z.toJSONSchema(schema, { io: 'input', unrepresentable: 'any' }) as JsonSchema)
  return withoutNulls(asMeant(jsonSchemas.get(schema)!, args ?? {}))
}

export const toolArguments = <Schema extends z.ZodType>(schema: Schema, args: unknown): z.output<Schema> =>
  validate(schema, meantArguments(schema, args))
