import { chmodSync, lstatSync, mkdirSync, readdirSync, rmSync, symlinkSync, writeFileSync } from 'node:fs'
import * as fc from 'fast-check'
import { describe, expect, test } from 'vitest'
import { git, makeRepository, writeFiles } from '../support/repository.ts'
import { scratch } from '../support/scratch.ts'
import { contents, lines, start, text } from './support.ts'

// Names are bytes, one for each character: the last two are "é" in UTF-8 and in Latin-1.
const name = fc.constantFrom('a', 'a', 'b', '-f', '*', ':x y', 'n\nl', '"\\', '\xc3\xa9', '\xe9')
const edit = fc.record({
  path: fc.array(name, { minLength: 1, maxLength: 3 }),
  kind: fc.constantFrom('file', 'file', 'program', 'link', 'nothing'),
  bytes: fc.oneof(fc.uint8Array(), fc.constantFrom('', 'a\r\nb\n', lines())),
})
const edits = fc.array(edit, { minLength: 2, maxLength: 10 })

function perform(directory: string, list: (typeof edit extends fc.Arbitrary<infer Edit> ? Edit : never)[]) {
  for (const { path, kind, bytes } of list) {
    let at = Buffer.from(directory)
    for (const part of path) {
      if (!lstatSync(at, { throwIfNoEntry: false })?.isDirectory()) {
        rmSync(at, { force: true })
        mkdirSync(at)
      }
      at = Buffer.concat([at, Buffer.from(`/${part}`, 'latin1')])
    }
    rmSync(at, { recursive: true, force: true })
    if (kind === 'link') symlinkSync(bytes.length % 2 ? '.' : 'a', at)
    else if (kind !== 'nothing') writeFileSync(at, bytes, { mode: kind === 'program' ? 0o777 : 0o666 })
  }
}

describe('apply and undo', () => {
  test('snapshot, apply and undo round-trip on random trees', async () => {
    const property = fc.asyncProperty(edits, edits, edits, async (committed, uncommitted, task) => {
      const root = makeRepository()
      perform(root, committed)
      git(root, 'add', '-A')
      git(root, 'commit', '-q', '--allow-empty', '-m', 'More')
      perform(root, uncommitted)
      const before = contents(root)
      const { repository, base, work } = await start(root)
      let wanted
      const result = await work((directory) => {
        expect(contents(directory)).toEqual(before)
        perform(directory, task)
        wanted = contents(directory)
      })
      const { changes, skipped } = await repository.apply(base.commit, result)
      expect([contents(root), skipped]).toEqual([wanted, []])
      expect(await repository.apply(base.commit, result)).toEqual({ changes: [], skipped: [] })
      if (changes.length > 0) await repository.undo()
      expect(contents(root)).toEqual(before)
      await repository.workspace('author').checkout(base.commit)
      expect(contents(repository.workspace('author').path)).toEqual(before)
    })
    await fc.assert(property, { seed: 5, numRuns: Number(process.env.MUSTER_RUNS ?? 12), endOnFailure: true })
  }, 0)

  test('a conflict, an ignored file or a link in the way is named, and nothing is written', async () => {
    const root = makeRepository({
      'a.txt': 'a\n',
      'fine.txt': 'a\n',
      'dir/x': 'x\n',
      '.gitignore': 'out\n*.log\nlinked\n',
    })
    const { repository, base, work } = await start(root)
    const files = {
      'a.txt': 'member\n',
      'fine.txt': 'b\n',
      out: 'member\n',
      'linked/x': 'x\n',
      'dir/x': null,
    }
    const result = await work(
      (directory) => [files, { dir: null }, { dir: 'file\n' }].forEach((step) => writeFiles(directory, step)),
      base.commit,
      ['out', 'linked'],
    )
    const outside = scratch()
    symlinkSync(outside, `${root}/linked`)
    writeFiles(root, { 'a.txt': 'user\n', out: 'precious\n', 'dir/keep.log': 'precious\n' })
    const before = contents(root)
    expect(await repository.conflicts(base.commit, result)).toEqual([
      'a.txt',
      'dir/keep.log',
      'linked',
      'out',
    ])
    await expect(repository.apply(base.commit, result)).rejects.toThrow(
      /apply_conflict.*a\.txt, dir\/keep\.log, linked, out/,
    )
    expect([contents(root), readdirSync(outside)]).toEqual([before, []])
    await expect(repository.undo()).rejects.toMatchObject({ code: 'nothing_to_undo' })

    writeFiles(root, { 'a.txt': 'a\n', out: null, 'dir/keep.log': null, linked: null })
    const outcomes = await Promise.all([
      repository.apply(base.commit, result),
      repository.apply(base.commit, result),
    ])
    expect(outcomes.map(({ changes }) => changes.length)).toEqual([6, 0])
  })

  test('apply follows a rename, and undo keeps later edits', async () => {
    const root = makeRepository({
      'moved.txt': lines([5, 'moved']),
      apart: lines(),
      same: 'a\n',
      private: 'a\n',
    })
    chmodSync(`${root}/private`, 0o600)
    const { repository, base, work } = await start(root)
    const result = await work({
      'moved.txt': lines([5, 'moved'], [0, 'member']),
      apart: lines([0, 'member']),
      same: 'member\n',
      added: 'member\n',
      private: null,
    })
    git(root, 'mv', 'moved.txt', 'renamed.txt')
    const before = contents(root)
    await repository.apply(base.commit, result)
    expect(text(root, 'renamed.txt')).toBe(lines([5, 'moved'], [0, 'member']))
    writeFiles(root, { apart: lines([0, 'member'], [11, 'user']), same: 'user\n', added: 'member\nuser\n' })
    const { added, same } = contents(root)
    expect((await repository.undo()).skipped).toEqual(['added', 'same'])
    expect(contents(root)).toEqual({
      ...before,
      added,
      same,
      apart: expect.stringContaining(lines([11, 'user'])),
    })
  })

  test('a link to itself can become a directory, and come back', async () => {
    const root = makeRepository()
    symlinkSync('loop', `${root}/loop`)
    const { repository, base, work } = await start(root)
    await repository.apply(base.commit, await work({ loop: null, 'loop/a/b': 'b' }))
    expect(text(root, 'loop/a/b')).toBe('b')
    await repository.undo()
    expect(contents(root)).toEqual({ loop: '-> loop' })
  })
})
