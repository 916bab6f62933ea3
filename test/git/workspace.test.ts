import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { existsSync, globSync, symlinkSync, truncateSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { limits } from '../../schemas/limits.ts'
import { git, makeRepository, writeFiles } from '../support/repository.ts'
import { scratch } from '../support/scratch.ts'
import { contents, shell, start, text } from './support.ts'

async function member(files = {}) {
  const mission = await start(makeRepository({ 'a.txt': 'a\n', '.gitignore': 'out/\n', ...files }))
  const workspace = mission.repository.workspace('ada')
  await workspace.checkout(mission.base.commit, { origin: mission.originOf('task') })
  const capture = (...named: string[]) =>
    workspace.capture({ parent: mission.base.commit, message: 'Work', files: named })
  return { ...mission, workspace, capture }
}

describe('workspaces', () => {
  test('a capture depends on the files alone, and takes ignored ones only by name', async () => {
    const { repository, base, workspace, capture } = await member()
    expect((await capture()).tree).toBe(base.tree)
    writeFiles(workspace.path, { 'out/report/x.md': 'x', 'out/other': 'y' })
    symlinkSync(makeRepository({ secret: 'x' }), join(workspace.path, 'out/link'))
    const missing = ['absent', '../ada/../x', '/etc/passwd', 'out/link/secret', '.git/HEAD', '.']
    const named = await capture('./out/report', 'a.txt', ...missing)
    expect(named.missing).toEqual(missing)
    expect(await repository.files(named.commit)).toEqual(['.gitignore', 'a.txt', 'out/report/x.md'])
    expect((await capture()).tree).toBe(base.tree)

    shell(workspace, 'git init -q tool && git init -q tool/inner && echo 1 > tool/x && echo 2 > tool/inner/y')
    expect((await repository.changes(base.commit, (await capture()).commit)).map(({ path }) => path)).toEqual(
      ['tool/inner/y', 'tool/x'],
    )
    truncateSync(join(workspace.path, 'tool/x'), limits.fileBytes + 1)
    await expect(capture()).rejects.toMatchObject({ code: 'file_too_large' })
  })

  test('in a large tree, an edit that keeps size and time is seen right after the checkout', async () => {
    const files = Object.fromEntries(Array.from({ length: 1000 }, (_, at) => [`many/file-${at}`, 'old']))
    const { repository, base, workspace, capture } = await member(files)
    shell(workspace, 'cd many; printf new > file-999; touch -r file-998 file-999')
    expect(await repository.changes(base.commit, (await capture()).commit)).toEqual([
      { path: 'many/file-999', status: 'modified' },
    ])
    await workspace.checkout(base.commit)
    expect(text(workspace.path, 'many/file-999')).toBe('old')
  })

  test('a save after a capture has whatever was done since', async () => {
    const { repository, workspace, capture } = await member()
    writeFiles(workspace.path, { 'a.txt': 'b\n', 'out/x': 'x\n' })
    const { tree } = await capture('out')
    expect((await workspace.save())?.tree).toBe(tree)
    const edits = { 'a.txt': 'c\n', 'b.txt': 'b\n', 'out/x': 'y\n', 'out/y': 'y\n', '.gitignore': null }
    for (const [path, content] of Object.entries(edits)) {
      const { commit } = await capture('out')
      writeFiles(workspace.path, { [path]: content })
      expect(await repository.changes(commit, (await workspace.save())!.commit)).toMatchObject([{ path }])
    }
  })

  test('a reused directory is like a new one', async () => {
    const { repository, base, workspace } = await member({ 'dir/b.txt': 'b\n' })
    const clean = contents(workspace.path)
    const outside = makeRepository({ 'b.txt': 'keep\n' })
    shell(
      workspace,
      `cp -p a.txt t; echo A > a.txt; touch -r t a.txt; rm -r dir; ln -s "${outside}" dir; mkdir out; echo > out/x`,
    )
    shell(workspace, 'git init -q nested; git config alias.x y; echo "* eol=crlf" > .gitattributes')
    await workspace.checkout(base.commit)
    expect(contents(workspace.path)).toEqual(clean)
    expect(
      shell(workspace, 'git status --porcelain --ignored; git config alias.x; git log --format=%s'),
    ).toBe('Start')
    symlinkSync(outside, join(workspace.path, 'link'))
    expect((await repository.release()).freedBytes).toBeGreaterThan(0)
    expect([existsSync(dirname(workspace.path)), text(outside, 'b.txt')]).toEqual([false, 'keep\n'])
  })

  test("edits, new files, commits and stashes outlive clean-up and the user's gc", async () => {
    const root = makeRepository({ 'a.txt': 'a\n', '.gitignore': 'out\n' })
    git(root, 'worktree', 'add', '-q', '../theirs')
    const { home, repository, base, reopen, originOf, saved } = await start(root)
    const jobs = {
      edited: 'echo edited > a.txt',
      untracked: 'echo untracked > b.txt',
      detached: 'git checkout -q --detach && echo detached > a.txt && git commit -qam Mine',
      output: 'echo output > out',
      stashed: 'echo stashed > a.txt && git stash -q',
    }
    for (const [label, command] of Object.entries(jobs)) {
      await repository.workspace(label).checkout(base.commit, { origin: originOf(label), files: ['out'] })
      shell(repository.workspace(label), command)
    }
    expect(git(root, 'for-each-ref', '--format=%(refname)')).toBe('refs/heads/main\nrefs/heads/theirs')
    expect((await reopen().release()).kept).toEqual([])
    git(root, 'commit', '-q', '--amend', '-m', 'Rewritten')
    git(root, 'reflog', 'expire', '--expire=now', '--all')
    git(root, 'gc', '-q', '--prune=now')

    expect(
      saved()
        .map(({ name }) => name)
        .toSorted(),
    ).toEqual(['detached', 'edited', 'output', 'untracked'])
    for (const { name: label, commit, tree } of saved()) {
      expect(await repository.diff(base.commit, commit)).toContain(`+${label}`)
      expect(await reopen().workspace(label).save()).toEqual({ origin: originOf(label), commit, tree })
    }
    const [archive] = globSync(`${home}/repositories/*/missions/**/history/stashed*/*.git`)
    expect(git(home, `--git-dir=${archive}`, 'show', 'stash:a.txt')).toBe('stashed')
    expect(text(root, '../theirs/a.txt')).toBe('a\n')
  })

  test('work is saved without its .git or any index, and a checkout saves first', async () => {
    const { home, repository, base, workspace, reopen, saved: allSaved } = await member()
    writeFiles(workspace.path, { 'new.txt': 'new\n', '.git': null })
    const saved = await reopen().workspace('ada').save()
    expect(await repository.read(saved!.commit, 'new.txt')).toBe('new\n')
    expect(await workspace.save()).toEqual(saved)
    expect(shell(workspace, 'git status --porcelain')).toBe('?? new.txt')

    const indexes = [
      ...globSync(`${home}/repositories/*/missions/**/cache/index`),
      join(workspace.path, '.git/index'),
    ]
    expect(indexes).toHaveLength(2)
    for (const index of indexes) writeFileSync(index, 'damaged')
    writeFiles(workspace.path, { 'new.txt': 'newer\n' })
    await workspace.checkout(base.commit)
    expect(await workspace.save()).toBeUndefined()
    const versions = await Promise.all(allSaved().map(({ commit }) => repository.read(commit, 'new.txt')))
    expect(new Set(versions)).toEqual(new Set(['new\n', 'newer\n']))
  })

  test.each(['state.json', 'store.git/HEAD'])(
    'a directory stays and is named when %s is damaged',
    async (record) => {
      const { home, repository, base, workspace } = await member()
      writeFiles(workspace.path, { 'new.txt': 'new\n' })
      writeFileSync(globSync(`${home}/repositories/*/{,missions/**/}${record}`)[0]!, 'damaged')
      expect((await repository.release()).kept).toMatchObject([
        { what: expect.stringContaining(workspace.path) },
      ])
      await expect(workspace.checkout(base.commit)).rejects.toMatchObject({ name: 'Refusal' })
      expect(text(workspace.path, 'new.txt')).toBe('new\n')
    },
  )

  test("a process in its own session is ended by a later run, and another directory's is not", async () => {
    const { repository, workspace, reopen } = await member()
    const [ours, theirs] = [workspace, repository.workspace('bob')].map(({ env }) =>
      spawn('sleep', ['600'], {
        cwd: scratch(),
        env: { ...process.env, ...env },
        detached: true,
        stdio: 'ignore',
      }),
    )
    const [ended, spared] = [once(ours!, 'exit'), once(theirs!, 'exit')]
    await reopen().workspace('ada').save()
    theirs!.kill('SIGTERM')
    expect([await ended, await spared]).toEqual([
      [null, 'SIGKILL'],
      [null, 'SIGTERM'],
    ])
  })
})
