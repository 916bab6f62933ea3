import { existsSync, globSync, statSync, symlinkSync } from 'node:fs'
import { join, resolve } from 'node:path'
import { describe, expect, test } from 'vitest'
import { makeRepository, writeFiles } from '../support/repository.ts'
import { contents, setupThat, shell, start, text } from './support.ts'

const json = JSON.stringify
const pnpmInstall = `node "${resolve('node_modules/pnpm/bin/pnpm.cjs')}" install --offline --store-dir ../store --config.update-notifier=false`

describe('dependencies', () => {
  test.each([
    ['npm', '*', 'npm install --offline --no-audit --no-fund'],
    ['pnpm', 'workspace:*', pnpmInstall],
  ])('in a workspace of %s, a check loads the submitted package', async (_, range, install) => {
    const root = makeRepository({
      '.gitignore': 'node_modules\n',
      'package.json': json({ private: true, workspaces: ['packages/*'], dependencies: { lib: range } }),
      'pnpm-workspace.yaml': 'packages: [packages/*]\n',
      'packages/lib/package.json': json({ name: 'lib', version: '1.0.0', bin: { lib: 'cli.js' } }),
      'packages/lib/index.js': 'module.exports = "original"',
      'packages/lib/cli.js': '#!/usr/bin/env node\nconsole.log(require("lib"))',
      'packages/app/package.json': json({ name: 'app', version: '1.0.0', dependencies: { lib: range } }),
    })
    shell({ path: root, env: {} }, install)
    const { repository, work } = await start(root)
    const check = repository.workspace('check')
    expect(
      await check.checkout(await work({ 'packages/lib/index.js': 'module.exports = "submitted"' })),
    ).toEqual({ outdated: [] })
    expect(shell(check, `node_modules/.bin/lib; cd packages/app; node -p 'require("lib")'`)).toBe(
      'submitted\nsubmitted',
    )
    expect(json(contents(check.path))).not.toContain(`${root}/`)
  })

  test('with an editable Python install, a check runs the submitted code', async () => {
    const root = makeRepository({
      '.gitignore': '.venv\n',
      'pyproject.toml': '',
      'src/calc/__init__.py': 'answer = 42\n',
    })
    const bare = await start(root)
    const result = await bare.work({ 'src/calc/__init__.py': 'answer = 0\n' })
    const probe = `-c 'import calc; print(calc.answer)'`
    await bare.repository.workspace('check').checkout(result)
    expect(shell(bare.repository.workspace('check'), `python3 ${probe}`)).toBe('0')

    shell({ path: root, env: {} }, 'python3 -m venv --without-pip .venv')
    // What `pip install -e .` writes.
    writeFiles(globSync(`${root}/.venv/lib/*/site-packages`)[0]!, {
      '__editable__.calc-1.pth': `${root}/src\n`,
    })
    writeFiles(root, { '.venv/bin/calc': `#!${root}/.venv/bin/python\nimport calc\nprint(calc.answer)\n` })
    expect(shell({ path: root, env: {} }, 'chmod +x .venv/bin/calc; .venv/bin/calc')).toBe('42')
    const { repository, work } = await start(root, join(bare.home, 'a home with spaces'))
    const check = repository.workspace('check')
    await check.checkout(await work({ 'src/calc/__init__.py': 'answer = 0\n' }))
    expect(shell(check, `python ${probe}; calc`)).toBe('0\n0')

    // What `pip install .` writes.
    writeFiles(globSync(`${root}/.venv/lib/*/site-packages`)[0]!, {
      'calc/__init__.py': 'answer = 42\n',
      'calc-1.dist-info/direct_url.json': json({ dir_info: {}, url: `file://${root}` }),
    })
    const copied = await start(root)
    await copied.work({ 'src/calc/__init__.py': 'answer = 0\n' })
    expect(shell(copied.repository.workspace('author'), 'calc')).toBe('0')
  })

  test('a change to a package that pnpm has copied calls for setup', async () => {
    const root = makeRepository({
      '.gitignore': 'node_modules\n',
      'package.json': json({ dependencies: { lib: 'file:lib' } }),
      'lib/package.json': json({ name: 'lib', version: '1.0.0' }),
    })
    shell({ path: root, env: {} }, pnpmInstall)
    const { repository, work } = await start(root)
    const check = repository.workspace('check')
    expect(await check.checkout(await work({ 'a.js': '' }))).toEqual({ outdated: [] })
    expect(await check.checkout(await work({ 'lib/a.js': '' }))).toEqual({ outdated: ['lib/package.json'] })
  })

  test('copies are isolated, repaired before reuse and never captured, like included files', async () => {
    const root = makeRepository({
      '.gitignore': '/vendor/\n.env\nprivate\n',
      '.worktreeinclude': '\uFEFF.env\r\n# Local\r\n',
      'own/x': 'x',
    })
    const packages = Object.fromEntries(
      ['a', 'b', 'c', 'd', 'e'].map((name) => [`node_modules/${name}/index.js`, name]),
    )
    writeFiles(root, {
      ...packages,
      'vendor/v.php': 'v',
      '.env': 'KEY=dummy',
      private: 'no',
      '../outside/x': 'far',
    })
    symlinkSync(join(root, 'own'), join(root, 'node_modules/absolute'))
    symlinkSync('../../outside', join(root, 'node_modules/far'))
    const before = contents(root)
    const { repository, base } = await start(root)
    expect(base.dirty).toBe(false)
    const member = repository.workspace('member')
    await member.checkout(base.commit)
    expect(shell(member, 'cat .env vendor/v.php node_modules/far/x; ls private || true')).toBe(
      'KEY=dummyvfar',
    )
    const clean = contents(member.path)
    const untouched = statSync(join(member.path, 'node_modules/e/index.js')).ctimeMs

    shell(
      member,
      'cd node_modules; cp -p a/index.js t; printf A > a/index.js; touch -r t a/index.js; rm -r b; mv c x; mv d c; mv x d',
    )
    shell(member, 'echo y > node_modules/absolute/x; rm -r vendor; echo KEY=other > .env; rm .gitignore')
    const capture = await member.capture({ parent: base.commit, message: 'Work', files: ['.env'] })
    expect(capture.missing).toEqual(['.env'])
    expect(await repository.files(capture.commit)).toEqual(['.worktreeinclude', 'own/x'])
    await member.checkout(base.commit)
    expect(contents(member.path)).toEqual(clean)
    expect(statSync(join(member.path, 'node_modules/e/index.js')).ctimeMs).toBe(untouched)
    expect(contents(root)).toEqual(before)
  })

  test('an ignored lockfile and version file come along, and stay out of a result', async () => {
    const ignored = { 'Cargo.lock': 'mine', 'pkg/_version.py': 'v1', 'pkg/local.py': 'secret' }
    const root = makeRepository({ '.gitignore': Object.keys(ignored).join('\n'), 'pkg/a.py': '', ...ignored })
    const { repository, base, work } = await start(root)
    expect(await repository.changes(base.commit, await work({ 'Cargo.lock': 'newer' }))).toEqual([])
    expect(shell(repository.workspace('author'), 'cat pkg/*')).toBe('v1')
    expect(await repository.read(await work({}, base.commit, ['Cargo.lock']), 'Cargo.lock')).toBe('mine')
  })

  test("what a task adds to a Python project's extras is installed too", async () => {
    const manifest = (...names) => ({
      'pyproject.toml': `[project.optional-dependencies]\ntests = ${json(names)}\n`,
    })
    const { repository, work } = await start(makeRepository(manifest('pytest')))
    const lines = []
    const install = async (line) => (lines.push(line), { exitCode: 0 })
    await repository.workspace('check').checkout(await work(manifest('pytest', 'roman')), { install })
    expect(lines).toEqual([expect.stringMatching(/pip install -e \..*pip install roman;/)])
  })

  test('a changed dependency is noticed, and a changed script is not', async () => {
    const root = makeRepository({
      '.gitignore': 'node_modules\n',
      'package.json': '{}',
      'package-lock.json': '{}',
    })
    writeFiles(root, { 'node_modules/a/index.js': 'a' })
    const { repository, work } = await start(root)
    const check = repository.workspace('check')
    expect(await check.checkout(await work({ 'package.json': json({ scripts: { test: 'x' } }) }))).toEqual({
      outdated: [],
    })
    const added = await work({
      'package.json': json({ dependencies: { b: '1' } }),
      'package-lock.json': '{ }',
    })
    expect(await check.checkout(added)).toEqual({ outdated: ['package-lock.json', 'package.json'] })
    expect(await check.checkout(added, { setup: setupThat(() => {}) })).toEqual({ outdated: [] })
  })

  test("setup's products are never stale, and never part of a result unless edited", async () => {
    const { repository, base, work } = await start(
      makeRepository({ '.gitignore': 'node_modules\nbuild\n', schema: '1' }),
    )
    const next = await work({ schema: '2' })
    const check = repository.workspace('check')
    let runs = 0
    const setup = setupThat(() => {
      runs++
      shell(
        check,
        'mkdir -p build node_modules; for to in build/x node_modules/x loose; do cp schema $to; done',
      )
    })
    const products = async (commit: string) => {
      await check.checkout(commit, { setup })
      return [shell(check, 'cat build/x node_modules/x loose'), runs]
    }
    expect(await products(base.commit)).toEqual(['111', 1])
    expect(await products(base.commit)).toEqual(['111', 1])
    expect((await check.capture({ parent: base.commit, message: '', files: [] })).tree).toBe(base.tree)
    expect(await products(next)).toEqual(['222', 2])
    writeFiles(check.path, { 'node_modules/x': 'edited' })
    expect(await products(next)).toEqual(['222', 3])
    writeFiles(check.path, { loose: 'mine' })
    const { commit } = await check.capture({ parent: next, message: '', files: [] })
    await expect(
      check.checkout(next, { setup: setupThat(() => Promise.reject(new Error('No network'))) }),
    ).rejects.toThrow('No network')
    expect(await products(next)).toEqual(['222', 4])
    const failing = { setup: setupThat(() => {}, 'other', 3) }
    expect(await check.checkout(next, failing)).toMatchObject({ failedSetup: { exitCode: 3 } })
    expect(await products(next)).toEqual(['222', 5])
    await check.checkout(commit)
    expect([text(check.path, 'loose'), existsSync(join(check.path, 'build'))]).toEqual(['mine', false])
  })

  test('a plain install is repeated only for other manifests, or when a script may read the sources', async () => {
    const root = makeRepository({ '.gitignore': 'node_modules\n', 'package.json': '{}' })
    writeFiles(root, { 'node_modules/theirs': 'x' })
    const { repository, base, work } = await start(root)
    const check = repository.workspace('check')
    let runs = 0
    const setup = setupThat(() => writeFiles(check.path, { [`node_modules/run${++runs}`]: '' }), 'npm ci')
    const installed = async (commit: string) => {
      await check.checkout(commit, { setup })
      return shell(check, 'echo $(ls node_modules)')
    }
    expect(await installed(base.commit)).toBe('run1 theirs')
    expect(await installed(await work({ 'a.js': 'a' }))).toBe('run1 theirs')
    const scripted = await work({ 'package.json': json({ scripts: { postinstall: 'generate' } }) })
    expect(await installed(scripted)).toBe('run2 theirs')
    expect(await installed(await work({ 'a.js': 'a' }, scripted))).toBe('run2 run3 theirs')
  })
})
