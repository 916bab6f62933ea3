import { expect, test } from 'vitest'
import { bash, say } from '../../tools/scripted-model.ts'
import { diligent, hang, project, task } from '../support/project.ts'
import { defaultModel } from '../support/host.ts'
import { by, decisionsDue } from './support.ts'

const price = { input: 1, cached: 0.1, output: 4 }
const config = { prices: { [defaultModel]: price } }
const eight = { members: 8, tasks: 'a b c d e f g h'.split(' ').map((id) => task(id)) }

/** What the provider has billed, by its own count. */
function billed({ requests, chores }) {
  const all = [...requests, ...chores].map(({ usage }) => usage)
  const sum = (of) => all.reduce((total, usage) => total + of(usage), 0)
  return {
    steps: all.length,
    tokens: sum(({ input, output }) => input + output),
    usd:
      sum(
        ({ input, cached, output }) =>
          (input - cached) * price.input + cached * price.cached + output * price.output,
      ) / 1e6,
  }
}

const busy = ({ task: id }) => bash(`echo more >> ${id}.txt`)
const greedy = ({ maxTokens }) => bash('true', { usage: { output: maxTokens } })

test.each([
  ['tokens', 20_000, busy],
  ['tokens', 150_000, greedy],
  ['steps', 11, busy],
  ['usd', 0.02, busy],
])('eight members use from 0.7 to all of a budget in %s of %d', async (unit, limit, work) => {
  const p = await project({ config, script: by({ work }) })
  const { code, json, stderr } = await p.run({ ...eight, budget: { [unit]: limit } })
  expect([code, decisionsDue(json)], stderr).toEqual([1, ['budget_exhausted']])
  const spent = billed(p.model)
  expect(spent[unit]).toBeLessThanOrEqual(limit)
  expect(spent[unit]).toBeGreaterThanOrEqual(0.7 * limit)
  expect(json.usage).toMatchObject({
    tokens: spent.tokens,
    requests: spent.steps,
    usd: expect.closeTo(spent.usd, 9),
  })
})

test('one request that outgrows the budget leaves it to the other members', async () => {
  const p = await project({ script: by({ 'work a': () => Array(5).fill(bash('seq 9000')), work: busy }) })
  const { json } = await p.run({ budget: { tokens: 50_000 }, tasks: [task('a'), task('b')] })
  expect([decisionsDue(json), p.asked('work', 'a').length]).toEqual([['budget_exhausted'], 1])
  expect(json.usage.tokens).toBeGreaterThanOrEqual(35_000)
})

test('at the limit work is kept, resuming resets nothing, and a raise goes on', async () => {
  const p = await project({
    script: by({
      work: (request) =>
        request.round === 1
          ? busy(request)
          : [bash('test $(wc -l < a.txt) = 10 && touch kept'), diligent({ ...request, step: 1 })],
    }),
  })
  const { json } = await p.run({ budget: { steps: 10 }, tasks: [task('a', { checks: ['test -f kept'] })] })
  expect(json.notices.map(({ message }) => message)).toEqual([
    'The mission is out of budget; all work is kept. It has used 10 steps of 10 steps.',
    'The mission has used 70% of its 10 steps.',
    'The mission has used 90% of its 10 steps.',
  ])
  expect(await p.resume()).toMatchObject({ code: 1, json: { state: 'blocked', usage: json.usage } })
  expect((await p.decide('raise_budget')).json.text).toBe('The limit is now 20 steps.')
  expect((await p.resume()).json).toMatchObject({ state: 'completed', usage: { requests: 12 } })
})

test('minutes end a task, a check and a mission that hang, and the owner can give a check more', async () => {
  const p = await project({ script: by({ 'work a': hang }) })
  const first = await p.run({
    checkMinutes: 0.001,
    tasks: [
      task('a', { budget: { minutes: 0.02 } }),
      task('b', { maxRework: 0, checks: ['sleep 1 && test -f b.txt'] }),
    ],
  })
  expect(decisionsDue(first.json)).toEqual(['a task_budget_exhausted', 'b rework_exhausted'])
  expect(first.json.notices.map(({ message }) => message).join()).toMatch(
    /Task "a" has used 90% of its 0.02 minutes/,
  )
  await p.decide('cancel', { task: 'a' })
  await p.decide('amend', { changes: { checkMinutes: 5 } })
  expect((await p.resume()).json.state).toBe('completed')

  const { json } = await p.run({ budget: { minutes: 0.01 }, tasks: [task('a')] })
  expect(decisionsDue(json)).toEqual(['budget_exhausted'])
  expect(json.minutes).toBeGreaterThanOrEqual(0.01)
})

test("a reply that was cut at a member's share gets more room the next time", async () => {
  const p = await project({
    script: by({
      work: (request) =>
        request.maxTokens < 10_000
          ? say('Let me think', { usage: { output: 10_000 } })
          : [bash('touch a.txt'), diligent({ ...request, step: 1 })],
    }),
  })
  const { code, stderr } = await p.run({ members: 8, budget: { tokens: 100_000 }, tasks: [task('a')] })
  expect([code, p.asked('work').length], stderr).toEqual([0, 2])
})
