// Providers that fail, push back and limit output.
import { execFileSync } from 'node:child_process'
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { expect, onTestFinished, test } from 'vitest'
import { freePort } from '../../support/free-port.ts'
import { roughMission } from '../../tools/rough-mission.ts'
import { bash, call, dropStream, fail, say, startModel } from '../../tools/scripted-model.ts'
import { isRunning } from '../dsh/rig/rig.ts'
import { defaultModel, hostEnv } from '../support/host.ts'
import { diligent, project, submit, task } from '../support/project.ts'
import { scratch } from '../support/scratch.ts'
import { by, decisionsDue, gate } from './support.ts'

const tasks = (...ids) => ids.map((id) => task(id))
const sessionsOf = (requests) => new Set(requests.map(({ session }) => session)).size
const waiting = async (p) => (await p.status())?.members?.flatMap(({ job }) => job?.waiting?.code ?? []) ?? []

test.each([
  ['RATE_LIMIT', () => fail(429, 'Slow down'), false],
  ['SERVER', () => fail(503, 'Overloaded'), false],
  ['TRANSPORT', () => dropStream(), true],
])('an outage of %s is waited out, and the status says so', async (code, failure, costs) => {
  let isDown = true
  const p = await project({
    config: { silenceMinutes: 0.25 },
    script: ({ step }) => (isDown && step === 1 ? failure() : undefined),
  })
  const { ended } = p.begin({ tasks: tasks('a', 'b', 'c') })
  await expect.poll(() => waiting(p)).toEqual([code, code, code])
  expect((await p.muster('status')).stdout).toContain(
    `with Ada, Bo, Cy: deepseek-official/${defaultModel} fails with ${code}`,
  )
  isDown = false
  const { json, stderr } = await ended
  expect(json.state, stderr).toBe('completed')
  expect(stderr).toContain('waits for the provider')
  expect(sessionsOf(p.asked('work'))).toBe(3)

  const measured = p.model.requests.filter(({ usage }) => usage)
  const unknown = costs ? p.model.requests.length - measured.length : 0
  const billed = measured.reduce((sum, { usage }) => sum + usage.input + usage.output, 0)
  const { tokens, reserved } = json.usage
  expect(json.usage).toMatchObject({ requests: measured.length + unknown, unknown })
  expect([tokens - reserved.input - reserved.output, reserved.output > 0]).toEqual([billed, costs])
  for (const command of ['status', 'report'])
    expect((await p.muster(command)).stdout.includes('reserved')).toBe(costs)
})

test('an outage that lasts too long asks for a decision, and the conversation goes on after it', async () => {
  let isDown = true
  const p = await project({
    config: { outageMinutes: 0.03 },
    script: ({ step }) => (isDown && step === 1 ? fail(500, 'Down for repairs') : undefined),
  })
  const { json } = await p.run({ tasks: tasks('a') })
  expect(decisionsDue(json)).toEqual(['a provider_failed'])
  expect(json.notices[0].message).toMatch(/for 0.03 minutes.*Down for repairs/)
  isDown = false
  expect((await p.resume()).json.state).toBe('completed')
  expect(sessionsOf(p.asked('work'))).toBe(1)
})

test('a provider that nobody listens for costs nothing', async () => {
  const port = await freePort()
  const p = await project({ env: { DEEPSEEK_BASE_URL: `http://127.0.0.1:${port}` } })
  const { ended } = p.begin({ budget: { tokens: 100_000, steps: 3 }, tasks: tasks('a') })
  await expect.poll(() => waiting(p)).toEqual(['TRANSPORT'])
  expect((await p.status()).usage).toMatchObject({ tokens: 0, requests: 0 })
  const model = await startModel(diligent, { port })
  onTestFinished(() => model.close())
  expect((await ended).json).toMatchObject({ state: 'completed', usage: { requests: 3, unknown: 0 } })
})

test('a spare route is tried in an outage, also one that Retry-After announces', async () => {
  const routes = ['deepseek-v4-pro', defaultModel].map((model) => ({
    id: model.replaceAll('.', '-'),
    provider: 'deepseek-official',
    model,
  }))
  const p = await project({
    config: { specialists: { spared: { description: 'Has a spare', routes } } },
    script: ({ model }) =>
      model === routes[0].model ? fail(429, 'Slow down', { 'retry-after': '61' }) : undefined,
  })
  const members = [{ specialist: 'spared' }, { specialist: 'spared' }]
  const { json, stderr } = await p.run({ members, tasks: tasks('a') })
  expect(json.state, stderr).toBe('completed')
  expect(p.model.requests.map(({ model }) => model)).toEqual([
    routes[0].model,
    ...Array(3).fill(defaultModel),
  ])
})

test('with no spare route, a long Retry-After is waited for', async () => {
  const p = await project({ script: () => fail(429, 'Slow down', { 'retry-after': '610' }) })
  p.begin({ tasks: tasks('a') })
  await expect.poll(() => waiting(p)).toEqual(['RATE_LIMIT'])
  expect([p.model.requests.length, decisionsDue(await p.status())]).toEqual([1, []])
})

test('a Retry-After as long as the limit is followed by a try', async () => {
  const replies = [fail(429, 'Slow down', { 'retry-after': '3' })]
  const p = await project({ config: { outageMinutes: 0.05 }, script: () => replies.shift() })
  expect((await p.run({ tasks: tasks('a') })).json.state).toBe('completed')
})

test('the planner waits too, and is reminded if it only talks', async () => {
  const plan = { goal: 'Write a', members: '3', setup: '', draft: 'false', tasks: JSON.stringify(tasks('a')) }
  const replies = [...Array(4).fill(fail(503)), say('Here is my plan.'), call('swarm_launch', plan)]
  const p = await project({ script: by({ primary: () => replies.shift() }) })
  const { json, stderr } = await p.muster('run', 'Write a', '--json')
  expect([json.state, json.members.length], stderr).toEqual(['completed', 3])
  expect(stderr).toContain('The planner waits for the provider')
})

test('a reply that is empty, or that the provider had no resources for, is asked for again', async () => {
  const replies = [{ text: 'I', finish: 'insufficient_system_resource' }, say('')]
  const p = await project({ script: () => replies.shift() })
  const { json, stderr } = await p.run({ tasks: tasks('a') })
  expect([json.state, p.asked('work').length, sessionsOf(p.asked('work'))], stderr).toEqual([
    'completed',
    4,
    1,
  ])
})

test('the cap leaves room for thinking and grows after a cut, of which the model is told', async () => {
  const thinking = (output) => [bash('touch a.txt b.txt'), submit(), { usage: { output } }]
  const p = await project({
    script: by({ 'work a': () => thinking(40_000), 'work b': () => thinking(100_000) }),
  })
  const { json, stderr } = await p.run({ tasks: [task('a'), task('b', { maxRework: 0 })] })
  expect(json.state, stderr).toBe('completed')
  expect(p.asked('work', 'a')).toHaveLength(1)
  expect(p.asked('work', 'b').map(({ maxTokens }) => maxTokens)).toEqual([65_536, 131_072])
  expect(p.asked('work', 'b')[1].lastMessage).toContain('cut off at 65,536 output tokens')
})

test('a cap that the provider refuses shrinks for the whole team, and a reply that cannot fit ends', async () => {
  const refusal = fail(400, 'Invalid max_tokens value, the valid range of max_tokens is [1, 16384]')
  const endless = say('On and on', { usage: { output: 1e6 } })
  const p = await project({
    script: ({ maxTokens, task }) => (maxTokens > 16_384 ? refusal : task === 'b' ? endless : undefined),
  })
  const { json } = await p.run({ tasks: [task('a'), task('b', { needs: ['a'] })] })
  expect([json.tasks[0].state, decisionsDue(json)]).toEqual(['accepted', ['b member_failed']])
  expect(json.notices[0].message).toContain('cut off at the limit on output tokens')
  expect(p.model.requests.slice(1).every(({ maxTokens }) => maxTokens === 16_384)).toBe(true)
  expect(p.asked('work', 'b')[1].lastMessage).toContain('write a long file in several parts')
})

test.each([
  ['a limit of its own is no reason to compact', [900, 900], []],
  ['a context that fills up is', [900, 850], ['compaction']],
])('a server cuts replies short of their cap: %s', async (_, limits, chores) => {
  const cuts = limits.map((cutAt) => ({ ...say('On and on', { usage: { output: 5000 } }), cutAt }))
  const replies = [1, 2, 3].map((count) => bash(`seq ${1500 + count}`)).concat(cuts)
  const p = await project({ script: by({ work: () => replies.shift() ?? [bash('touch a.txt'), submit()] }) })
  const { json, stderr } = await p.run({ tasks: tasks('a') })
  expect([json.state, p.model.chores.map(({ chore }) => chore)], stderr).toEqual(['completed', chores])
  expect(p.asked('work')[4].lastMessage).toMatch(/cut off at 900 output tokens.*be brief/)
})

test('replies that the host cannot read, and a context that nothing fits, end in a notice that says so', async () => {
  const full = fail(
    400,
    'request (4100 tokens) exceeds the available context size (4096 tokens), try increasing it',
  )
  const p = await project({ script: ({ task }) => (task === 'a' ? say('') : full) })
  const { json } = await p.run({ tasks: tasks('a', 'b') })
  expect(decisionsDue(json)).toEqual(['a member_failed', 'b member_failed'])
  expect([p.asked('work', 'a').length, JSON.stringify(json.notices)]).toEqual([
    10,
    expect.stringContaining('contextWindow'),
  ])
  const { stderr } = await p.muster('run', 'Plan it')
  expect(stderr).toMatch(/not_launched.*4096 tokens.*Check the provider/)
})

test('the default budgets leave room for 200 steps of 150,000 tokens', async () => {
  const usage = { input: 150_000, cached: 148_500, output: 500 }
  const work = ({ step }) =>
    step < 199 ? call('glob', { pattern: `${step}.md` }, { usage }) : [bash('touch a.txt'), submit()]
  const p = await project({ script: by({ work }) })
  const { json, stderr } = await p.run({ tasks: tasks('a') })
  expect([json.state, json.usage.requests, json.notices], stderr).toEqual(['completed', 201, []])
})

test.each([1, 2, 3])('a mission completes by itself when the model is rough, with seed %d', async (seed) => {
  const env = hostEnv({ env: { DEEPSEEK_BASE_URL: 'http://127.0.0.1:1' } })
  const { faults, met, log } = await roughMission(seed, scratch(), env)
  expect(faults, log).toEqual([])
  expect(Object.keys(met)).not.toEqual([])
})

test('a host that is suspended for longer than its limits loses neither a check nor a member', async () => {
  const [begun, resumed] = [gate(), gate()]
  const flag = join(scratch(), 'resumed')
  const p = await project({
    config: { silenceMinutes: 0.2 },
    script: by({ 'work b': () => (begun.open(), resumed.opened) }),
  })
  const waits = `until [ -e ${flag} ]; do sleep 0.1; done`
  const { child, ended } = p.begin({
    checkMinutes: 0.2,
    tasks: [task('a', { checks: [`${waits}; test -f a.txt`] }), task('b')],
  })
  await begun.opened
  await expect.poll(() => isRunning(waits)).toBe(true)
  const host = Number(execFileSync('pgrep', ['-P', String(child.pid)], { encoding: 'utf8' }))
  process.kill(host, 'SIGSTOP')
  await sleep(13_000)
  process.kill(host, 'SIGCONT')
  await sleep(500) // Timers that are overdue fire first.
  writeFileSync(flag, '')
  resumed.open()
  const { json, stderr } = await ended
  expect([json.state, json.notices, json.tasks[0].reworks], stderr).toEqual(['completed', [], 0])
  expect(sessionsOf(p.asked('work', 'b'))).toBe(1)
})
