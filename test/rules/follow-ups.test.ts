// Steering a mission, revising its result and moving that onto the user's present files, on real Git.
import { execSync } from 'node:child_process'
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { order } from '../../actors/mission/commands.ts'
import { commit, git, makeRepository, writeFiles } from '../support/repository.ts'
import { rig, said } from '../support/rig.ts'
import { task } from '../support/project.ts'

const submit = ({ call }, more = {}) => call('swarm_submit', { summary: 'Done.', ...more }).then(() => said())
const read = ({ root }, path) => readFileSync(join(root, path), 'utf8')
const turnsOf = ({ turns }, kind, id) => turns.filter((turn) => turn.kind === kind && turn.task === id)

/** Each task runs its shell line, and submits. */
const team = (lines, files, script = () => undefined) =>
  rig(
    async (turn) => {
      const played = await script(turn)
      if (played || turn.kind !== 'work' || !(turn.task in lines)) return played
      execSync(lines[turn.task], { cwd: turn.directory })
      return submit(turn)
    },
    { root: makeRepository(files) },
  )

async function finished(r, plan) {
  const id = await r.launch(plan)
  expect((await r.rested(id)).state).toBe('completed')
  return id
}

async function ask(r, id, action, reason, more) {
  await r.decide(id, { action, reason, ...more })
  return r.rested(id)
}

test('a requirement reaches the author, voids a review under way, and a last task holds accepted work to it', async () => {
  const [reviewing, writing, steered] = [1, 2, 3].map(() => Promise.withResolvers())
  const r = await team({ 'steer-1': 'echo kept >> a.txt' }, {}, async ({ kind, task: id }) => {
    if (kind === 'review' && id === 'b') await (reviewing.resolve(), steered.promise)
    if (kind === 'work' && id === 'c') await (writing.resolve(), steered.promise)
  })
  const id = await r.launch({ tasks: [task('a'), task('b', { needs: ['a'] }), task('c', { needs: ['a'] })] })
  await Promise.all([reviewing.promise, writing.promise])
  await r.decide(id, { action: 'steer', reason: 'Keep numeric strings' })
  const { members } = r.missions.stateOf(id).ledger
  expect(members.flatMap(({ mail }) => mail.map(({ text }) => text))).toEqual([
    expect.stringContaining('Keep numeric strings'),
  ])
  steered.resolve()
  const { state, criteria, tasks } = await r.rested(id)
  expect([state, criteria]).toMatchObject([
    'completed',
    [{ text: 'Keep numeric strings', met: true, tasks: ['steer-1'] }],
  ])
  expect(tasks.at(-1)).toMatchObject({ id: 'steer-1', needs: ['a', 'b', 'c'], state: 'accepted' })
  const knew = (each) =>
    turnsOf(r, 'review', each).map(({ message }) => message.includes('Keep numeric strings'))
  expect(['a', 'b', 'c', 'steer-1'].map(knew)).toEqual([[false], [false, true], [true], [true]])
})

test('a lone task answers for a requirement itself, and a rejection for it costs no round', async () => {
  const [reviewing, steered] = [1, 2].map(() => Promise.withResolvers())
  const r = await rig(async ({ kind, message, call }) => {
    if (kind !== 'review') return undefined
    await (reviewing.resolve(), steered.promise)
    if (turnsOf(r, 'work', 'a').length > 1 || !message.includes('Say please')) return undefined
    await call('swarm_verify', { verdict: 'reject', reason: 'It does not.' })
    return said()
  })
  const id = await r.launch({ tasks: [task('a', { maxRework: 0 })] })
  await reviewing.promise
  await r.decide(id, { action: 'steer', reason: 'Say please' })
  steered.resolve()
  expect(await r.rested(id)).toMatchObject({
    state: 'completed',
    tasks: [{ reworks: 1 }],
    criteria: [{ tasks: ['a'], met: true }],
  })
  await expect(r.decide(id, { action: 'steer', reason: 'More' })).rejects.toThrow(/complete.*revise/)
})

test('a revision has the earlier work and checks, and may change the tests that the mission wrote', async () => {
  const r = await team({
    a: "echo one > word && echo 'grep -q one word' > test.sh",
    'revision-1': "echo two > word && echo 'grep -q two word' > test.sh",
  })
  const id = await finished(r, { tasks: [{ id: 'a', objective: 'Write the word', checks: ['sh test.sh'] }] })
  expect(await ask(r, id, 'revise', 'Make it two')).toMatchObject({ state: 'completed', results: 2 })
  expect(turnsOf(r, 'work', 'revision-1')[0].message).toMatch(
    /Make it two.*`sh test.sh`.*Files: test.sh, word.*Write the word/s,
  )
  expect(turnsOf(r, 'review', 'revision-1')).toHaveLength(1)
  await r.apply(id)
  expect(read(r, 'word')).toBe('two\n')
})

test.each([
  ['applied', () => {}],
  ['applied and committed', (root) => commit(root, {})],
  ['applied and reverted by hand', (root) => git(root, 'checkout', '.')],
])('a revision of a result that was %s applies whole', async (_, after) => {
  const r = await team(
    { a: 'echo one > word; echo new > other', 'revision-1': 'echo two > word' },
    { word: 'zero\n', other: 'old\n' },
  )
  const id = await finished(r, { tasks: [task('a', { checks: ['test -f word'] })] })
  await r.apply(id)
  after(r.root)
  expect((await ask(r, id, 'revise', 'Make it two')).delivery).toMatchObject({ how: 'applied', behind: true })
  await r.apply(id)
  expect([read(r, 'word'), read(r, 'other')]).toEqual(['two\n', 'new\n'])
  await order(r.missions, id, { type: 'undo' })
  expect([read(r, 'word'), read(r, 'other')]).toEqual(['zero\n', 'old\n'])
})

test('the earlier result stays within reach while a revision is blocked, and once it is stopped', async () => {
  const r = await team({}, {}, async ({ task: id, call }) => {
    if (id !== 'revision-1') return undefined
    await call('swarm_message', { kind: 'escalate', text: 'Which way?' })
    return said()
  })
  const id = await finished(r, { tasks: [task('a')] })
  expect((await ask(r, id, 'revise', 'Change it')).state).toBe('blocked')
  await expect(r.apply(id)).rejects.toThrow('apply --result 1')
  expect((await order(r.missions, id, { type: 'apply', result: 1 })).changes).toHaveLength(1)
  await order(r.missions, id, { type: 'undo' })
  await ask(r, id, 'stop')
  expect((await r.apply(id)).text).toMatch(/Applied 1 file.*last verified result/s)
})

const unique = '[ -z "$(ls migrations | cut -c1-3 | uniq -d)" ]'

test("a clash with the user's new commit is caught before it is applied, and a sync mends it", async () => {
  const r = await team(
    { a: 'touch migrations/002-a', 'repair-1': 'mv migrations/002-a migrations/003-a' },
    { 'migrations/001': '' },
  )
  const id = await finished(r, { tasks: [task('a', { checks: [unique], scope: ['migrations/002-a'] })] })
  commit(r.root, { 'migrations/002-mine': '' })
  await expect(r.apply(id)).rejects.toThrow(/apply_check_failed.*Nothing was written.*muster sync/s)
  expect(git(r.root, 'status', '--short')).toBe('')
  expect(await order(r.missions, id, { type: 'apply', check: false })).toMatchObject({
    unverified: true,
    text: expect.stringContaining('unverified'),
  })
  await order(r.missions, id, { type: 'undo' })

  expect((await ask(r, id, 'sync')).state).toBe('completed')
  expect(git(r.root, 'status', '--short')).toBe('')
  await r.apply(id)
  expect(git(r.root, 'status', '--short')).toBe('?? migrations/003-a')
})

const resolve = "sed -i -E '/^(<<<<<<<|=======|>>>>>>>)/d' log"
const twoTasks = { tasks: [task('a', { checks: ['grep -q theirs log'] }), task('b')] }

test('a sync has a conflict resolved and reviewed, and the branch then fast-forwards', async () => {
  const r = await team({ a: 'echo theirs >> log', 'sync-1': resolve }, { log: '' })
  const id = await finished(r, twoTasks)
  commit(r.root, { log: 'mine\n' })
  await expect(r.apply(id)).rejects.toThrow(/apply_conflict.*muster sync/)
  expect(await ask(r, id, 'sync')).toMatchObject({ state: 'completed', results: 2 })
  expect(turnsOf(r, 'review', 'sync-1')[0].message).toMatch(/user's own changes.*^-<<<<<<</ms)
  await order(r.missions, id, { type: 'branch', name: 'result' })
  git(r.root, 'merge', '--ff-only', 'result')
  expect([read(r, 'log'), git(r.root, 'log', '-2', '--format=%s', '--name-only')]).toEqual([
    'mine\ntheirs\n',
    'Write a.txt\n\nlog\nWrite b.txt\n\nb.txt',
  ])
})

test('a sync whose resolution is cancelled keeps that work, and can be repeated', async () => {
  const r = await team({ a: 'echo theirs >> log' }, { log: '' }, async ({ task: id, call }) => {
    if (id !== 'sync-1') return undefined
    expect((await call('swarm_submit', { summary: 'Done.' })).text).toContain('conflict_unresolved')
    await call('swarm_message', { kind: 'escalate', text: 'Which line comes first?' })
    return said()
  })
  const id = await finished(r, { tasks: [task('a', { checks: ['test -f log'] })] })
  commit(r.root, { log: 'mine\n' })
  await ask(r, id, 'sync')
  expect((await ask(r, id, 'cancel', '', { task: 'sync-1' })).notices).toMatchObject([
    { code: 'criteria_uncovered' },
  ])
  await order(r.missions, id, { type: 'branch', name: 'result' })
  expect(git(r.root, 'show', 'result:log')).toBe('theirs')
  commit(r.root, { log: '' })
  expect((await ask(r, id, 'sync')).state).toBe('completed')
  await r.apply(id)
  expect(read(r, 'log')).toBe('theirs\n')
})

test("a sync keeps applied work the mission's, and says when there is nothing to do", async () => {
  const r = await team({ a: 'echo theirs >> log' }, { log: '' })
  const id = await finished(r, twoTasks)
  await r.apply(id)
  expect((await r.decide(id, { action: 'sync' })).text).toContain('already')
  writeFiles(r.root, { mine: 'mine\n' })
  git(r.root, 'add', 'mine')
  git(r.root, 'commit', '-qm', 'Mine')
  await ask(r, id, 'sync')
  expect((await r.apply(id)).text).toContain('already hold')
  expect((await order(r.missions, id, { type: 'branch', name: 'result' })).text).not.toContain('uncommitted')
  expect(git(r.root, 'diff', '--name-only', 'main', 'result')).toBe('b.txt\nlog')
  await order(r.missions, id, { type: 'undo' })
  expect(git(r.root, 'status', '--short')).toBe('')
})

test('a sync onto files that fail by themselves blames nobody, and can be repeated', async () => {
  const r = await team({}, {})
  const id = await finished(r, { checks: ['test ! -f broken'], tasks: [task('a')] })
  writeFiles(r.root, { broken: '' })
  expect((await ask(r, id, 'sync')).notices).toMatchObject([
    { code: 'check_failing', message: expect.stringContaining('your own files') },
  ])
  writeFiles(r.root, { broken: null })
  expect((await ask(r, id, 'sync')).state).toBe('completed')
  expect(r.turns).toHaveLength(2)
})
