import leven from 'leven'
import type * as z from 'zod'
import { Refusal, type Fault } from '../support/refusal.ts'
import { jsonFault, looksLikeJson } from './json.ts'

type Issue = z.core.$ZodIssue
type Path = readonly PropertyKey[]

const listedFaults = 50

/** A name without what only spells it: case, hyphens, underscores and spaces. */
export const bareName = (name: string): string => name.toLowerCase().replace(/[-_ ]/g, '')

/** The candidate that `word` is most likely a misspelling of, if any is close. */
export function nearest(word: string, candidates: Iterable<string>): string | undefined {
  const wanted = bareName(word)
  let best: string | undefined
  let least = Math.max(2, Math.floor(wanted.length / 3)) + 1
  for (const candidate of candidates) {
    const distance = leven(wanted, bareName(candidate), { maxDistance: least })
    if (distance < least && distance < Math.max(wanted.length, candidate.length)) {
      best = candidate
      least = distance
    }
  }
  return best
}

/** The next step after an unknown name: its nearest spelling, or else the choices. */
export function suggest(word: string, candidates: Iterable<string>): string {
  const choices = [...candidates]
  const near = nearest(word, choices)
  if (near !== undefined) return `Did you mean "${near}"?`
  if (choices.length === 0) return 'Remove it.'
  return `Choose from: ${choices.slice(0, 40).join(', ')}${choices.length > 40 ? ', …' : ''}.`
}

/** A place in a document, such as `tasks[2].needs`. */
const pathText = (path: Path): string =>
  path
    .map((key) => {
      if (typeof key === 'number') return `[${key}]`
      return /^[\w-]{1,80}$/.test(String(key)) ? `.${String(key)}` : `[${shown(key)}]`
    })
    .join('')
    .replace(/^\./, '')

/** Everything that is wrong with `value`. A refinement may give its own `params: {code, next}`. */
export function faultsOf(schema: z.ZodType, value: unknown): Fault[] {
  const { error } = schema.safeParse(value, parseOptions)
  return error ? describeAll(error) : []
}

/** The parsed value, or one refusal with every fault. */
export function validate<Schema extends z.ZodType>(schema: Schema, value: unknown): z.output<Schema> {
  const result = schema.safeParse(value, parseOptions)
  if (result.success) return result.data
  throw new Refusal(describeAll(result.error))
}

/** The first faults of a long list, and a count of the rest. */
export function shortlist(faults: readonly Fault[]): Fault[] {
  if (faults.length <= listedFaults) return [...faults]
  const what = `${faults.length - listedFaults + 1} more faults are not listed.`
  return [...faults.slice(0, listedFaults - 1), { code: 'more_faults', what, next: 'Fix these first.' }]
}

/** A finished issue no longer knows its schema, so the keys that were allowed travel in its message. */
const carryKeys: z.core.$ZodErrorMap = (issue) => {
  const def = issue.inst?._zod.def
  if (issue.code !== 'unrecognized_keys' || !def || !('shape' in def)) return undefined
  return Object.keys(def.shape ?? {}).join(' ')
}

const parseOptions = { reportInput: true, error: carryKeys }

const describeAll = ({ issues }: z.ZodError) => shortlist(issues.flatMap((issue) => describe(issue, [])))

function describe(issue: Issue, parent: Path): Fault[] {
  const path = [...parent, ...issue.path]
  const place = pathText(path) || 'The input'
  const invalid = (what: string, next: string): Fault[] => [
    { code: 'invalid_field', what: `${place} ${what}.`, next },
  ]
  const mustBe = (wanted: string, input: unknown, hint = ''): Fault[] =>
    input === undefined
      ? [{ code: 'missing_field', what: `${place} is missing.`, next: `Add it: ${wanted}.` }]
      : invalid(`must be ${wanted}, not ${shown(input)}`, hint || 'Correct it.')
  const among = (values: readonly unknown[], input: unknown) => {
    const near = typeof input === 'string' ? nearest(input, values.map(String)) : undefined
    return mustBe(either(values.map(shown)), input, near && `Did you mean "${near}"?`)
  }

  switch (issue.code) {
    case 'unrecognized_keys':
      return issue.keys.map((key) => ({
        code: 'unknown_field',
        what: `${pathText([...path, key])} is not a known field.`,
        next: suggest(key, issue.message.split(' ').filter(Boolean)),
      }))
    case 'invalid_type': {
      const { input } = issue
      const broken = typeof input === 'string' && looksLikeJson(input) && jsonFault(input, `${place} is`)
      if (broken) return [broken]
      const quotable = issue.expected === 'string' && ['number', 'boolean'].includes(typeof issue.input)
      return mustBe(expectation(issue), issue.input, quotable ? 'Put it in quotes.' : '')
    }
    case 'invalid_value':
      return among(issue.values, issue.input)
    case 'too_small':
      if (issue.minimum === 1 && unitOf[issue.origin]) return invalid('is empty', 'Fill it in.')
      return invalid(bound(issue, issue.inclusive ? 'at least' : 'more than', issue.minimum), 'Raise it.')
    case 'too_big':
      return invalid(bound(issue, issue.inclusive ? 'at most' : 'less than', issue.maximum), 'Reduce it.')
    case 'invalid_key':
      return issue.issues.flatMap((inner) => describe(inner, path))
    case 'invalid_union': {
      if (issue.discriminator !== undefined && 'options' in issue && Array.isArray(issue.options))
        return among(issue.options, Reflect.get(Object(issue.input), issue.discriminator))
      // The branch that accepts the value's type, and has the fewest faults, is the one that the author meant.
      const [meant] = issue.errors
        .filter((branch) => !branch.some(isMismatch))
        .sort((a, b) => a.length - b.length)
      if (meant) return meant.flatMap((inner) => describe(inner, path))
      return mustBe(expectation(issue), issue.input)
    }
    case 'custom': {
      const { code = 'invalid_field', next = 'Correct it.' }: Partial<Fault> = issue.params ?? {}
      return [{ code, what: `${place}: ${issue.message.replace(/\.$/, '')}.`, next }]
    }
    case 'invalid_format':
    case 'invalid_element':
    case 'not_multiple_of':
      return invalid(`cannot be ${shown(issue.input)}`, `${issue.message.replace(/\.$/, '')}.`)
  }
}

const isMismatch = (issue: Issue) =>
  issue.path.length === 0 &&
  (issue.code === 'invalid_value' ||
    issue.code === 'invalid_type' ||
    (issue.code === 'invalid_union' && issue.errors.every((branch) => branch.some(isMismatch))))

const typeNames: Record<string, string> = {
  string: 'text',
  number: 'a number',
  int: 'a whole number',
  boolean: 'true or false',
  array: 'a list',
  object: 'an object',
  record: 'an object',
}

function expectation(issue: Issue): string {
  if (issue.code === 'invalid_value') return either(issue.values.map(shown))
  if (issue.code === 'invalid_union') return either(issue.errors.flat().filter(isMismatch).map(expectation))
  return issue.code === 'invalid_type' ? (typeNames[issue.expected] ?? issue.expected) : 'valid'
}

const unitOf: Record<string, string> = { string: 'characters', array: 'entries' }

function bound(
  { origin, input }: { origin: string; input?: unknown },
  relation: string,
  limit: number | bigint,
) {
  return typeof input === 'string' || Array.isArray(input)
    ? `must have ${relation} ${limit} ${unitOf[origin]}, not ${input.length}`
    : `must be ${relation} ${limit}, not ${shown(input)}`
}

const either = (choices: readonly string[]) =>
  new Intl.ListFormat('en-GB', { type: 'disjunction' }).format(new Set(choices))

function shown(value: unknown): string {
  if (Array.isArray(value)) return 'a list'
  if (typeof value === 'string') return JSON.stringify(value.length > 60 ? `${value.slice(0, 60)}…` : value)
  return typeof value === 'object' && value !== null ? 'an object' : String(value)
}
