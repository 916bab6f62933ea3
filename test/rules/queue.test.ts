// The merge queue on real Git, with tasks that are held until all of them can be approved together.
import { execSync } from 'node:child_process'
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { git, makeRepository } from '../support/repository.ts'
import { order } from '../../actors/mission/commands.ts'
import { intercept, rig, said } from '../support/rig.ts'

const tasksOf = (...ids) => ids.map((id) => ({ id, objective: `Write ${id}` }))
const suite = `[ "$(cat ./*.txt | grep -c clash)" -lt 2 ] || ! echo 'FAIL: they clash'`
const rounds = ({ turns }, kind) => turns.filter((turn) => turn.kind === kind).map(({ task }) => task)
const submit = ({ call }) => call('swarm_submit', { summary: 'Done.' }).then(() => said())

/** Resolves for all callers once `count` have come. */
function barrier(count) {
  const { promise, resolve } = Promise.withResolvers()
  return () => (--count <= 0 ? resolve() : promise)
}

/** The `.txt` files that each run of the suite saw. `hold` may keep a run waiting. */
function watchSuite(r, hold = () => undefined) {
  const runs = []
  intercept(r, async ({ line, directory }, signal) => {
    if (line !== suite) return
    runs.push(
      execSync('ls', { cwd: directory, encoding: 'utf8' })
        .match(/\w+(?=\.txt)/g)
        ?.join('') ?? '',
    )
    return hold(runs.at(-1), signal)
  })
  return runs
}

/** All reviews of the first round end together. `text` gives a task's file in each of its rounds. */
async function team(ids, text = () => 'fine', config = {}) {
  const together = barrier(ids.length)
  const r = await rig(
    async (turn) => {
      if (turn.kind === 'review') return void (await together())
      turn.write(
        `${turn.task}.txt`,
        `${text(turn.task, rounds(r, 'work').filter((id) => id === turn.task).length)}\n`,
      )
      return submit(turn)
    },
    { config: { parallelChecks: 8, ...config } },
  )
  const launch = (plan) => r.launch({ members: ids.length, checks: [suite], tasks: tasksOf(...ids), ...plan })
  return { ...r, launch }
}

test('approved work is checked together, and each task keeps its own commit', async () => {
  const r = await team([...'abcde'])
  const runs = watchSuite(r)
  const id = await r.launch()
  expect((await r.rested(id)).state).toBe('completed')
  expect(runs.sort()).toEqual(['', 'a', 'abcde', 'b', 'c', 'd', 'e'])
  await order(r.missions, id, { type: 'branch', name: 'result' })
  for (const [back, task] of [...'edcba'].entries())
    expect(git(r.root, 'show', '--format=%s', '--name-only', `result~${back}`).trim()).toBe(
      `Write ${task}\n\n${task}.txt`,
    )
})

test.each([1, 2, 8])(
  'of two tasks that fail together only the later goes back, with %i slots',
  async (slots) => {
    const text = (task, round) => ('bd'.includes(task) && round === 1 ? 'clash' : 'fine')
    const r = await team([...'abcde'], text, { parallelChecks: slots })
    const id = await r.launch()
    expect((await r.rested(id)).state).toBe('completed')
    expect(rounds(r, 'work').sort()).toEqual([...'abcdde'])
    expect(r.turns.findLast(({ kind }) => kind === 'work').message).toMatch(/It passed alone.*they clash/s)
    const { accepted, runs } = r.missions.stateOf(id).ledger
    const green = [...runs.values()].flatMap(({ run }) => (run.outcome === 'green' ? run.tree : []))
    expect(green).toEqual(
      expect.arrayContaining(accepted.flatMap(({ merged, inGroup }) => (inGroup ? [] : merged.tree))),
    )
  },
)

test('a task that is cancelled while its group is checked is not in the result', async () => {
  const r = await team([...'abc'])
  const started = Promise.withResolvers()
  watchSuite(r, (files, signal) => {
    if (files !== 'abc') return undefined
    started.resolve()
    return new Promise((resolve) =>
      signal.addEventListener('abort', () => resolve({ exitCode: 0, output: '' })),
    )
  })
  const id = await r.launch()
  await started.promise
  await expect.poll(() => r.status(id).tasks.map(({ state }) => state)).toEqual(Array(3).fill('merging'))
  await r.decide(id, { action: 'cancel', task: 'b', reason: 'Not needed.' })
  expect((await r.rested(id)).state).toBe('completed')
  await r.apply(id)
  expect(git(r.root, 'status', '--short').trim()).toBe('?? a.txt\n?? c.txt')
})

test('a group cannot hide that one task breaks what another has just mended', async () => {
  const check = 'test -f a.txt -a ! -f b.txt || grep -q mended b.txt'
  const r = await team([...'ab'], (task, round) => (round === 1 ? 'fine' : 'mended'))
  expect((await r.rested(await r.launch({ checks: [check, suite] }))).tasks).toMatchObject([
    { state: 'accepted', conflicts: 0 },
    { state: 'accepted', conflicts: 1 },
  ])
})

test('the final checks run during the last review, and not again', async () => {
  const final = Promise.withResolvers()
  const r = await rig(async ({ kind }) => void (kind === 'review' && (await final.promise)))
  const runs = watchSuite(
    r,
    () => void (runs.filter((files) => files === 'a').length === 2 && final.resolve()),
  )
  expect((await r.rested(await r.launch({ checks: [suite], tasks: tasksOf('a') }))).state).toBe('completed')
  expect(runs.sort()).toEqual(['', 'a', 'a'])
})

/** Each task adds a line to one file. `onConflict` may play the turn in which a task resolves. */
async function changelog(ids, onConflict = () => undefined) {
  const together = barrier(ids.length)
  const r = await rig(
    async (turn) => {
      const { kind, task, message, directory } = turn
      if (kind !== 'work') return undefined
      const resolves = message.includes('It conflicts')
      const played = resolves ? await onConflict(turn) : await together()
      if (played) return played
      execSync(
        resolves
          ? "sed -i -E '/^(<<<<<<<|=======|>>>>>>>)/d' log"
          : `echo ${task} | tee -a log > ${task}.own`,
        {
          cwd: directory,
        },
      )
      return submit(turn)
    },
    { root: makeRepository({ log: '' }) },
  )
  return {
    ...r,
    id: await r.launch({ members: ids.length, checks: ['test -f log'], tasks: tasksOf(...ids) }),
  }
}

test('tasks that conflict take turns, each resolves once, and its reviewer sees only that', async () => {
  const r = await changelog([...'abcde'])
  const { state, tasks } = await r.rested(r.id)
  expect([state, tasks.map(({ conflicts }) => conflicts).sort()]).toEqual(['completed', [0, 1, 1, 1, 1]])
  await r.apply(r.id)
  expect(readFileSync(join(r.root, 'log'), 'utf8').trim().split('\n').sort()).toEqual([...'abcde'])
  const { message } = r.turns.findLast(({ kind }) => kind === 'review')
  expect(message).toMatch(/The resolution.*^-<<<<<<</ms)
  expect(message).not.toContain('.own')
})

test('a task that blocks while it resolves holds up no other', async () => {
  let stuck
  const r = await changelog([...'abc'], async ({ task, call }) => {
    if ((stuck ??= task) !== task) return undefined
    await call('swarm_message', { kind: 'escalate', text: 'Which line comes first?' })
    return said()
  })
  const { tasks } = await r.rested(r.id)
  expect(tasks.map(({ state }) => state).sort()).toEqual(['accepted', 'accepted', 'blocked'])
})
