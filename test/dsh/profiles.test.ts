import { randomUUID } from 'node:crypto'
import { existsSync } from 'node:fs'
import { join } from 'node:path'
import getPort from 'get-port'
import { describe, expect, onTestFinished, test } from 'vitest'
import { bash, call, say, startModel } from '../../tools/scripted-model.ts'
import { dsh, hostEnv } from '../support/host.ts'
import { scratch } from '../support/scratch.ts'
import { queuedModel, start, startRig, stockProfile } from './rig/rig.ts'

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
  const owner = `session-${randomUUID()}`
  const member = model.member([], { owner })
  let host
  let port

  async function boot(starter) {
    await host?.kill()
    port = await getPort()
    host = await starter(['--host', '127.0.0.1', '--port', String(port), '--no-open'])
    await expect.poll(() => api('session.list', {})).toBeDefined()
  }
  const withMuster = (flags) => startRig(env, { args: [...stockProfile('web'), ...flags] })

  async function api(method, payload) {
    const body = JSON.stringify({ type: 'client-request', rpcId: randomUUID(), method, payload })
    const headers = { 'content-type': 'application/json' }
    const { result } = await (
      await fetch(`http://127.0.0.1:${port}/api/${method}`, { method: 'POST', headers, body })
    ).json()
    if (!result.ok) throw new Error(JSON.stringify(result.error))
    return result.value
  }
  const idle = () => host.run(({ host }, owner) => host.owners.idle(owner), owner)
  const wake = (text) => host.run(({ host }, input) => host.owners.wake(...input), [owner, text])

  test('lists the command, which starts a turn that a tool can end', async () => {
    await boot(withMuster)
    await api('session.create', { cwd: scratch(), sessionId: owner })
    await api('session.selectModel', {
      sessionId: owner,
      provider: 'deepseek-official',
      model: 'deepseek-v4-pro',
    })
    expect(await api('commands/list', { args: { agentId: owner } })).toContainEqual({
      name: 'agent-swarm',
      description: 'Start a mission',
      input: { hint: 'goal' },
    })
    model.queue(owner, call('swarm_launch', {}))
    const { result } = await api('commands/execute', {
      args: { agentId: owner, line: '/agent-swarm Fix it', images: [] },
    })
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
    expect(request.tools).toEqual(['bash', 'edit', 'glob', 'grep', 'read', 'swarm_submit', 'write'])
    expect(Buffer.byteLength(JSON.stringify([request.toolSpecs, request.system]))).toBeLessThan(11_000)
    expect(JSON.stringify(await api('subagent.list', { parentSessionId: owner }))).toMatch(
      new RegExp(`${member.id}.*Ada`),
    )
    expect(model.of(owner)).toHaveLength(1)
  })

  test('lets no native message start a turn of a member', async () => {
    const before = model.of(member.id).length
    model.queue(owner, call('send_message', { subagent_id: member.id, message: 'Do more' }))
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

  test('continues a member, and wakes its owner, when neither is loaded', async () => {
    await boot(withMuster)
    expect((await host.turn({ ...member, message: 'Once more' })).end.type).toBe('ended')
    const [first, last] = [model.of(member.id)[0], model.of(member.id).at(-1)]
    expect([last.model, last.system, last.toolSpecs]).toEqual([first.model, first.system, first.toolSpecs])

    expect(await wake('It is done')).toBe(true)
    await idle()
    expect(model.of(owner).at(-1)).toMatchObject({
      lastMessage: 'It is done',
      model: 'deepseek-v4-pro',
      tools: model.of(owner)[0].tools,
    })
  })

  test('opens every conversation once Muster is removed', async () => {
    await boot((flags) => start([dsh, '--profile', 'web', ...flags], env))
    const address = { parentSessionId: owner, childSessionId: member.id, mode: 'continuable' }
    expect(JSON.stringify(await api('subagent.history', address))).toContain('Once more')
    await api('session.prompt', {
      sessionId: owner,
      mode: 'queue',
      content: [{ type: 'text', text: 'Still there?' }],
    })
    await expect.poll(() => model.of(owner).at(-1).raw).toMatch(/It is done.*Still there/)
  })
})
