import { describe, expect, test } from 'vitest'
import { patchOf } from '../../adapters/git/index.ts'
import { git, makeRepository, writeFiles } from '../support/repository.ts'
import { contents, lines, start, text } from './support.ts'

describe('combining work', () => {
  test('two tasks merge into a line, apply, undo and become a branch', async () => {
    const { root, repository, base, work } = await start(
      makeRepository({ 'a.txt': lines(), 'old.txt': 'old\n' }),
    )
    const before = contents(root)
    const first = await work({ 'a.txt': lines([0, 'first']), 'old.txt': null })
    const second = await work({ 'a.txt': lines([11, 'second']), 'src/new.txt': 'new\n' })
    const one = await repository.merge({ head: base.commit, base: base.commit, work: first, message: 'One' })
    const two = await repository.merge({
      head: one.commit,
      base: base.commit,
      work: second,
      message: '--Two',
    })
    expect(two.conflicts).toEqual([])
    const changes = [
      { path: 'a.txt', status: 'modified' },
      { path: 'old.txt', status: 'deleted' },
      { path: 'src/new.txt', status: 'added' },
    ]
    expect(await repository.changes(base.commit, two.commit)).toEqual(changes)
    expect(await repository.files(two.commit)).toEqual(['a.txt', 'src/new.txt'])
    expect(await repository.conflicts(base.commit, two.commit)).toEqual([])
    expect(contents(root)).toEqual(before)

    expect(await repository.apply(base.commit, two.commit)).toEqual({ changes, skipped: [] })
    expect(text(root, 'a.txt')).toBe(lines([0, 'first'], [11, 'second']))
    expect(git(root, 'diff', '--cached')).toBe('')
    await repository.undo()
    expect(contents(root)).toEqual(before)

    expect(await repository.setBranch('result', two.commit)).toEqual({ holdsHead: true, warnings: [] })
    expect(git(root, 'log', '--format=%s', 'result')).toBe('--Two\nOne\nStart')
    expect((await repository.release()).kept).toEqual([])
  })

  test('a conflict gives the same tree each time, and the author resolves it on the head', async () => {
    const { repository, base, work } = await start(makeRepository({ 'a.txt': lines() }))
    const head = await work({ 'a.txt': lines([0, 'ours']) })
    const request = {
      head,
      base: base.commit,
      work: await work({ 'a.txt': lines([0, 'theirs']) }),
      message: 'Task',
    }
    const merged = await repository.merge(request)
    expect(merged.conflicts).toEqual(['a.txt'])
    expect(await repository.read(merged.commit, 'a.txt')).toMatch(
      /^<{7} MISSION_HEAD\nours\n.*theirs\n>{7} TASK_HEAD\n/s,
    )
    expect((await repository.merge({ ...request, message: 'Again' })).tree).toBe(merged.tree)

    const author = repository.workspace('author')
    await author.checkout(merged.commit)
    writeFiles(author.path, { 'a.txt': lines([0, 'both']) })
    const resolved = await author.capture({ parent: head, message: 'Resolved', files: [] })
    const again = await repository.merge({ head, base: head, work: resolved.commit, message: 'Task' })
    expect(again).toMatchObject({ tree: resolved.tree, conflicts: [] })
  })

  test('merge attributes count', async () => {
    const attributes = 'log.txt merge=union\nsub/lock.txt -merge\n'
    const root = makeRepository({ '.gitattributes': attributes, 'log.txt': '', 'sub/lock.txt': lines() })
    const { repository, base, work } = await start(root)
    const head = await work({ 'log.txt': 'one\n', 'sub/lock.txt': lines([0, 'x']) })
    const other = await work({ 'log.txt': 'two\n', 'sub/lock.txt': lines([11, 'y']) })
    const merged = await repository.merge({ head, base: base.commit, work: other, message: 'Task' })
    expect(merged.conflicts).toEqual(['sub/lock.txt'])
    expect(await repository.read(merged.commit, 'log.txt')).toBe('one\ntwo\n')
  })

  test('overlay, read and diff take names literally', async () => {
    const { repository, base, work } = await start(
      makeRepository({ '*.txt': 'star\n', 'a.txt': 'a\n', 'd/gone': 'x\n' }),
    )
    const result = await work({
      '*.txt': 'STAR\n',
      'a.txt': 'é'.repeat(200_000),
      'd/gone': null,
      '-n\nl': 'n\n',
    })
    const mixed = await repository.overlay(base.commit, result, ['*.txt', 'd/gone', '-n\nl', 'absent'])
    expect((await repository.changes(mixed.commit, result)).map(({ path }) => path)).toEqual(['a.txt'])
    expect(await repository.read(result, '-n\nl')).toBe('n\n')
    for (const path of ['d', 'absent', '../a.txt', ''])
      expect(await repository.read(base.commit, path)).toBeUndefined()
    expect(await repository.diff(base.commit, result, { paths: ['*.txt'] })).not.toContain('a.txt')
    const cut = await repository.diff(base.commit, result, { maxBytes: 1001 })
    expect(Buffer.byteLength(cut)).toBeLessThanOrEqual(1001)
    expect(cut).toMatch(/é\n\[The diff is cut here\.\]\n$/)
    await expect(repository.read('0'.repeat(40), 'a.txt')).rejects.toMatchObject({ code: 'git_failed' })
  })

  test('a patch keeps the bytes of a file that is not UTF-8', async () => {
    const { root, home, base, work } = await start(makeRepository({ 'a.txt': 'cafe\n' }))
    const result = await work({ 'a.txt': Buffer.from('café\n', 'latin1') })
    expect((await patchOf(home, root, base.commit, result)).toString('latin1')).toContain('-cafe\n+café\n')
  })
})
