// Reads a model's arguments as they were meant, where only one reading fits the tool's JSON Schema. Anything else
// stays as it is, for validation to name.
import { isObject, parsed } from './json.ts'
import { bareName } from './validate.ts'

export interface JsonSchema {
  type?: unknown
  enum?: unknown[]
  properties?: Record<string, JsonSchema>
  required?: string[]
  items?: JsonSchema
  anyOf?: JsonSchema[]
}

type Fields = Record<string, unknown>

const typeOf = (value: unknown): string => (Array.isArray(value) ? 'array' : typeof value)

const fits = ({ type }: JsonSchema, value: unknown): boolean =>
  value !== null && typeOf(value) === (type === 'integer' ? 'number' : type)

/** `strict`: empty text is a value of its own, and not a field that was left out. */
function meantFields({ properties, required = [] }: JsonSchema, given: Fields, strict: boolean): Fields {
  if (!properties) return given
  const names = Object.keys(properties)
  const fields = Object.entries(given).flatMap(([key, value]): [string, unknown][] => {
    const alike = names.find((name) => bareName(name) === bareName(key) && !Object.hasOwn(given, name))
    const name = names.includes(key) ? key : alike
    if (name === undefined) return [[key, value]]
    const schema = properties[name]!
    const isBlank = value === '' && !(strict && schema.type === 'string')
    const isNull = value === null && typeof schema.type === 'string'
    return (isBlank || isNull) && !required.includes(name) ? [] : [[name, meant(schema, value, strict)]]
  })
  return Object.fromEntries(fields)
}

function meant(schema: JsonSchema, given: unknown, strict: boolean): unknown {
  const { type, anyOf, items = {} } = schema
  const decoded = typeof given === 'string' && type !== 'string' ? parsed(given) : undefined
  if (anyOf) {
    const branch = anyOf.find((each) => fits(each, given)) ?? anyOf.find((each) => fits(each, decoded))
    return branch ? meant(branch, given, strict) : given
  }
  const value = type !== 'string' && fits(schema, decoded) ? decoded : given
  // A number has lost its spelling: 1.10 is 1.1 by now. That does no harm to a name, but would to a file's text.
  if (type === 'string' && Number.isSafeInteger(value) && !strict) return String(value)
  if (schema.enum && typeof value === 'string' && !schema.enum.includes(value))
    return schema.enum.find((choice) => bareName(String(choice)) === bareName(value)) ?? value
  if (type === 'object' && isObject(value)) return meantFields(schema, value, strict)
  if (type !== 'array') return value
  if (Array.isArray(value)) return value.map((item) => meant(items, item, strict))
  // Text may stand for several items, for none, or for a list in another notation. `[ -f x ]` is a shell command.
  const isUnclear =
    typeof value === 'string' && /[,\n]|^\s*(\{\s*["']|\[(?!\[? [^"'])|(null|none)\s*$)/i.test(value)
  return fits(items, value) && !isUnclear ? [meant(items, value, strict)] : value
}

/** `strict` is for tools that are not Muster's, in which the exact text may matter. */
export function asMeant(schema: JsonSchema, args: unknown, { strict = false } = {}): unknown {
  const fields = isObject(args) ? Object.entries(args) : []
  const wrapper = fields.find(
    ([key]) => /^(arguments|input|parameters)$/.test(key) && schema.properties && !schema.properties[key],
  )
  const unwrapped = wrapper && fields.length === 1 && meant(schema, wrapper[1], strict)
  return isObject(unwrapped) ? unwrapped : meant(schema, args, strict)
}
