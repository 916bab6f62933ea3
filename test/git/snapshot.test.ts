import { chmodSync, existsSync, mkdirSync, renameSync, statSync, truncateSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { gitFaults, gitRepositories } from '../../adapters/git/index.ts'
import { limits } from '../../schemas/limits.ts'
import { git, makeRepository, writeFiles } from '../support/repository.ts'
import { scratch } from '../support/scratch.ts'
import { contents, lines, shell, start, text } from './support.ts'

function clone(origin: string, ...options: string[]) {
  const parent = scratch()
  git(parent, 'clone', '-q', ...options, `file://${origin}`, 'clone')
  return join(parent, 'clone')
}

function twoCommits() {
  const root = makeRepository({ 'a.txt': 'older\n', 'in/b.txt': 'b\n', 'out/c.txt': 'c\n' })
  writeFiles(root, { 'a.txt': 'a\n' })
  git(root, 'commit', '-qam', 'Second')
  git(root, 'config', 'uploadpack.allowFilter', 'true')
  return root
}

function fresh(...options: string[]) {
  const root = scratch()
  git(root, 'init', '-q', '-b', 'main', ...options)
  writeFiles(root, { 'a.txt': 'a\n', 'out/c.txt': 'c\n' })
  return root
}

const after = (root: string, ...args: string[]) => (git(root, ...args), root)

describe('snapshot', () => {
  test('holds what is on disk, and leaves every byte of the repository alone', async () => {
    const names = ['staged', 'assumed', 'skipped', 'gone', 'stashed']
    const root = makeRepository({
      ...Object.fromEntries(names.map((name) => [name, 'old\n'])),
      '.gitignore': '*.log\n',
    })
    writeFiles(root, { stashed: 'stash\n' })
    git(root, 'stash', '-q')
    writeFiles(root, { staged: 'half\n', intent: 'new\n', 'forced.log': 'new\n' })
    git(root, 'add', '-f', 'staged', 'forced.log')
    git(root, 'add', '-N', 'intent')
    git(root, 'update-index', '--assume-unchanged', 'assumed')
    git(root, 'update-index', '--skip-worktree', 'skipped')
    git(root, 'update-index', '--split-index')
    writeFiles(root, {
      staged: 'new\n',
      assumed: 'new\n',
      skipped: 'new\n',
      gone: null,
      fresh: 'new\n',
      'x.log': '',
    })
    for (const hook of ['post-index-change', 'reference-transaction', 'pre-commit']) {
      writeFiles(root, { [`.git/hooks/${hook}`]: `#!/bin/sh\ntouch "${root}/hooked"\nexit 1\n` })
      chmodSync(join(root, '.git/hooks', hook), 0o755)
    }
    for (const setting of [
      'commit.gpgsign=true',
      'gpg.program=false',
      'user.useConfigOnly=true',
      'user.name=',
    ]) {
      git(root, 'config', ...setting.split('='))
    }
    writeFiles(root, { '.git/index.lock': '', '.git/config.lock': '' })
    const before = contents(root, { withGit: true })

    const { repository, base, work } = await start(root)
    expect(base).toMatchObject({ dirty: true, head: git(root, 'rev-parse', 'HEAD'), warnings: [] })
    const edited = ['assumed', 'forced.log', 'fresh', 'intent', 'skipped', 'staged']
    expect(await repository.files(base.commit)).toEqual(['.gitignore', ...edited, 'stashed'])
    for (const name of edited) expect(await repository.read(base.commit, name)).toBe('new\n')
    const members = Array.from({ length: 16 }, (_, at) => repository.workspace(`member ${at}`))
    await Promise.all(members.map((member) => member.checkout(base.commit)))
    expect(members.map(({ path }) => text(path, 'forced.log'))).toEqual(Array(16).fill('new\n'))
    const result = await work({ fresh: 'newer\n' })
    expect(contents(root, { withGit: true })).toEqual(before)

    const { warnings } = await repository.setBranch('result', result)
    expect(warnings.map(({ code }) => code)).toEqual(['commits_unsigned'])
    await repository.apply(base.commit, result)
    expect([text(root, 'fresh'), existsSync(join(root, 'hooked'))]).toEqual(['newer\n', false])
  })

  test.each<[string, () => string]>([
    ['no commits', () => fresh()],
    ['SHA-256', () => after(after(fresh('--object-format=sha256'), 'add', '-A'), 'commit', '-qm', 'Start')],
    ['a detached HEAD', () => after(twoCommits(), 'checkout', '-q', '--detach')],
    ['a shallow clone', () => clone(twoCommits(), '--depth=1')],
    ['a partial clone', () => clone(twoCommits(), '--filter=blob:none')],
    ['a sparse checkout', () => after(twoCommits(), 'sparse-checkout', 'set', '--sparse-index', 'in')],
    ['borrowed objects', () => join(after(scratch(), 'clone', '-q', '--shared', twoCommits(), 'c'), 'c')],
    [
      'a folder of a linked worktree',
      () => join(after(twoCommits(), 'worktree', 'add', '-q', '--detach', '../w "1"'), '../w "1"/in'),
    ],
  ])('a mission works with %s', async (_, make) => {
    const { root, repository, base, work } = await start(await gitRepositories(scratch()).rootOf(make()))
    const head = await work({ 'a.txt': 'A\n' })
    const other = await work((directory) => {
      expect(shell({ path: directory, env: {} }, 'git log --format=%H | head -1; git status -s')).toBe(
        base.commit,
      )
      writeFiles(directory, { 'out/c.txt': `${text(directory, 'out/c.txt')}more\n` })
    })
    const { commit } = await repository.merge({ head, base: base.commit, work: other, message: 'Task' })
    const from = await repository.committed(
      base,
      base.dirty ? await repository.files(base.commit) : [],
      'Mine',
    )
    const moved = await repository.graft({ base: base.commit, result: commit }, from.commit)
    await repository.setBranch('result', moved.commit)
    expect(git(root, 'show', 'result:out/c.txt')).toBe('c\nmore')
    expect((await repository.apply(base.commit, commit)).changes.map(({ path }) => path)).toEqual([
      'a.txt',
      'out/c.txt',
    ])
    expect([text(root, 'a.txt'), text(root, 'out/c.txt')]).toEqual(['A\n', 'c\nmore\n'])
  })

  test('what cannot be worked on is refused with its cause, also by the doctor', async () => {
    const conflicted = twoCommits()
    git(conflicted, 'checkout', '-qb', 'other', 'HEAD~')
    writeFiles(conflicted, { 'a.txt': 'other\n' })
    git(conflicted, 'commit', '-qam', 'Other')
    expect(() => git(conflicted, 'merge', 'main')).toThrow('merge')
    const filtered = (half: string) => {
      const root = makeRepository({ '.gitattributes': '*.txt filter=secret\n', 'a.txt': 'a\n' })
      return after(root, 'config', `filter.secret.${half}`, 'no-such-program')
    }
    for (const [root, code, cause] of [
      [scratch(), 'not_a_repository', 'not a git repository'],
      [join(scratch(), 'absent'), 'not_a_repository', 'absent'],
      [after(scratch(), 'init', '-q', '--bare'), 'not_a_repository', 'work tree'],
      [conflicted, 'unresolved_conflicts', 'a.txt'],
      [clone(twoCommits(), '--filter=blob:none', '--sparse'), 'partial_clone', 'lacks'],
      [filtered('smudge'), 'filter_failed', 'no-such-program'],
      [filtered('clean'), 'filter_failed', 'no-such-program'],
    ] as const) {
      await expect(start(root)).rejects.toMatchObject({ code, message: expect.stringContaining(cause) })
      expect(await gitFaults(root)).toMatchObject([{ code }])
    }
    expect(await gitFaults(twoCommits())).toEqual([])
  })

  test("nested repositories, huge files and Muster's own home are left out", async () => {
    const root = makeRepository({ 'a.txt': 'a\n' })
    mkdirSync(join(root, 'nested'))
    git(join(root, 'nested'), 'init', '-q')
    writeFiles(root, { 'nested/x': 'x', 'huge.bin': '' })
    truncateSync(join(root, 'huge.bin'), limits.fileBytes + 1)
    const { repository, base } = await start(root, join(root, '.state'))
    expect(await repository.files(base.commit)).toEqual(['a.txt'])
    expect(base.warnings).toMatchObject([
      { code: 'nested_repository', what: expect.stringContaining('nested/') },
      { code: 'file_too_large', what: expect.stringContaining('huge.bin') },
    ])
  })

  test("members see filtered content, and the host runs only the user's copy of the filter", async () => {
    const root = makeRepository({
      '.gitattributes': '*.secret filter=rot\n',
      'tools/rot.sh': 'tr a-z n-za-m\n',
    })
    for (const half of ['clean', 'smudge']) git(root, 'config', `filter.rot.${half}`, 'sh tools/rot.sh')
    writeFiles(root, { 'a.secret': 'hello\n' })
    const { repository, base, work } = await start(root)
    const result = await work((directory) => {
      writeFiles(directory, {
        'a.secret': `${text(directory, 'a.secret')}world\n`,
        'tools/rot.sh': 'exit 1\n',
      })
    })
    expect(await repository.read(result, 'a.secret')).toBe('uryyb\njbeyq\n')
    await repository.apply(base.commit, result)
    expect(text(root, 'a.secret')).toBe('hello\nworld\n')
  })

  test('line endings and permissions are as the user has them', async () => {
    const crlf = (content: string) => content.replaceAll('\n', '\r\n')
    const root = after(
      makeRepository({ 'a.txt': lines(), 'b.txt': 'b\n' }),
      'config',
      'core.autocrlf',
      'true',
    )
    writeFiles(root, { 'a.txt': crlf(lines()) })
    chmodSync(join(root, 'a.txt'), 0o600)
    const { repository, base, work } = await start(root)
    expect(base.dirty).toBe(false)
    const result = await work({ 'a.txt': lines([0, 'member']), '.gitattributes': 'b.txt eol=lf\n' })
    const author = repository.workspace('author')
    expect(text(author.path, 'b.txt')).toBe('b\r\n')
    await author.checkout(result)
    expect(text(author.path, 'b.txt')).toBe('b\n')
    writeFiles(root, { 'a.txt': crlf(lines([11, 'user'])) })
    await repository.apply(base.commit, result)
    expect(text(root, 'a.txt')).toBe(crlf(lines([0, 'member'], [11, 'user'])))
    expect(statSync(join(root, 'a.txt')).mode & 0o777).toBe(0o600)
  })

  test('submodules come from local objects, and edits in them are neither dropped nor delivered', async () => {
    const root = makeRepository({ 'a.txt': 'a\n' })
    const library = makeRepository({ 'lib.txt': 'lib\n' })
    for (const name of ['used', 'unused'])
      git(root, '-c', 'protocol.file.allow=always', 'submodule', 'add', '-q', library, name)
    git(root, 'commit', '-qm', 'Add submodules')
    git(root, 'submodule', 'deinit', '-q', 'unused')
    renameSync(library, `${library}-gone`)
    writeFiles(root, { 'used/lib.txt': 'dirty\n' })
    const { repository, base, originOf, saved } = await start(root)
    expect(base.warnings).toMatchObject([{ code: 'submodule_dirty' }])
    const member = repository.workspace('member')
    const request = { parent: base.commit, message: 'Work', files: [] }
    for (const path of ['used/lib.txt', 'unused/new.txt']) {
      await member.checkout(base.commit, { origin: originOf('task') })
      expect(shell(member, 'cat used/*; ls unused')).toBe('lib')
      expect((await member.capture(request)).tree).toBe(base.tree)
      writeFiles(member.path, { [path]: 'edited\n' })
      await expect(member.capture(request)).rejects.toMatchObject({ code: 'submodule_edited' })
    }
    await repository.release()
    expect(
      saved()
        .map(({ name }) => name)
        .toSorted(),
    ).toEqual(['task in unused', 'task in used'])
  })
})
