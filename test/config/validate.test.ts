import { describe, expect, test } from 'vitest'
import * as z from 'zod'
import { parseDocument } from '../../schemas/document.ts'
import { limits } from '../../schemas/limits.ts'
import { faultText } from '../../support/refusal.ts'
import { faultsOf, nearest, validate } from '../../schemas/validate.ts'

describe('parseDocument', () => {
  test('a BOM, CRLF and comments change nothing', () => {
    const clean = 'goal: |\n  one\n  two\nlist: [a]\n'
    const saved = `\uFEFF# note\n\n${clean}`.replaceAll('\n', '\r\n')
    expect(parseDocument(saved, 'plan')).toEqual({ goal: 'one\ntwo\n', list: ['a'] })
    expect(parseDocument('\uFEFF{\r\n\t"a": [1]\r\n}', 'plan')).toEqual({ a: [1] })
    expect(parseDocument(clean.replaceAll('\n', '\r'), 'plan')).toEqual({ goal: 'one\ntwo\n', list: ['a'] })
    const commented = '\uFEFF// Mine\r\n{\r\n\t/* why */ "scope": ["src/**/a//b"] // all\r\n}'
    expect(parseDocument(commented, 'plan.json')).toEqual({ scope: ['src/**/a//b'] })
    expect(parseDocument('# nothing\n', 'plan')).toBeUndefined()
  })

  test.each([
    '! grep -q console.log add.js',
    `grep -q "it's #1" notes.txt`,
    '[ -f built.js ]',
    'grep -q name: it package.yaml',
  ])('refuses the unquoted command %s, and its advice gives that command', (command) => {
    const faultOf = (text) => {
      try {
        parseDocument(text, 'plan.yml')
      } catch (error) {
        return error.faults[0]
      }
    }
    const { what, next } = faultOf(`tasks:\r\n  - checks:\r\n      - npm test\r\n      - ${command}\r\n`)
    expect(what).toContain('line 4')
    expect(parseDocument(`checks:\n  - ${next.replace('Put it in quotes: ', '')}`, 'plan.yml')).toEqual({
      checks: [command],
    })
  })

  test('refuses a command that a comma would cut in two', () => {
    expect(() => parseDocument('checks: [eslint --ext .js,.ts src]', 'plan.yml')).toThrow('Put it in quotes')
    expect(parseDocument('checks: [make,npm test, tsc]', 'plan.yml').checks).toHaveLength(3)
  })

  test('takes comments and anchors beside commands', () => {
    const text = `setup: npm ci # it's quick\nchecks:\n  - &lint grep "a" b # lint\n  - *lint\n`
    expect(parseDocument(text, 'plan.yml')).toEqual({ setup: 'npm ci', checks: ['grep "a" b', 'grep "a" b'] })
  })

  test.each([
    ['a: 1\nb: 2\na: 3\n', /plan\.yml .* line 3.*unique/],
    ['{"a": 1,\n"a": 2}', /line 2/],
    ['a: 1\nb: [1\n', /line 3/],
    ['a: 1\n---\nb: 2\n', /line 2.*second document/],
    ['a: !!js process.cwd()\n', /line 1.*tag/],
    ['a: *gone\n', /gone/],
    ['x'.repeat(limits.documentBytes + 1), /larger than/],
  ])('refuses broken document %#', (text, message) => {
    expect(() => parseDocument(text, 'plan.yml')).toThrow(message)
    expect(() => parseDocument(text, 'plan.yml')).toThrow('[unreadable_document]')
  })
})

describe('validate', () => {
  const schema = z.strictObject({
    goal: z.string().min(1),
    members: z.union([z.int().min(1), z.array(z.strictObject({ name: z.string() }))]).optional(),
    tasks: z.array(z.strictObject({ needs: z.array(z.string()).max(1) })).default([]),
    names: z.record(z.string().regex(/^[a-z]+$/, 'Use letters'), z.boolean()).optional(),
    stage: z
      .discriminatedUnion('kind', [
        z.object({ kind: z.literal('fanout') }),
        z.object({ kind: z.literal('one') }),
      ])
      .optional(),
  })
  const said = (fields) => faultsOf(schema, { goal: 'g', ...fields }).map(faultText)

  test.each([
    [{ goal: undefined }, '[missing_field] goal is missing. Add it: text.'],
    [{ goal: 3 }, '[invalid_field] goal must be text, not 3. Put it in quotes.'],
    [{ goal: '' }, '[invalid_field] goal is empty. Fill it in.'],
    [{ task: [] }, '[unknown_field] task is not a known field. Did you mean "tasks"?'],
    [{ tasks: [{ needs: ['a', 'b'] }] }, 'tasks[0].needs must have at most 1 entries, not 2.'],
    [{ members: 'x' }, 'members must be a number or a list, not "x".'],
    [{ members: 0 }, 'members must be at least 1, not 0.'],
    [{ members: 1.5 }, 'members must be a whole number'],
    [{ members: [{ name: 'a', nmae: 'b' }] }, 'members[0].nmae is not a known field. Did you mean "name"?'],
    [{ members: [{}] }, '[missing_field] members[0].name is missing.'],
    [{ names: { A1: true } }, 'names.A1 cannot be "A1". Use letters.'],
    [
      { stage: { kind: 'fan-out' } },
      'stage.kind must be "fanout" or "one", not "fan-out". Did you mean "fanout"?',
    ],
    [{ stage: {} }, '[missing_field] stage.kind is missing.'],
  ])('%j', (fields, message) => {
    expect(said(fields)).toEqual([expect.stringContaining(message)])
  })

  test('returns the parsed value, or throws every fault at once', () => {
    expect(validate(schema, { goal: 'g' })).toEqual({ goal: 'g', tasks: [] })
    expect(() => validate(schema, { gaol: 'g' })).toThrow(/missing_field.*\n.*unknown_field/)
  })

  test('lists at most 50 faults', () => {
    const faults = said({ tasks: Array.from({ length: 80 }, () => ({})) })
    expect(faults).toHaveLength(50)
    expect(faults.at(-1)).toContain('31 more faults')
  })

  test('nearest suggests only what is close', () => {
    expect(nearest('max_depth', ['maxDepth', 'maxTokens'])).toBe('maxDepth')
    expect(nearest('banana', ['maxDepth', 'id'])).toBeUndefined()
  })
})
