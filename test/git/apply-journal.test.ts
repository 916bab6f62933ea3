import { createHash } from 'node:crypto'
import fs, { chmodSync, cpSync, existsSync, globSync, readdirSync, symlinkSync, truncateSync } from 'node:fs'
import { syncBuiltinESMExports } from 'node:module'
import { expect, onTestFinished, test } from 'vitest'
import { git, makeRepository, writeFiles } from '../support/repository.ts'
import { scratch } from '../support/scratch.ts'
import { contents, lines, start, text } from './support.ts'

/** Runs `act` just before the nth call of a function of `node:fs`. */
function beforeCall(name: 'renameSync' | 'unlinkSync', nth: number, act: () => void) {
  const real: Function = fs[name]
  const use = (replacement: Function) => {
    Object.assign(fs, { [name]: replacement })
    syncBuiltinESMExports()
  }
  let calls = 0
  use((...args: unknown[]) => {
    if (++calls === nth) act()
    return real(...args)
  })
  onTestFinished(() => use(real))
}

async function mission() {
  const root = makeRepository({ a: 'a\n', b: lines(), 'gone/x': 'x\n', private: 'p\n' })
  chmodSync(`${root}/private`, 0o600)
  const started = await start(root)
  const result = await started.work((directory) => {
    writeFiles(directory, { a: 'A\n', b: lines([0, 'member']), gone: null, 'new/x': 'x\n', private: 'P\n' })
    symlinkSync('a', `${directory}/link`)
  })
  const apply = () => started.repository.apply(started.base.commit, result)
  const store = globSync(`${started.home}/repositories/*`)[0]!
  const wanted: Record<string, string> = {
    ...contents(started.repository.workspace('author').path),
    private: '600 P\n',
  }
  return { ...started, result, apply, store, before: contents(root), wanted }
}

test('a write that fails takes the others back', async () => {
  const { root, repository, apply, before, wanted } = await mission()
  beforeCall('renameSync', 5, () => {
    throw new Error('The disk broke')
  })
  await expect(apply()).rejects.toThrow(/apply_failed.*The disk broke.*as they were/)
  expect([contents(root), existsSync(`${root}/new`)]).toEqual([before, false])
  await expect(repository.undo()).rejects.toMatchObject({ code: 'nothing_to_undo' })
  await apply()
  expect(contents(root)).toEqual(wanted)
})

test('a file that is saved, or a folder that becomes a link, while the others are written is skipped', async () => {
  const { root, apply, wanted } = await mission()
  const outside = scratch()
  beforeCall('unlinkSync', 1, () => {
    writeFiles(root, { a: 'u\n' })
    symlinkSync(outside, `${root}/new`)
  })
  beforeCall('renameSync', 1, () => writeFiles(root, { private: 'u\n' }))
  expect((await apply()).skipped).toEqual(['a', 'new/x', 'private'])
  const users = { a: expect.stringContaining('u\n'), private: '600 u\n', new: `-> ${outside}` }
  expect([contents(root), readdirSync(outside)]).toEqual([{ ...wanted, ...users, 'new/x': undefined }, []])
})

test('a damaged pack is never written to the files', async () => {
  const { root, repository, apply, store, wanted } = await mission()
  await apply()
  truncateSync(`${store}/missions/m1/applied/1/old.pack`, 3)
  await expect(repository.undo()).rejects.toThrow(/apply_failed.*damaged.*as they were/)
  expect(contents(root)).toEqual(wanted)
})

test('hundreds of files, a large one and converted ones are written as Git checks them out', async () => {
  const attributes = '*.bat eol=crlf\n*.id ident\n*.wide working-tree-encoding=UTF-16LE\n*.txt text=auto\n'
  const root = makeRepository({ large: Buffer.alloc(2_500_000, 'old') })
  const { repository, base, work } = await start(root)
  const result = await work({
    ...Object.fromEntries(Array.from({ length: 300 }, (_, at) => [`${at}/a.txt`, 'a\n'.repeat(at)])),
    '.gitattributes': attributes,
    'a.bat': 'a\nb\n',
    'a.id': '$Id$\n',
    'a.wide': Buffer.from('a\n', 'utf16le'),
    large: Buffer.alloc(3_500_000, 'new'),
  })
  await repository.setBranch('result', result)
  const [before, checkout] = [contents(root), scratch()]
  git(root, 'worktree', 'add', '-q', checkout, 'result')
  await repository.apply(base.commit, result)
  expect([contents(root), text(root, 'a.bat')]).toEqual([contents(checkout), 'a\r\nb\r\n'])
  await repository.undo()
  expect(contents(root)).toEqual(before)
})

test.each([
  ['a finished apply', 'apply', true],
  ['an apply that a crash cut off', 'apply', false],
  ['an undo that a crash cut off', 'undo', false],
])('%s, in the first format, is taken up', async (_, action, isFinished) => {
  const { root, repository, base, result, apply, store, before, wanted } = await mission()
  const after = repository.workspace('author').path
  chmodSync(`${after}/private`, 0o600)
  const applied = `${store}/missions/m1/applied/1`
  function writeJournal(folder: string, old: string, next: string, rest: object) {
    cpSync(old, `${folder}/old`, { recursive: true, verbatimSymlinks: true })
    cpSync(next, `${folder}/new`, { recursive: true, verbatimSymlinks: true })
    const name = (held?: string) =>
      held?.replace('->', 'link').replace(/^\d+ (.*)/s, (__, bytes) => {
        return `file ${createHash('sha256').update(bytes).digest('hex')}`
      }) ?? null
    const entries = Object.keys({ ...before, ...wanted }).map((path) => ({
      path,
      old: name(contents(old)[path]),
      new: name(contents(next)[path]),
    }))
    writeFiles(folder, { 'journal.json': JSON.stringify({ entries, ...rest }) })
  }
  const isApplied = isFinished || action === 'undo'
  const commits = { before: base.commit, after: result }
  writeJournal(isApplied ? applied : `${store}/journal`, root, after, { ...commits, keepAs: applied })
  if (action === 'undo')
    writeJournal(`${store}/journal`, after, root, { before: result, after: base.commit, undoes: applied })
  writeFiles(root, { a: 'A\n', gone: null })
  if (isFinished) {
    writeFiles(root, { b: lines([0, 'member']), 'new/x': 'x\n', private: 'P\n' })
    symlinkSync('a', `${root}/link`)
  } else if (action === 'apply') await apply()
  expect(contents(root).b).toBe(action === 'apply' ? wanted.b : before.b)
  expect((await repository.undo()).changes).toHaveLength(6)
  expect([contents(root), existsSync(applied)]).toEqual([before, false])
})
