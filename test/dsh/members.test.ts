import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { bash, call, dropStream, fail, say } from '../../tools/scripted-model.ts'
import { defaultModel, hostEnv } from '../support/host.ts'
import { scratch } from '../support/scratch.ts'
import { defaultTools, isRunning, longSleep, queuedModel, startRig } from './rig/rig.ts'

const model = await queuedModel()
const env = { ...hostEnv(model), NODE_TEST_CONTEXT: 'child-v8' }
mkdirSync(env.DSH_HOME)
// An endless retry policy, which must not hold for members.
const retryPolicy = { mode: 'always', backoff: { initialDelayMs: 1, maxDelayMs: 1 } }
writeFileSync(join(env.DSH_HOME, 'settings.yaml'), JSON.stringify({ 'llm-deepseek': { retryPolicy } }))
const rig = await startRig(env)

const flash = { provider: 'deepseek-official', model: defaultModel }
const pro = { provider: 'deepseek-official', model: 'deepseek-v4-pro' }
const submit = call('swarm_submit', { summary: 'Done' })
const results = ({ id }) =>
  model
    .of(id)
    .at(-1)
    .messages.flatMap((m) => (m.role === 'tool' ? [m.content] : []))
const models = ({ id }) => model.of(id).map((request) => request.model)
const never = (request) =>
  new Promise((resolve) => request.signal.addEventListener('abort', () => resolve(say(''))))

describe('a member', () => {
  test('works in its directory with its environment, and a tool ends its turn', async () => {
    const replies = [
      call('write', { file_path: 'a.txt', content: 'one' }),
      bash('echo "$PORT|$NODE_TEST_CONTEXT|$DEEPSEEK_API_KEY" > env.txt; exit 3'),
      call('swarm_submit', { summary: null, extra: [1] }),
      [say('Ready.'), submit, bash('touch late.txt')],
    ]
    const member = model.member(replies, { env: { PORT: "a 'b' $c" } })
    const { end, calls, activity } = await rig.turn(member)

    expect(end).toEqual({ type: 'ended', text: 'Ready.' })
    expect(readFileSync(join(member.directory, 'a.txt'), 'utf8')).toBe('one')
    expect(readFileSync(join(member.directory, 'env.txt'), 'utf8')).toBe("a 'b' $c||\n")
    expect(existsSync(join(member.directory, 'late.txt'))).toBe(false)
    expect(calls.map(({ args }) => args)).toEqual([{ summary: null, extra: [1] }, { summary: 'Done' }])
    expect(results(member).slice(1)).toEqual(['(no output)\n[exit code: 3]', '[no_summary] Say more.'])
    expect(model.of(member.id)).toHaveLength(4)
    expect(activity[0]).toEqual({ type: 'streaming' })
    expect(activity.filter(({ type }) => type === 'tool.ended')).toMatchObject([
      { tool: 'write', ok: true },
      { tool: 'bash', ok: false, input: expect.stringMatching(/^echo/) },
    ])
  })

  test('cannot write elsewhere, even by asking for approval', async () => {
    const outside = join(scratch(), 'x.txt')
    const escalation = { sandbox_permissions: 'danger-full-access', justification: 'Needed.' }
    const member = model.member([
      bash(`echo x > ${outside}`),
      call('write', { file_path: outside, content: 'x' }),
      call('write', { file_path: outside, content: 'x', ...escalation }),
    ])
    await rig.turn(member)
    expect(existsSync(outside)).toBe(false)
    const [shell, write, escalated] = results(member)
    for (const result of [shell, write]) expect(result).toContain(`Use a path under ${member.directory}`)
    expect(write).toMatch(/^\[outside_directory\]/)
    expect(escalated).toMatch(/rejected/)
  })

  test('that is read-only cannot write at all', async () => {
    const replies = [bash('touch a'), call('write', { file_path: 'a', content: 'x' })]
    const member = model.member(replies, { policy: { readOnly: true } })
    await rig.turn(member)
    expect(existsSync(join(member.directory, 'a'))).toBe(false)
    for (const result of results(member)) expect(result).toContain('[read_only]')
  })

  test('gets only allowed tools, and none that delegates', async () => {
    const policy = {
      allow: ['read', 'bash', 'todo_write', 'subagent', 'swarm_launch', 'absent'],
      deny: ['bash'],
    }
    const member = model.member(
      [call('subagent', { prompt: 'Help', description: 'Help' }), bash('touch a')],
      { policy },
    )
    await rig.turn(member)
    expect(model.of(member.id)[0].tools).toEqual(['read', 'swarm_submit', 'todo_write'])
    expect(results(member)).toEqual([
      expect.stringContaining('[tool_not_allowed]'),
      expect.stringContaining('[tool_not_allowed]'),
    ])
    expect(existsSync(join(member.directory, 'a'))).toBe(false)
  })

  test('shares a small, unchanging prefix with other members and with its later turns', async () => {
    const instructions = 'Keep {{braces}} as text.'
    const [one, other] = [
      model.member([bash('true'), submit], { instructions }),
      model.member([], { instructions }),
    ]
    await Promise.all([rig.turn(one), rig.turn(other)])
    await rig.turn({ ...one, message: 'Again' })

    const requests = [...model.of(one.id), ...model.of(other.id)]
    const prefixes = new Set(requests.map(({ toolSpecs, system }) => JSON.stringify([toolSpecs, system])))
    expect(requests).toHaveLength(4)
    expect(prefixes.size).toBe(1)
    expect(Buffer.byteLength([...prefixes][0])).toBeLessThan(11_000)
    expect(requests[0].tools).toEqual(defaultTools)
    expect(requests[0].system).toContain(instructions)
    expect(requests[2].messages.slice(0, requests[1].messages.length)).toEqual(requests[1].messages)
  })

  test('reads mail before a step, once, and mail starts no step', async () => {
    const member = model.member([bash('true'), say('Bye.')], {
      mail: [[], ['From Bob: hello'], ['Too late']],
    })
    await rig.turn(member)
    const heard = model
      .of(member.id)
      .map(({ messages }) => messages.filter((m) => /Bob|late/.test(m.content)).length)
    expect(heard).toEqual([0, 1])
  })

  test('can edit in a later turn what it wrote before, unless that has changed', async () => {
    const files = ['same', 'changed']
    const member = model.member(files.map((file_path) => call('write', { file_path, content: 'old' })))
    await rig.turn(member)
    writeFileSync(join(member.directory, 'changed'), 'old, merged')
    model.queue(
      member.id,
      ...files.map((file_path) => call('edit', { file_path, old_string: 'old', new_string: 'new' })),
    )
    await rig.turn({ ...member, message: 'Rework' })
    expect(files.map((file) => readFileSync(join(member.directory, file), 'utf8'))).toEqual([
      'new',
      'old, merged',
    ])
  })

  test('cannot be moved to another directory', async () => {
    const member = model.member([])
    await rig.turn(member)
    const { end } = await rig.turn({ ...member, directory: scratch() })
    expect(end).toMatchObject({ type: 'failed', code: 'directory_changed' })
  })

  test('is one of 64 at once', async () => {
    const team = Array.from({ length: 64 }, () => model.member([bash('touch a'), submit]))
    const turns = await Promise.all(team.map(rig.turn))
    expect(turns.map(({ calls }) => calls.length)).toEqual(team.map(() => 1))
    expect(team.every(({ directory }) => existsSync(join(directory, 'a')))).toBe(true)
  })
})

describe('metering', () => {
  test('keeps a budget, and lets most of it be used, also in a later turn', async () => {
    const step = bash('seq 600')
    const member = model.member([...Array(12).fill(step), say('Pause.'), ...Array(100).fill(step)])
    await rig.turn(member)
    const before = model.of(member.id).length
    const { end, grants, spent } = await rig.turn({ ...member, message: 'Go on', budget: 100_000 })

    const sent = model.of(member.id).slice(before)
    expect(end).toEqual({ type: 'aborted' })
    expect(spent).toBe(sent.reduce((sum, { usage }) => sum + usage.input + usage.output, 0))
    expect(spent).toBeGreaterThan(70_000)
    expect(spent).toBeLessThanOrEqual(100_000)
    expect(sent.map(({ maxTokens }) => maxTokens)).toEqual(grants.map(({ granted }) => granted))
    for (const [index, { inputBound }] of grants.entries()) {
      expect(inputBound).toBeGreaterThanOrEqual(sent[index].usage.input)
      expect(inputBound).toBeLessThan(sent[index].usage.input * 2)
    }
  })

  test('reserves for the messages that enter with a step, even at a token for each byte', async () => {
    const dense = ({ bytes }) => bash('true', { usage: { input: bytes } })
    const long = '漢'.repeat(20_000)
    const member = model.member([dense, dense, submit], { message: long, mail: [[], [long]] })
    const { grants } = await rig.turn(member)
    const sent = model.of(member.id)
    expect(grants).toHaveLength(3)
    for (const [index, { inputBound }] of grants.entries())
      expect(inputBound).toBeGreaterThanOrEqual(sent[index].bytes)
  })

  test('sends nothing without a grant', async () => {
    const member = model.member([], { budget: 10 })
    expect((await rig.turn(member)).end).toEqual({ type: 'aborted' })
    expect(model.of(member.id)).toEqual([])
  })

  test('covers compaction', async () => {
    const overflow = fail(400, "This model's maximum context length is 1000 tokens")
    const member = model.member([...Array(3).fill(bash('seq 1500')), overflow, submit])
    const { end, grants } = await rig.turn(member)
    const chores = model.chores.filter(({ session }) => session === member.id)
    expect(end.type).toBe('ended')
    expect(chores.map(({ chore }) => chore)).toEqual(['compaction'])
    expect(grants.slice(0, 6).map(({ flexible }) => flexible)).toEqual([true, true, true, true, false, true])
    // A host may add its context to the next request only after the grant, which is then given back for a larger one.
    expect(grants.slice(5).filter(({ used }) => used.input > 0)).toEqual([grants.at(-1)])
    expect(grants.at(-1).inputBound).toBeGreaterThanOrEqual(model.of(member.id).at(-1).usage.input)
    expect(grants[4].granted).toBe(chores[0].maxTokens)
    expect(grants[4].inputBound).toBeGreaterThanOrEqual(chores[0].usage.input)
    expect(grants[4].used.output).toBe(chores[0].usage.output)
  })
})

describe('a failing provider', () => {
  test('that drops the stream is tried again, each time at the cost of its grant', async () => {
    const member = model.member([bash('touch kept'), dropStream(), { drop: 'before the headers' }, submit])
    const { end, grants } = await rig.turn(member)
    expect(end.type).toBe('ended')
    expect(grants.map(({ used }) => used !== null)).toEqual([true, false, false, true])
    expect(existsSync(join(member.directory, 'kept'))).toBe(true)
  })

  test('gives way to the next listed route, for later turns too', async () => {
    const routes = [{ provider: 'absent', model: 'x' }, pro, { ...flash, maxTokens: 500 }]
    const member = model.member([fail(402, 'Insufficient Balance')], { policy: { routes } })
    const { end, activity, grants } = await rig.turn(member)
    await rig.turn({ ...member, message: 'Again' })
    expect(end.type).toBe('ended')
    expect(models(member)).toEqual([pro.model, flash.model, flash.model])
    expect(grants).toMatchObject([{ used: { input: 0, cached: 0, output: 0 } }, { maxOutput: 500 }])
    expect(activity.filter(({ type }) => type === 'route.switched')).toMatchObject([
      { code: 'NO_ADAPTER', to: pro },
      { code: 'QUOTA', from: pro, to: flash },
    ])
  })

  test.each([
    ['no other route is listed', { routes: [pro] }],
    ['failover is off', { routes: [pro, flash], failover: false }],
  ])('ends the turn when %s', async (_, policy) => {
    const member = model.member([fail(402, 'Insufficient Balance')], { policy })
    expect((await rig.turn(member)).end).toMatchObject({ type: 'failed', code: 'QUOTA', lasting: true })
    expect(models(member)).toEqual([pro.model])
  })

  test('is told apart from a wrong route beforehand', async () => {
    const routes = [
      pro,
      { ...pro, provider: 'absent' },
      { ...pro, model: 'newer-than-the-host' },
      { ...pro, reasoningEffort: 'epic' },
    ]
    const faults = await rig.run(({ host }, routes) => host.agents.checkRoutes(routes), routes)
    expect(faults.map(({ code }) => code)).toEqual(['unknown_provider', 'unsupported_effort'])
    expect(await rig.run(({ host }) => host.agents.defaultRoute('deleted'))).toEqual(flash)
  })
})

describe('an abort', () => {
  test('during a request spends its grant, and the conversation can go on', async () => {
    const member = model.member([never])
    const turn = rig.turn(member)
    await expect.poll(() => model.of(member.id)).toHaveLength(1)
    await rig.abort(member)
    expect(await turn).toMatchObject({ end: { type: 'aborted' }, grants: [{ used: null }] })
    expect((await rig.turn(member)).end).toEqual({ type: 'ended', text: 'Done.' })
  })

  test('ends a command that ignores signals', async () => {
    const sleep = longSleep()
    const member = model.member([bash(`trap '' TERM INT; touch begun; ${sleep}`)])
    const turn = rig.turn(member)
    await expect.poll(() => existsSync(join(member.directory, 'begun'))).toBe(true)
    expect(await isRunning(sleep)).toBe(true)
    await rig.abort(member)
    expect((await turn).end).toEqual({ type: 'aborted' })
    await expect.poll(() => isRunning(sleep)).toBe(false)
  })

  test('does not wait for a tool that never returns', async () => {
    await rig.run((rig) => {
      const output = { schema: { type: 'string' }, render: () => [] }
      const execute = () => new Promise(() => (rig.hanging = true))
      rig.ctx.get('tools').register({ name: 'hang', description: 'Hangs', parameters: {}, output, execute })
    })
    const member = model.member([call('hang')], { policy: { allow: ['hang'] } })
    const turn = rig.turn(member)
    await expect.poll(() => rig.run(({ hanging }) => hanging)).toBe(true)
    await rig.abort(member)
    expect((await turn).end).toEqual({ type: 'aborted' })
    expect((await rig.turn(member)).end).toEqual({ type: 'ended', text: 'Done.' })
  })
})

describe('the shell', () => {
  const run = (line, options) =>
    rig.run(({ host }, command) => host.shell.run(command, new AbortController().signal), {
      line,
      directory: scratch(),
      env: {},
      timeoutMs: 60_000,
      ...options,
    })

  test('gives both streams in order, and the exit code', async () => {
    const end = await run('echo 1; echo "$A$NODE_TEST_CONTEXT" >&2; cat; echo 3; exit 7', { env: { A: '2' } })
    expect(end).toMatchObject({ exitCode: 7, timedOut: false, output: '1\n2\n3\n' })
  })

  test('is confined', async () => {
    const outside = join(scratch(), 'x')
    expect(await run(`touch inside && ! touch ${outside}`)).toMatchObject({ exitCode: 0 })
    expect(existsSync(outside)).toBe(false)
    expect(await rig.run(({ host }) => host.shell.confinementFault())).toBeUndefined()
  })

  test('bounds time and output', async () => {
    expect(await run('yes', { timeoutMs: 300 })).toMatchObject({ exitCode: null, timedOut: true })
    const { output, log } = await run('seq 200000; false')
    expect(output).toMatch(
      /^1\n2\n[^]{4000,4100}\n\[… 1,268,415 bytes left out …\]\n[^]{16300,16400}\n200000\n$/,
    )
    expect(readFileSync(log, 'utf8').split('\n')).toHaveLength(200_001)
    expect((await run('seq 200000')).log).toBeUndefined()
  })

  test.runIf(process.platform === 'linux')('leaves no process behind', async () => {
    const sleeps = [longSleep(), longSleep()]
    const daemon = `setsid sh -c "touch begun; exec ${sleeps[1]}" & until [ -e begun ]; do sleep 0.01; done`
    expect(await run(`${sleeps[0]} & ${daemon}; kill -0 %1`)).toMatchObject({ exitCode: 0 })
    for (const sleep of sleeps) await expect.poll(() => isRunning(sleep)).toBe(false)
  })

  test('rejects when it cannot run the command at all', async () => {
    await expect(run('true', { directory: join(scratch(), 'absent') })).rejects.toThrow('[no_directory]')
  })
})
