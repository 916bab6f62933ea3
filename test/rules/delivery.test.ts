// What reaches the user's files and branches, on real Git.
import { execSync } from 'node:child_process'
import { existsSync, readFileSync, renameSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { order } from '../../actors/mission/commands.ts'
import { lines } from '../git/support.ts'
import { task } from '../support/project.ts'
import { commit, git, makeRepository, writeFiles } from '../support/repository.ts'
import { rig, said } from '../support/rig.ts'

/** A completed mission. Each task in `work` runs its shell line, and submits with the arguments after that. */
async function completed(
  tasks,
  { work = {}, files = {}, edits = {}, root = makeRepository(files), plan } = {},
) {
  writeFiles(root, edits)
  const r = await rig(
    async ({ kind, task: id, directory, call }) => {
      if (kind !== 'work' || !(id in work)) return undefined
      const [line, more] = [work[id]].flat()
      execSync(line, { cwd: directory })
      await call('swarm_submit', { summary: 'Done.', ...more })
      return said()
    },
    { root },
  )
  const id = await r.launch({ tasks, ...plan })
  expect((await r.rested(id)).state).toBe('completed')
  const send = (type, more) => order(r.missions, id, { type, ...more })
  const decide = (action, reason) => r.decide(id, { action, reason }).then(() => r.rested(id))
  const read = (path) => readFileSync(join(root, path), 'utf8')
  return { ...r, id, send, decide, read, branch: (more) => send('branch', { name: 'result', ...more }) }
}

const onBranch = ({ root }) => git(root, 'diff', '--name-only', 'main', 'result').split('\n')

test('apply --task takes prerequisites along, and later tasks leave it in place', async () => {
  const r = await completed([task('a'), task('b', { needs: ['a'] }), task('c'), task('d')])
  expect((await r.send('apply', { tasks: ['b'] })).text).toMatch(/2 files.*tasks a, b.*checked first/s)
  await r.send('apply', { tasks: ['c'] })
  expect(git(r.root, 'status', '--short')).toBe('?? a.txt\n?? b.txt\n?? c.txt')
  expect(r.status(r.id).delivery.behind).toBe(true)
  expect((await r.send('apply')).changes).toEqual([{ path: 'd.txt', status: 'added' }])
  await expect(r.send('apply', { tasks: ['e'] })).rejects.toMatchObject({ code: 'unknown_task' })
})

test('a part that fails alone is not written, unless its check failed before the mission too', async () => {
  const checks = ['test ! -f b.txt -o -f a.txt', 'test -f c.txt']
  const tasks = [task('a'), task('c')]
  const r = await completed(tasks, { plan: { checks } })
  expect((await r.send('apply', { tasks: ['a'] })).text).toContain(
    'Red, as before the mission: `test -f c.txt`',
  )
  writeFiles(r.root, { 'a.txt': null, 'b.txt': '' })
  await expect(r.send('apply', { tasks: ['c'] })).rejects.toMatchObject({ code: 'apply_check_failed' })
  expect(existsSync(join(r.root, 'c.txt'))).toBe(false)
})

test("a branch holds none of the user's uncommitted files, unless they name them", async () => {
  const edits = { '.env.staging': 'KEY=1\n', 'notes/todo': 'later\n', list: lines([0, 'mine']) }
  const r = await completed([task('a')], {
    files: { list: lines() },
    edits,
    work: { a: "touch a.txt; sed -i 's/line 11/theirs/' list" },
  })
  expect((await r.branch()).text).toMatch(
    /with 1 commit.*checked first.*does not hold.*\.env\.staging, list, notes\/todo/s,
  )
  expect([onBranch(r), git(r.root, 'show', 'result:list')]).toEqual([
    ['a.txt', 'list'],
    lines([11, 'theirs']).trim(),
  ])
  expect(git(r.root, 'cat-file', '--batch-all-objects', '--batch')).not.toContain('KEY=1')
  await r.send('branch', { name: 'more', include: ['notes'] })
  expect(git(r.root, 'diff', '--name-only', 'result', 'more')).toBe('notes/todo')
  await expect(r.branch({ include: ['nope'] })).rejects.toMatchObject({ code: 'unknown_path' })
})

test.each([
  ['changes', 'echo more >> helper', 'test -f a.txt'],
  ['needs', 'true', 'test -f a.txt -a -f helper'],
])('a result that %s an uncommitted file names it, and asks', async (_, line, check) => {
  const r = await completed([task('a', { checks: [check] })], {
    edits: { helper: 'mine\n' },
    work: { a: `touch a.txt; ${line}` },
  })
  await expect(r.branch()).rejects.toThrow(/depends_on_uncommitted.*helper.*--include/s)
  expect(git(r.root, 'branch', '--list', 'result')).toBe('')
  await r.branch({ include: ['helper'] })
  expect((await r.branch()).text).toContain('already')
  expect(onBranch(r)).toEqual(['a.txt', 'helper'])
})

test("a branch is updated after a revision and a sync, and keeps the user's commits", async () => {
  const r = await completed([task('a')], { work: { 'revision-1': 'echo revised > a.txt' } })
  await r.branch()
  expect((await r.branch()).text).toContain('already')
  git(r.root, 'switch', '-q', 'result')
  const mine = commit(r.root, { mine: 'mine\n' })
  await r.decide('revise', 'Change it')
  expect((await r.branch()).text).toMatch(/Added to the branch.*checked out/)
  expect([r.read('a.txt'), git(r.root, 'rev-parse', 'HEAD~'), git(r.root, 'status', '--short')]).toEqual([
    'revised\n',
    mine,
    '',
  ])

  const before = git(r.root, 'rev-parse', 'HEAD')
  git(r.root, 'switch', '-q', 'main')
  commit(r.root, { later: 'later\n' })
  await r.decide('sync')
  await r.branch()
  expect(git(r.root, 'rev-parse', 'result^1')).toBe(before)
  git(r.root, 'merge', '--ff-only', 'result')
  expect(['a.txt', 'mine', 'later'].map(r.read)).toEqual(['revised\n', 'mine\n', 'later\n'])
})

test("a revision that conflicts with the user's commit on the branch leaves it, until a sync there", async () => {
  const work = { a: 'echo one > a.txt', 'revision-1': 'echo two > a.txt', 'sync-1': 'echo both > a.txt' }
  const r = await completed([task('a')], { work })
  await r.branch()
  git(r.root, 'switch', '-q', 'result')
  const mine = commit(r.root, { 'a.txt': 'mine\n' })
  await r.decide('revise', 'Change it')
  await expect(r.branch()).rejects.toMatchObject({ code: 'branch_conflict' })
  expect((await r.decide('sync')).state).toBe('completed')
  await r.branch()
  expect([r.read('a.txt'), git(r.root, 'rev-parse', 'HEAD~')]).toEqual(['both\n', mine])
})

test("a sync on the branch and then one on main lose none of the user's commits", async () => {
  const r = await completed([task('a')])
  await r.branch()
  for (const [branch, file] of [
    ['result', 'mine'],
    ['main', 'later'],
  ]) {
    git(r.root, 'switch', '-q', branch)
    commit(r.root, { [file]: '' })
    await r.decide('sync')
    await r.branch()
  }
  await r.branch({ result: 1 })
  expect(git(r.root, 'ls-tree', '--name-only', 'result')).toBe('a.txt\nlater\nmine')
})

test('a revision applies over edits to a new file, and removes what a later branch lacked', async () => {
  const work = {
    a: "seq 9 > a.txt; sed -i 's/line 0/good/; s/line 11/bad/' list",
    'revision-1': "sed -i 's/bad/line 11/' list",
    'revision-2': 'touch b.txt',
  }
  const r = await completed([task('a')], { files: { list: lines() }, work })
  await r.send('apply')
  writeFiles(r.root, { 'a.txt': `${r.read('a.txt')}mine\n` })
  await r.decide('revise', 'Drop it')
  await r.branch()
  await r.decide('revise', 'Add one')
  await r.send('apply')
  expect([r.read('list'), r.read('a.txt')]).toEqual([lines([0, 'good']), expect.stringContaining('9\nmine')])
  await expect(r.send('apply', { result: 1 })).rejects.toMatchObject({ code: 'later_result_applied' })
})

test('a branch never takes the place of other work', async () => {
  const r = await completed([task('a')])
  git(r.root, 'branch', 'theirs')
  for (const name of ['main', 'theirs'])
    await expect(r.branch({ name })).rejects.toMatchObject({ code: 'branch_exists' })
  for (const name of ['--force', 'a b', '', 'HEAD'])
    await expect(r.branch({ name })).rejects.toMatchObject({ code: 'branch_invalid' })
})

test.each([
  [
    'feat(api): add a list',
    { message: 'fix(a): keep zero\n\nIt was lost.' },
    'fix(a): keep zero\n\nIt was lost.',
  ],
  [
    'feat(api): add a list',
    { summary: 'Fix the lost zero. It is kept now.' },
    'fix: fix the lost zero\n\nFix the lost zero. It is kept now.',
  ],
  ['Add a list', { summary: 'Keep\u0007 \u001b[31mzero.' }, 'Keep zero'],
  ['Add a list', { summary: 'word '.repeat(20) }, `Update a.txt\n\n${'word '.repeat(20).trim()}`],
])('after %j, the submission %j has the commit message %j', async (subject, submission, message) => {
  const root = makeRepository()
  for (const name of 'xy') commit(root, { [name]: '' }, subject)
  const objective = `You are to ${'really '.repeat(12)}write \u001b]0;title\u0007 a file`
  const r = await completed([task('a', { objective })], { root, work: { a: ['touch a.txt', submission] } })
  expect(r.turns[0].message).toContain(subject)
  await r.branch()
  expect(git(root, 'log', '-1', '--format=%B', 'result').trim()).toBe(message)
})

test("an undo under another mission's change is partial, says so, and can be finished", async () => {
  const checks = ['test -f word']
  const r = await completed([task('a', { checks })], {
    files: { word: 'zero\n' },
    work: { a: 'echo a > word; touch a.txt', b: 'echo b > word' },
  })
  await r.send('apply')
  const second = await r.launch({ tasks: [task('b', { checks })] })
  await r.rested(second)
  await r.apply(second)
  expect(await r.send('undo')).toMatchObject({
    partial: true,
    skipped: ['word'],
    text: expect.stringContaining('partial'),
  })
  expect(r.status(r.id).delivery).toEqual({ how: 'undone', files: 1, left: 1 })
  await order(r.missions, second, { type: 'undo' })
  expect((await r.send('undo')).partial).toBeUndefined()
  expect([r.read('word'), git(r.root, 'status', '--short')]).toEqual(['zero\n', ''])
  await expect(r.send('undo')).rejects.toMatchObject({ code: 'nothing_to_undo' })
})

test('apply says what to install', async () => {
  const files = { 'package.json': '{}', '.gitignore': 'node_modules\n', 'node_modules/x': '' }
  const work = { a: `echo '{"dependencies":{"left":"1"}}' > package.json` }
  const r = await completed([task('a', { checks: ['test -f package.json'] })], {
    files,
    work,
    plan: { setup: 'test -d .' },
  })
  expect(await r.send('apply')).toMatchObject({
    install: 'npm install',
    text: expect.stringContaining('with: npm install'),
  })
})

test('a mission follows its folder, and each worktree has its own undo', async () => {
  const r = await completed([task('a')], { work: { 'revision-1': 'touch b.txt' } })
  const [moved, linked, other] = [`${r.root}-moved`, `${r.root}-linked`, makeRepository({ other: '' })]
  await r.send('apply')
  renameSync(r.root, moved)
  for (const type of ['apply', 'undo'])
    await expect(r.send(type, { at: other })).rejects.toThrow('If it has moved')
  expect((await r.send('apply', { at: moved })).text).toContain('already hold')
  git(moved, 'worktree', 'add', '-q', linked)
  await r.send('apply', { at: linked })
  await r.send('undo', { at: linked })
  expect([moved, linked, other].map((root) => git(root, 'status', '--short'))).toEqual(['?? a.txt', '', ''])
  await r.send('undo', { at: moved })
  expect(git(moved, 'status', '--short')).toBe('')
  await r.decide('revise', 'Add one')
  await r.send('apply')
  expect(git(moved, 'status', '--short')).toBe('?? a.txt\n?? b.txt')
})

test('try runs a command on the result with its dependencies, and leaves the project alone', async () => {
  const r = await completed([task('a')], {
    files: { '.gitignore': 'node_modules\n', 'node_modules/x': 'dependency\n' },
  })
  expect(await r.send('try', { line: 'cat node_modules/x a.txt; touch made; exit 3' })).toMatchObject({
    exitCode: 3,
    text: expect.stringMatching(/dependency\n1/),
  })
  expect(git(r.root, 'status', '--short')).toBe('')
})
