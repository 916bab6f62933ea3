import { execFileSync } from 'node:child_process'
import { existsSync, globSync, mkdirSync, readFileSync, symlinkSync } from 'node:fs'
import { join, resolve } from 'node:path'
import { expect, test } from 'vitest'
import { bash } from '../../tools/scripted-model.ts'
import { project, steps, submit, task } from '../support/project.ts'
import { git, writeFiles } from '../support/repository.ts'
import { scratch } from '../support/scratch.ts'

/** A script in which each task's author runs one command and submits. */
const running = (commands) => (request) =>
  request.role === 'work' ? steps(request, bash(commands[request.task]), submit()) : undefined

/** The commands of all processes that name `word`. */
const processesWith = (word: string) =>
  execFileSync('ps', ['-eww', '-o', 'args='], { encoding: 'utf8' })
    .split('\n')
    .filter((line) => line.includes(word))

const offline = { npm_config_offline: 'true', npm_config_audit: 'false', npm_config_update_notifier: 'false' }

/** A package that no cache has seen, so that installing it has to write to one. */
function freshPackage(): string {
  const directory = scratch()
  writeFiles(directory, {
    'package/package.json': JSON.stringify({ name: 'fresh', version: '1.0.0' }),
    'package/index.js': `// ${directory}`,
  })
  execFileSync('tar', ['-czf', 'fresh.tgz', 'package'], { cwd: directory })
  return join(directory, 'fresh.tgz')
}

test('members and checks get dependencies, included files, a port and a Git of their own', async () => {
  const supplied = `node -e 'require("dep")' && test -f .env && test ! -e secret`
  const p = await project({
    files: {
      '.gitignore': 'node_modules\n.env\nsecret\n',
      '.worktreeinclude': '.env\n',
      '.env': 'DUMMY=1\n',
      secret: 'x',
      'node_modules/dep/index.js': '',
      'kept.txt': 'kept\n',
      'serve.cjs': `require('http').createServer().listen(process.env.PORT, '127.0.0.1', () => process.exit(console.log('port', process.env.PORT)))`,
    },
    script: running({
      a: `${supplied} && echo committed > a.txt && git add a.txt && git commit -qm Mine && git branch mine &&
        echo stashed > kept.txt && git stash -q && echo 'throw 1' > node_modules/dep/index.js && echo 2 > .env`,
    }),
  })
  git(p.root, 'worktree', 'add', '-q', '../theirs')
  const gitState = () => ['for-each-ref', 'worktree list'].map((line) => git(p.root, ...line.split(' ')))
  const before = gitState()

  const checks = [supplied, 'node serve.cjs one', 'node serve.cjs two']
  const { code, stderr } = await p.run({ tasks: [task('a', { checks })] }, '--apply')
  expect(code, stderr).toBe(0)
  expect(p.asked('work')[1].lastResult).toBe('(no output)')
  expect(git(p.root, 'status', '--porcelain')).toBe('?? a.txt')
  expect([p.read('.env'), p.read('node_modules/dep/index.js'), gitState()]).toEqual(['DUMMY=1\n', '', before])
  const [round] = (await p.status('--task', 'a')).rounds
  expect(new Set(JSON.stringify(round.checks).match(/port \d+/g)).size).toBe(2)

  expect(globSync(`${p.home}/repositories/*/work/*`)).toEqual([])
  expect((await p.muster('diff')).stdout).toContain('+committed')
  expect(p.read('../theirs/kept.txt')).toBe('kept\n')
})

test('a new dependency is installed, and an unbuilt package calls for a setup, which then serves both', async () => {
  const tarball = freshPackage()
  const p = await project({
    env: offline,
    files: {
      '.gitignore': 'node_modules\ndist\n',
      'package.json': JSON.stringify({ workspaces: ['lib'] }),
      'lib/package.json': JSON.stringify({ name: 'lib', version: '1.0.0', main: 'dist/index.js' }),
      'lib/src/index.js': 'module.exports = 1\n',
      'lib/dist/index.js': 'module.exports = 1\n',
    },
    script: running({ add: `npm install ${tarball}`, edit: `sed -i s/1/2/ lib/src/index.js` }),
  })
  mkdirSync(join(p.root, 'node_modules'))
  symlinkSync('../lib', join(p.root, 'node_modules/lib'))

  const { json } = await p.run({
    tasks: [
      task('add', { checks: [`node -e 'require("fresh")'`] }),
      task('edit', { checks: [`node -e 'assert.equal(require("lib"), 2)'`] }),
    ],
  })
  expect(json.tasks).toMatchObject([
    { state: 'accepted', reworks: 0 },
    { cause: 'check_faulted', reworks: 0 },
  ])
  expect(json.notices[0].message).toContain('setup that builds')

  await p.decide('amend', { changes: { setup: 'npm install --no-package-lock && cp -r lib/src lib/dist' } })
  const { code, stderr } = await p.resume('--apply')
  expect(code, stderr).toBe(0)
  expect(p.read('package.json')).toContain('fresh')
  expect(p.read('lib/dist/index.js')).toBe('module.exports = 1\n')
  expect(existsSync(join(p.root, 'node_modules/fresh'))).toBe(false)
})

test('pnpm installs over copied modules, and keeps its store out of the result', async () => {
  const pnpm = resolve(import.meta.dirname, '../../node_modules/pnpm/bin/pnpm.cjs')
  const p = await project({
    env: offline,
    files: {
      '.gitignore': 'node_modules\n',
      'package.json': JSON.stringify({ dependencies: { fresh: 'file:fresh.tgz' } }),
      'fresh.tgz': readFileSync(freshPackage()),
    },
    script: running({ a: `node ${pnpm} install && echo 1 > a.txt` }),
  })
  execFileSync(process.execPath, [pnpm, 'install', '--store-dir', scratch()], { cwd: p.root, env: p.env })
  const { code, stderr } = await p.run({ tasks: [task('a')] })
  expect(code, stderr).toBe(0)
  expect((await p.muster('diff', '--stat')).stdout).toBe('added     a.txt\n1 file changed.\n')
})

test('a check that hangs or never stops printing is red, and leaves no process', async () => {
  const mark = `mark-${process.pid}-endless`
  const p = await project({ config: { checkMinutes: 0.03 } })
  const checks = [`trap '' TERM; setsid bash -c 'sleep 600; : ${mark}' & wait`, `yes ${mark}`]
  const { json } = await p.run({ tasks: [task('a', { checks, maxRework: 0 })] })
  expect(json.notices).toMatchObject([{ code: 'rework_exhausted' }])
  const [round] = (await p.status('--task', 'a')).rounds
  const stopped = { outcome: 'red', output: expect.stringContaining('It was stopped after') }
  expect(round.checks).toMatchObject([stopped, stopped])
  expect(JSON.stringify(round).length).toBeLessThan(40_000)
  expect(processesWith(mark)).toEqual([])
})

test('stop does not wait for a check that hangs on the snapshot', async () => {
  const mark = `mark-${process.pid}-baseline`
  const p = await project({ config: { parallelChecks: 1 } })
  const run = p.begin({ checks: [`sleep 600; : ${mark}`], tasks: [task('a')] })
  await expect.poll(async () => (await p.status()).tasks?.[0].state, { interval: 500 }).toBe('checking')
  await expect.poll(() => processesWith(mark)).not.toEqual([])
  expect((await p.muster('stop')).code).toBe(0)
  expect(await run.ended).toMatchObject({ json: { state: 'stopped' } })
  expect(processesWith(mark)).toEqual([])
})
