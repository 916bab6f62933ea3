import { existsSync, readdirSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, onTestFinished, test } from 'vitest'
import { freePort } from '../../support/free-port.ts'
import { bash, call, fail, say, startModel } from '../../tools/scripted-model.ts'
import { connectWeb, webArgs } from '../../tools/web-host.ts'
import { dsh, hostEnv, isPinned } from '../support/host.ts'
import { hang } from '../support/project.ts'
import { scratch } from '../support/scratch.ts'
import { defaultTools, queuedModel, start, startRig, stockProfile } from './rig/rig.ts'

describe('the headless profile', () => {
  async function headless(task, script, rows = []) {
    const model = await startModel(script)
    onTestFinished(() => model.close())
    return { model, ...(await start([...stockProfile('headless', rows), task], hostEnv(model)).ended) }
  }

  test('takes the command, and stays open until the mission has woken the primary', async () => {
    const member = { id: 'member', directory: scratch(), message: 'Assignment: work t1' }
    const { model, code, stdout } = await headless('/agent-swarm Fix\nit', ({ role, step, lastMessage }) => {
      if (role === 'work') return step === 0 ? bash('touch made') : say('Done.')
      return lastMessage.startsWith('Plan:') ? call('swarm_launch', { member }) : say(`Heard: ${lastMessage}`)
    })
    expect({ code, stdout }).toEqual({ code: 0, stdout: 'Heard: The member ended.\n' })
    expect(model.requests.map(({ role }) => role)).toEqual(['primary', 'work', 'work', 'primary'])
    expect(model.requests[0].lastMessage).toBe('Plan: Fix\nit')
    expect(existsSync(join(member.directory, 'made'))).toBe(true)
  })

  test("waits for the provider in a turn that Muster starts, whatever the host's own policy", async () => {
    const replies = [
      fail(503),
      fail(429, 'Slow down', { 'retry-after': '1' }),
      call('swarm_launch', '{"a": 1'),
    ]
    const retryPolicy = { mode: 'normal', maxRetries: 0 }
    const { code, stdout } = await headless(
      '/agent-swarm Fix it',
      ({ lastMessage }) => replies.shift() ?? say(lastMessage),
      [{ id: 'llm-deepseek', config: { retryPolicy } }],
    )
    expect([code, stdout]).toEqual([0, expect.stringContaining('[invalid_json]')])
  })

  test('prints an answer that needs no model', async () => {
    const { model, code, stdout } = await headless('/agent-swarm', () => say('Unused'))
    expect([code, stdout.trim(), model.requests]).toEqual([0, 'No mission.', []])
  })

  test('goes on working when Muster refuses the host', async () => {
    const rows = ['commands', 'command-feedback', 'command-goal', 'command-compact']
    const model = await startModel(async () => say(await (await rig).run(({ refusal }) => refusal)))
    onTestFinished(() => model.close())
    const args = [
      ...stockProfile(
        'headless',
        rows.map((id) => ({ id, disabled: true })),
      ),
      'Hello',
    ]
    const rig = startRig(hostEnv(model), { args })
    const { code, stdout } = await (await rig).ended
    expect(stdout).toMatch(/^\[host_incompatible\] .* needs: the service commands\./)
    expect(code).toBe(0)
    expect(model.requests[0].tools).not.toContain('swarm_launch')
  })
})

const model = await queuedModel()

describe('the web profile', () => {
  const env = hostEnv(model)
  const member = model.member([])
  let owner, host, web

  async function boot(starter) {
    await host?.kill()
    const port = await freePort()
    host = await starter(webArgs(port))
    web = await connectWeb(port, () => host.output.stdout)
  }
  const withMuster = (flags) => startRig(env, { args: [...stockProfile('web'), ...flags] })

  const idle = (id = owner) => host.run(({ host }, id) => host.owners.idle(id), id)
  const wake = (text, rights = 'own', id = owner) =>
    host.run(({ host }, input) => host.owners.wake(...input), [id, text, rights])

  test('lists the command, which starts a turn that a tool can end', async () => {
    await boot(withMuster)
    owner = member.owner = await web.converse(scratch())
    await web.selectModel(owner, 'deepseek-official', 'deepseek-v4-pro')
    expect((await web.commands(owner)).find(({ name }) => name === 'agent-swarm')).toMatchObject({
      name: 'agent-swarm',
      description: 'Start a mission',
      input: { hint: 'goal' },
    })
    model.queue(owner, call('swarm_launch', {}))
    const result = await web.command(owner, '/agent-swarm Fix it')
    await idle()
    expect(result).toEqual({ kind: 'success', text: 'Planning.' })
    expect(model.of(owner).map(({ lastMessage }) => lastMessage)).toEqual(['Plan: Fix it'])
  })

  test("runs a member as the owner's subagent, on its model, without waking it", async () => {
    const outside = join(scratch(), 'x')
    const write = (path) => call('write', { file_path: path, content: 'x' })
    model.queue(member.id, write('a'), write(outside), bash(`touch b ${outside}`))
    expect((await host.turn(member)).end).toEqual({ type: 'ended', text: 'Done.' })

    expect([join(member.directory, 'a'), join(member.directory, 'b'), outside].map(existsSync)).toEqual([
      true,
      true,
      false,
    ])
    const [request] = model.of(member.id)
    expect(request.model).toBe('deepseek-v4-pro')
    expect(request.tools).toEqual(defaultTools)
    expect(Buffer.byteLength(JSON.stringify([request.toolSpecs, request.system]))).toBeLessThan(11_000)
    expect(await web.subagents(owner)).toMatchObject([{ id: member.id, label: 'Ada' }])
    expect(model.of(owner)).toHaveLength(1)
  })

  test('lets no native message start a turn of a member', async () => {
    const before = model.of(member.id).length
    model.queue(
      owner,
      call('send_message', { [isPinned ? 'subagent_id' : 'agent_id']: member.id, message: 'Do more' }),
    )
    await wake('Message the member')
    await idle()
    expect(model.of(owner).at(-1).lastResult).not.toMatch(/error/i)
    expect((await host.turn({ ...member, message: 'Again' })).end.type).toBe('ended')
    expect(
      model
        .of(member.id)
        .slice(before)
        .map(({ raw }) => raw.includes('Do more')),
    ).toEqual([false])
  })

  test("keeps the owner's tools from the host's own subagents", async () => {
    const before = model.requests.length
    model.queue(owner, call('subagent', { description: 'Look', prompt: 'Look around' }))
    await wake('Delegate')
    const child = () => model.requests.slice(before).find(({ session }) => session !== owner)
    await expect.poll(child).toBeDefined()
    expect(child().tools).toContain('bash')
    expect(child().tools).not.toContain('swarm_launch')
  })

  test("gives the user's turns their rights, and Muster's none, even when the host is killed in one", async () => {
    const writes = (name) => [
      bash(`touch ${name}`),
      call('write', { file_path: `${name}.txt`, content: 'x' }),
    ]
    const directory = scratch()
    const id = await web.converse(directory)
    model.queue(id, writes('planning'))
    await web.command(id, '/agent-swarm Fix it')
    await idle(id)

    // Muster's message waits for the end of a turn of the user.
    const { promise: woken, resolve } = Promise.withResolvers()
    model.queue(
      id,
      () => (resolve(wake('Decide', 'read-only', id)), writes('user')),
      writes('still'),
      say('Made.'),
      writes('deciding'),
      hang,
    )
    await web.prompt(id, 'Make files')
    await woken
    await expect.poll(() => model.of(id).at(-1).lastResult).toContain('[read_only]')

    await boot(withMuster)
    model.queue(id, writes('later'))
    await web.prompt(id, 'Make more')
    await expect.poll(() => readdirSync(directory)).toContain('later.txt')
    await idle(id)
    expect(readdirSync(directory)).toEqual(
      ['later', 'still', 'user'].flatMap((name) => [name, `${name}.txt`]),
    )
    expect(new Set(model.of(id).map(({ toolSpecs }) => JSON.stringify(toolSpecs))).size).toBe(1)
    const told = model.of(id).map(({ raw }) => [...raw.matchAll(/file policy.*?: ([\w-]+)/gi)].at(-1)[1])
    const [muster, user] = ['read-only', 'workspace-write']
    expect(told).toEqual([muster, muster, user, user, user, muster, muster, user, user])
  })

  test('continues a member, and wakes its owner, when neither is loaded', async () => {
    await boot(withMuster)
    expect((await host.turn({ ...member, message: 'Once more' })).end.type).toBe('ended')
    const [first, last] = [model.of(member.id)[0], model.of(member.id).at(-1)]
    expect([last.model, last.system, last.toolSpecs]).toEqual([first.model, first.system, first.toolSpecs])

    await wake('It is done')
    await idle()
    expect(model.of(owner).at(-1)).toMatchObject({
      lastMessage: 'It is done',
      model: 'deepseek-v4-pro',
      tools: model.of(owner)[0].tools,
    })
  })

  test('takes a note with no request, and goes on with the message behind it', async () => {
    const before = model.of(owner).length
    await host.run(
      ({ host: { owners } }, id) =>
        Promise.all([owners.inform(id, 'A note'), owners.wake(id, 'Next', 'own')]),
      owner,
    )
    await idle()
    const asked = model.of(owner).slice(before)
    expect(asked.map(({ raw }) => /A note.*Next/.test(raw))).toEqual([true])
    expect(asked[0].messages.filter(({ role }) => role === 'assistant').at(-1).content).not.toBe('')
  })

  test('opens every conversation once Muster is removed', async () => {
    await boot((flags) => start([dsh, '--profile', 'web', ...flags], env))
    expect(JSON.stringify(await web.history(member.id, owner))).toContain('Once more')
    await web.prompt(owner, 'Still there?')
    await expect.poll(() => model.of(owner).at(-1).raw).toMatch(/It is done.*A note.*Still there/)
  })
})
