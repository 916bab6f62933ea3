import { expect, test } from 'vitest'
import { parseCall } from '../../actors/delegation/call.ts'
import { asMeant } from '../../schemas/arguments.ts'
import { memberTools } from '../../schemas/member-tools.ts'
import { planSchema } from '../../schemas/plan.ts'
import { toolArguments } from '../../schemas/tool-schema.ts'

const tasks = [{ id: 'a', objective: 'Do it' }]
const plan = (more) => toolArguments(planSchema, { goal: 'Go', tasks, ...more })

test.each([
  [{ members: '3' }, { members: 3 }],
  [{ members: '[{"name": "Al"}]' }, { members: [{ name: 'Al' }] }],
  [{ setup: '', checks: '', teardown: null }, {}],
  [{ tasks: JSON.stringify(tasks) }, {}],
  [{ tasks: tasks[0] }, {}],
  [{ checks: '[ -f a ]' }, { checks: ['[ -f a ]'] }],
  [
    { budget: '{"tokens": "500"}', draft: 'true' },
    { budget: { tokens: 500 }, draft: true },
  ],
  [
    { check_minutes: 5, goal: '42' },
    { checkMinutes: 5, goal: '42' },
  ],
  [
    { tasks: [{ id: 1, objective: 'x', kind: 'Research' }] },
    { tasks: [{ id: '1', objective: 'x', kind: 'research' }] },
  ],
])('%j is taken as %j', (given, meant) => {
  expect(plan(given)).toEqual(planSchema.parse({ goal: 'Go', tasks, ...meant }))
})

test.each([
  [{ checks: 'npm test, npm run lint' }, /^\[invalid_field\] checks must be a list/],
  [{ checks: "['npm test']" }, /^\[invalid_field\] checks must be a list/],
  [{ checks: 'null' }, /^\[invalid_field\] checks must be a list/],
  [{ members: 'three' }, /^\[invalid_field\] members must be/],
  [{ goal: '' }, /^\[invalid_field\] goal is empty/],
  [{ checkMinutes: 1, check_minutes: 2 }, /^\[unknown_field\] check_minutes/],
  [
    { tasks: '[{"id": "a"' },
    /^\[invalid_json\] tasks is not valid JSON: .* at character 11, after: \[\{"id": "a"\. /,
  ],
])('%j is refused in one line', (given, fault) => {
  expect(() => plan(given)).toThrow(new RegExp(`${fault.source}.*$`))
})

test('arguments may come as text or wrapped, and broken ones get one line', () => {
  const submit = (args) => toolArguments(memberTools.swarm_submit, args)
  for (const args of ['{"summary": "x"}', { input: { summary: 'x' } }, { arguments: '{"summary": "x"}' }])
    expect(submit(args)).toEqual({ summary: 'x', deliverables: [] })
  expect(() => submit('{"summary": "x"')).toThrow(/^\[invalid_json\] .* at character 15.*$/)
  expect(parseCall({ prompt: 'Go', run_in_background: 'true', action: '' })).toMatchObject({
    run_in_background: true,
  })
})

test("the exact text stays for a tool that is not Muster's", () => {
  const schema = { type: 'object', properties: { text: { type: 'string' }, count: { type: 'integer' } } }
  expect(asMeant(schema, { text: '', count: '' }, { strict: true })).toEqual({ text: '' })
  expect(asMeant(schema, { text: 1 }, { strict: true })).toEqual({ text: 1 })
})
