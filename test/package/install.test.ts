// Every way of installing, each tried outside the checkout by running a mission.
import { execFile } from 'node:child_process'
import { cpSync, existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { promisify } from 'node:util'
import { beforeAll, expect, onTestFinished, test } from 'vitest'
import { launchBrowser, openPage } from '../../tools/browser.ts'
import { installedProgram, pack, root } from '../../tools/dev/checkout.ts'
import { call, say } from '../../tools/scripted-model.ts'
import { dsh } from '../support/host.ts'
import { project, task } from '../support/project.ts'
import { git, makeRepository, writeFiles } from '../support/repository.ts'
import { scratch } from '../support/scratch.ts'
import { webProfile } from '../support/web-profile.ts'

const run = promisify(execFile)
const slow = { timeout: 600_000 }
const plan = { goal: 'Two files', tasks: [task('a'), task('b', { needs: ['a'] })] }
const planning = ({ role, lastMessage }) =>
  role === 'primary' && lastMessage.includes('Make two files') ? call('swarm_launch', plan) : undefined

let tarball, gitUrl
beforeAll(() => {
  tarball = pack(scratch())
  const clone = makeRepository()
  for (const path of git(root, 'ls-files', '-co', '--exclude-standard').split('\n'))
    if (existsSync(join(root, path))) cpSync(join(root, path), join(clone, path))
  git(clone, 'add', '-A')
  git(clone, 'commit', '-qm', 'Muster')
  gitUrl = `git+file://${clone}#${git(clone, 'rev-parse', 'HEAD')}`
})

test('the package passes publint and arethetypeswrong, and holds only what runs', async () => {
  await run(installedProgram('publint'), ['--strict', tarball])
  await run(installedProgram('attw'), [tarball, '--profile', 'esm-only', '--entrypoints', '.'])
  const files = (await run('tar', ['-tzf', tarball])).stdout.trim().split('\n')
  const shipped =
    /^package\/(dist\/.*\.(c?js|json)|types\/index\.d\.ts|host\/[^/]+|README.*\.md|LICENSE|package\.json|cordis\.patch\.yml)$/
  expect(files.filter((file) => !shipped.test(file))).toEqual([])
})

test(
  'dsh plugin add takes the tarball; an upgrade and a removal keep missions and conversations',
  slow,
  async () => {
    const p = await project({
      script: (request) => planning(request) ?? (request.role === 'other' ? say('Still here.') : undefined),
    })
    const plugin = async (...args) =>
      expect(await p.node(dsh, 'plugin', '--profile', 'web', ...args).ended).toMatchObject({ code: 0 })
    await plugin('add', tarball)
    let web = await webProfile(p)
    const sessionId = await web.converse(p.root)
    expect(JSON.stringify(await web.commands(sessionId))).toContain('agent-swarm')
    await web.command(sessionId, '/agent-swarm Make two files')
    await expect.poll(() => p.status()).toMatchObject({ state: 'completed', driven: false })
    expect(p.read('a.txt')).toBeUndefined()
    const browser = await launchBrowser()
    onTestFinished(() => browser.close())
    const page = await openPage(browser, web.url)
    for (const name of ['Missions', 'Details', 'Delegations'])
      await page.getByRole('button', { name }).click()
    await browser.close()
    await web.stop()

    const newer = scratch()
    await run('tar', ['-xzf', tarball], { cwd: newer })
    const manifest = join(newer, 'package/package.json')
    writeFileSync(
      manifest,
      JSON.stringify({ ...JSON.parse(readFileSync(manifest, 'utf8')), version: '99.0.0' }),
    )
    await run('tar', ['-czf', 'newer.tgz', 'package'], { cwd: newer })
    await plugin('add', join(newer, 'newer.tgz'))
    web = await webProfile(p)
    expect((await web.command(sessionId, '/agent-swarm')).text).toContain('is completed')
    expect((await web.command(sessionId, '/agent-swarm apply')).text).toContain('Applied 2 files')
    expect([p.read('a.txt'), p.read('b.txt')]).toEqual(['1\n', '1\n'])
    await web.stop()

    await plugin('remove', 'dsh-muster')
    web = await webProfile(p)
    await web.prompt(sessionId, 'Are you there?')
    await expect.poll(() => p.asked('other').at(-1)?.raw).toContain('It is complete')
    expect(await p.status()).toMatchObject({ state: 'completed' })
  },
)

test('dsh plugin add takes a Git URL, and /agent-swarm works in the headless profile', slow, async () => {
  const p = await project({ script: planning })
  const added = await p.node(
    dsh,
    'plugin',
    '--profile',
    'headless',
    'add',
    `--allow-build=dsh-muster@${gitUrl}`,
    gitUrl,
  ).ended
  expect(added).toMatchObject({ code: 0 })
  const headless = (line) => p.node(dsh, '--profile', 'headless', line).ended
  expect(await headless('/agent-swarm Make two files')).toMatchObject({ code: 0 })
  expect(p.asked('primary')).toHaveLength(1)
  expect((await headless('/agent-swarm apply')).stdout).toContain('Applied 2 files')
  expect(p.read('b.txt')).toBe('1\n')
})

test.each(['tarball', 'Git URL'])(
  'npm install takes the %s, and brings no host with it',
  slow,
  async (source) => {
    const user = scratch()
    // Only the first starts without a cached host, as installing one takes a while.
    const bare = source === 'tarball' ? { XDG_CACHE_HOME: scratch() } : {}
    const p = await project({ env: { MUSTER_DSH: '', ...bare } })
    writeFiles(user, { 'package.json': '{"type": "module"}' })
    await run('npm', ['install', '--no-audit', '--no-fund', source === 'tarball' ? tarball : gitUrl], {
      cwd: user,
    })
    // Of all that DSH's makers publish, only the sandbox's launcher comes along.
    const theirs = readdirSync(join(user, 'node_modules/@deepseek-ai'))
    expect(theirs.filter((name) => !name.startsWith('node-addon-landlock-run'))).toEqual([])
    const muster = (...args) => p.node(join(user, 'node_modules/.bin/muster'), ...args).ended

    const { code, stderr } = await muster('run', '--plan', p.save(plan), '--apply')
    expect([code, p.read('b.txt')], stderr).toEqual([0, '1\n'])
    expect(stderr.includes('Installing DeepSeek Harness')).toBe(source === 'tarball')
    if (source !== 'tarball') return

    for (const args of [
      ['audit'],
      ['paths', 'review'],
      ['prove', '--plan', p.save({ ...plan, tasks: [task('a')] })],
      ['graph', 'task', '--format', 'svg'],
    ])
      expect(await muster(...args), args.join(' ')).toMatchObject({ code: 0 })
    writeFiles(user, {
      'use.ts': `import { createActor } from 'xstate'
      import { taskMachine, type Config, type Plan } from 'dsh-muster'
      import schema from 'dsh-muster/plan.schema.json' with { type: 'json' }
      export const plan: Plan = { goal: 'g', tasks: [{ id: 'a', objective: 'o' }] }
      // @ts-expect-error
      export const config: Config = { checkMinutes: 'long' }
      console.log(createActor(taskMachine).getSnapshot().value, schema.required.join())`,
    })
    await run(
      installedProgram('tsc'),
      ['--noEmit', '--strict', '--skipLibCheck', '--module', 'nodenext', 'use.ts'],
      { cwd: user },
    )
    expect((await run(process.execPath, ['use.ts'], { cwd: user })).stdout).toBe('new goal,tasks\n')
  },
)
