import { existsSync, globSync, mkdirSync, writeFileSync } from 'node:fs'
import { homedir } from 'node:os'
import { basename, join } from 'node:path'
import { expect, test } from 'vitest'
import { dshHome } from '../../adapters/dsh/home.ts'
import { bash, call } from '../../tools/scripted-model.ts'
import { defaultModel, hostEnv } from '../support/host.ts'
import { scratch } from '../support/scratch.ts'
import { isRunning, longSleep, queuedModel, startRig } from './rig/rig.ts'

const model = await queuedModel()

function withHomePatch(rows) {
  const env = hostEnv(model)
  mkdirSync(env.DSH_HOME)
  writeFileSync(join(env.DSH_HOME, 'cordis.patch.yml'), JSON.stringify(rows))
  return env
}

const exit = (rig, code) => {
  void rig.run(({ link }, code) => link.exit(code), code).catch(() => {})
  return rig.ended
}

test('the DSH home follows DSH_HOME as the host does', () => {
  expect(dshHome({})).toBe(join(homedir(), '.dsh'))
  expect(dshHome({ DSH_HOME: ' ' })).toBe(join(homedir(), '.dsh'))
  expect(dshHome({ DSH_HOME: '~/a' })).toBe(join(homedir(), 'a'))
  expect(dshHome({ DSH_HOME: '/a/~' })).toBe('/a/~')
})

test("runs side by side each get its request, the user's config and its exit code", async () => {
  const env = withHomePatch([{ id: 'muster', config: { checkMinutes: 3 } }])
  const requests = [{ goal: 'a "b"\n{{c}}' }, { tasks: 'x'.repeat(100_000) }, [null]]
  const rigs = await Promise.all(requests.map((request) => startRig(env, { request })))
  for (const [index, rig] of rigs.entries()) {
    const seen = await rig.run(async ({ link, config }) => (await link.ready, [link.request, config]))
    expect(seen).toEqual([requests[index], { checkMinutes: 3 }])
    await rig.run(({ link }) => link.output({}))
    expect(await exit(rig, index)).toEqual({ code: index, json: {}, stdout: '{}\n', stderr: '' })
  }
  expect(globSync('muster/hosts/*/*', { cwd: env.DSH_HOME }).map((path) => basename(path))).toEqual([
    'attachments',
    'sessions',
  ])
})

test.each([
  ['Ctrl-C', (rig) => process.kill(-rig.child.pid, 'SIGINT')],
  ['SIGTERM to the host itself', async (rig) => process.kill(await rig.run(() => process.pid), 'SIGTERM')],
])('%s reaches the plugin and leaves members running', async (_, interrupt) => {
  const rig = await startRig(hostEnv(model))
  const member = model.member([bash('touch begun; until [ -e go ]; do sleep 0.02; done')])
  const turn = rig.turn(member)
  await expect.poll(() => existsSync(join(member.directory, 'begun'))).toBe(true)
  await interrupt(rig)
  await rig.run(({ link }) => new Promise((resolve) => link.onInterrupt(resolve)))
  writeFileSync(join(member.directory, 'go'), '')
  expect((await turn).end).toEqual({ type: 'ended', text: 'Done.' })
  expect((await exit(rig, 130)).code).toBe(130)
})

test('a later interrupt kills a host that does not end', async () => {
  const rig = await startRig(hostEnv(model))
  const again = setInterval(() => rig.child.kill('SIGINT'), 200)
  expect((await rig.ended.finally(() => clearInterval(again))).code).toBe(137)
})

test('killing the CLI ends the host and its commands, and a new process continues', async () => {
  const env = hostEnv(model)
  const first = await startRig(env)
  const project = scratch()
  const owner = await first.run(({ host }, project) => host.owners.open(project), project)
  model.queue(owner, call('swarm_launch', { summary: null }))
  await first.run(({ host }, owner) => host.owners.wake(owner, 'Plan it', 'read-only'), owner)
  expect(await first.run(({ host }, owner) => host.owners.idle(owner), owner)).toEqual({
    type: 'ended',
    text: '',
  })
  const sleep = longSleep()
  const member = model.member([bash(`touch begun; ${sleep}`)], { owner })
  void first.turn(member).catch(() => {})
  await expect.poll(() => existsSync(join(member.directory, 'begun'))).toBe(true)
  expect(await first.run(({ notes }) => notes)).toEqual([
    {
      conversation: owner,
      route: expect.objectContaining({ model: defaultModel }),
      used: expect.any(Object),
    },
    { args: { summary: null }, caller: { conversation: owner, directory: project } },
  ])
  const marks = [await first.run(() => process.argv.at(-1)), sleep]
  for (const mark of marks) expect(await isRunning(mark)).toBe(true)

  await first.kill()
  for (const mark of marks) await expect.poll(() => isRunning(mark)).toBe(false)

  const second = await startRig(env)
  const outside = join(scratch(), 'x')
  model.queue(member.id, bash(`touch inside ${outside}`))
  expect((await second.turn({ ...member, message: 'Go on' })).end).toEqual({ type: 'ended', text: 'Done.' })
  expect([existsSync(join(member.directory, 'inside')), existsSync(outside)]).toEqual([true, false])
  const [before, after] = model.of(member.id)
  expect(after.messages.slice(0, before.messages.length)).toEqual(before.messages)
  expect([after.system, after.toolSpecs]).toEqual([before.system, before.toolSpecs])

  expect(model.of(owner)).toHaveLength(1)
  await second.run(({ host }, owner) => host.owners.wake(owner, 'It is done', 'read-only'), owner)
  expect(await second.run(({ host }, owner) => host.owners.idle(owner), owner)).toMatchObject({
    text: 'Done.',
  })
  expect(model.of(owner)[1].raw).toMatch(/Plan it.*Launched.*It is done/)
  await expect(second.run(({ host }) => host.owners.wake('deleted', 'Hello', 'read-only'))).rejects.toThrow(
    'no conversation',
  )
})

test('a host with no key, no working sandbox or a missing method says so', async () => {
  const rig = await startRig({ ...hostEnv(model), DEEPSEEK_API_KEY: undefined })
  await expect(rig.run(({ host }) => host.agents.defaultRoute(null))).rejects.toThrow(
    /^\[no_model\].*DEEPSEEK_API_KEY/,
  )
  const fault = await rig.run(({ ctx, host }) => {
    ctx.get('sandbox').confine = (argv) => ({ argv })
    return host.shell.confinementFault()
  })
  expect(fault).toMatchObject({ code: 'no_sandbox', what: expect.stringContaining('wrote outside') })

  const runWithoutSandbox = async ({ ctx, connectHost }, { allowed, directory }) => {
    ctx.get('sandbox').confine = () => Promise.reject(new Error('No sandbox here.'))
    const settings = () => ({ allowUnconfined: allowed, passEnv: [], writablePaths: [] })
    const { shell } = await connectHost(ctx, { home: directory, settings })
    return shell.run(
      { line: 'echo bare', directory, env: {}, timeoutMs: 60_000 },
      new AbortController().signal,
    )
  }
  const directory = scratch()
  await expect(rig.run(runWithoutSandbox, { allowed: false, directory })).rejects.toThrow('No sandbox here.')
  expect(await rig.run(runWithoutSandbox, { allowed: true, directory })).toMatchObject({ output: 'bare\n' })

  const connecting = rig.run(({ ctx, connectHost }) => {
    ctx.get('agents').resume = undefined
    return connectHost(ctx)
  })
  await expect(connecting).rejects.toThrow(/^\[host_incompatible\].*resume of the service agents/)
})
