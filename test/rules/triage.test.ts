// Red counts only when the work is the cause.
import { existsSync, readFileSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { reportOf } from '../../actors/view/mission.ts'
import { reportMarkdown } from '../../visualizations/report.ts'
import { task } from '../support/project.ts'
import { makeRepository, writeFiles } from '../support/repository.ts'
import { intercept, rig } from '../support/rig.ts'
import { scratch } from '../support/scratch.ts'

const ended = (exitCode, output = '', more = {}) => ({ exitCode, timedOut: false, output, ...more })
const has = ({ directory }, name) => existsSync(join(directory, name))
const written = (r) => r.turns.filter(({ kind }) => kind === 'work').map((turn) => turn.task)
const reviewOf = (r, id) => r.turns.find((turn) => turn.kind === 'review' && turn.task === id).message
const serial = { config: { parallelChecks: 1 } }

test.each([0, 1, 2])(
  'a check that fails one run in three, from run %i on, costs nothing and is named',
  async (offset) => {
    const r = await rig(undefined, serial)
    let runs = 0
    intercept(r, ({ line }) => line === 'suite' && (runs++ % 3 === offset ? ended(1, '✖ timing') : ended(0)))
    const id = await r.launch({ checks: ['suite'], tasks: [task('a'), task('b'), task('c')] })
    const end = await r.rested(id)
    expect([end.state, written(r).sort()]).toEqual(['completed', ['a', 'b', 'c']])
    expect(end.notices).toMatchObject([{ code: 'check_flaky', message: expect.stringContaining('✖ timing') }])
    expect(reportMarkdown(reportOf(r.missions.stateOf(id)))).toMatch(/check_flaky.*suite.* is flaky/)
  },
)

test('a flaky run on the snapshot does not excuse work that breaks the check', async () => {
  const r = await rig(undefined, serial)
  let runs = 0
  intercept(r, (command) => command.line === 'suite' && ended(Number(has(command, 'a.txt') || runs++ === 0)))
  const end = await r.rested(await r.launch({ checks: ['suite'], tasks: [task('a', { maxRework: 0 })] }))
  expect(end.tasks[0].cause).toBe('rework_exhausted')
})

test.each([
  [true, 'No task is to blame'],
  [false, 'may have brought that in'],
])('the reviewer hears whether a flaky check fails without the work too: %s', async (isOlder, words) => {
  const r = await rig(undefined, serial)
  const runs = { true: 0, false: 0 }
  intercept(r, (command) => {
    const hasWork = has(command, 'a.txt')
    if (command.line !== 'suite') return undefined
    runs[hasWork]++
    return (hasWork ? runs.true === 1 : isOlder && runs.false === 3) ? ended(1, '✖ races') : ended(0)
  })
  await r.rested(await r.launch({ checks: ['suite'], tasks: [task('a')] }))
  expect(reviewOf(r, 'a')).toMatch(new RegExp(`It is flaky.*${words}[^]*✖ races`))
})

test('an old flaky test does not cover for a new one', async () => {
  const r = await rig(undefined, serial)
  const runs = { true: 0, false: 0 }
  intercept(r, (command) => {
    const hasWork = has(command, 'a.txt')
    return ended(Number(runs[hasWork]++ === 0), hasWork ? '✖ new race' : '✖ old timing')
  })
  await r.rested(await r.launch({ checks: ['suite'], tasks: [task('a', { checks: [] })] }))
  expect(reviewOf(r, 'a')).toContain('may have brought that in')
})

test('a failure in a line that the submission added is not given another chance', async () => {
  const r = await rig(undefined, serial)
  let runs = 0
  intercept(
    r,
    ({ line, directory }) => line === 'suite' && ended(Number(runs++ === 0), `at ${directory}/a.txt:1:5`),
  )
  const end = await r.rested(await r.launch({ tasks: [task('a', { checks: ['suite'], maxRework: 0 })] }))
  expect([end.tasks[0].cause, runs]).toEqual(['rework_exhausted', 1])
})

test('checks that cannot run side by side are found out, and then take turns', async () => {
  const r = await rig(undefined, { config: { parallelChecks: 4 } })
  const collided = Promise.withResolvers()
  let [holders, collisions] = [0, 0]
  intercept(r, async ({ line }) => {
    if (line !== 'serve') return undefined
    if (holders > 0) return (collisions++, collided.resolve(), ended(1, 'the rows are not as expected'))
    holders++
    await collided.promise
    await new Promise((resolve) => setTimeout(resolve, 50))
    holders--
    return ended(0)
  })
  const checks = ['serve']
  const later = ['c', 'd', 'e'].map((id) => task(id, { checks, needs: ['a', 'b'] }))
  const end = await r.rested(
    await r.launch({ tasks: [task('a', { checks }), task('b', { checks }), ...later] }),
  )
  expect([end.state, written(r).length, collisions]).toEqual(['completed', 5, 1])
  expect(end.notices[0].message).toContain('beside another check')
})

const withheld = ['SHOP_SIGNING_KEY', 'UNUSED_TOKEN']
const reader = { 'test/sign.js': 'sign(process.env.SHOP_SIGNING_KEY)\n' }

test.each([
  ['names it', 'suite', () => ended(1, 'Error: SHOP_SIGNING_KEY is not set')],
  ['passes with any value', 'suite', (key) => ended(Number(!key), key ? '' : 'TypeError: undefined')],
  ['fails otherwise with a wrong value', 'suite', (key) => ended(1, key ? 'AssertionError' : 'TypeError')],
  ['fails in silence', 'node test/sign.js', () => ended(1)],
])('a withheld variable costs no rework, and is named once, when the check %s', async (_, check, endWith) => {
  const r = await rig(undefined, { root: makeRepository(reader) })
  let isPassed = false
  intercept(r, ({ env }) => (isPassed ? ended(0) : { ...endWith(env.SHOP_SIGNING_KEY), withheld }))
  const id = await r.launch({ tasks: ['a', 'b'].map((name) => task(name, { checks: [check] })) })
  expect((await r.rested(id)).notices).toMatchObject([
    { code: 'check_faulted', task: null, message: expect.stringContaining('passEnv: [SHOP_SIGNING_KEY]') },
  ])
  isPassed = true
  await r.decide(id, { action: 'retry' })
  expect([(await r.rested(id)).state, written(r).length]).toEqual(['completed', 2])
})

test.each([
  ['a variable that the check passes without', 'SHOP_SIGNING_KEY is unset', {}],
  ['a denied write that it passes in spite of', 'EACCES', { denied: ['/home/user/.cache/x'] }],
  ['a package that nobody declared', "Cannot find package 'left-pad'", {}],
  ['a port that only the work takes twice', 'listen EADDRINUSE', {}],
])('%s does not hide an honest failure', async (_, output, more) => {
  const r = await rig(undefined, { root: makeRepository(reader) })
  intercept(r, (command) => ended(Number(has(command, 'a.txt')), output, { withheld, ...more }))
  const end = await r.rested(
    await r.launch({ checks: ['suite'], tasks: [task('a', { checks: [], maxRework: 0 })] }),
  )
  expect(end.tasks[0].cause).toBe('rework_exhausted')
})

test.each([
  ["Cannot find package 'left-pad' imported from a.js", /depends on left-pad.*setup/],
  ["ENOENT: no such file or directory, open 'local/data.db'", /local\/data\.db.*worktreeinclude/],
  ['Error: listen EADDRINUSE :::3000', /port that is taken.*outside the project/],
  ['Error: connect ECONNREFUSED 127.0.0.1:5432', /database that is down/],
  ['PSQLException: Connection to localhost:5433 refused', /database that is down/],
  ["KeyError: 'OPENAI_API_KEY'", /never passed on.*OPENAI_API_KEY=dummy/],
])('%j, on the snapshot too, is put down to the machine', async (output, notice) => {
  const manifest = JSON.stringify({ dependencies: { 'left-pad': '1' } })
  const r = await rig(undefined, {
    root: makeRepository({ 'package.json': manifest, '.gitignore': 'local\n', 'local/data.db': '' }),
  })
  intercept(r, () => ended(1, output, { withheld: ['OPENAI_API_KEY'] }))
  const end = await r.rested(await r.launch({ tasks: [task('a')] }))
  expect([end.tasks[0].cause, written(r)]).toEqual(['check_faulted', ['a']])
  expect(end.notices[0].message).toMatch(notice)
})

test('the user can install the dependencies again while the mission runs', async () => {
  const root = makeRepository({ '.gitignore': 'node_modules\n', 'node_modules/lib/index.js': 'old' })
  const r = await rig(() => rmSync(join(root, 'node_modules'), { recursive: true, force: true }), { root })
  const end = await r.rested(
    await r.launch({ tasks: [task('a', { checks: ['grep old node_modules/lib/index.js'] })] }),
  )
  expect([end.state, written(r)]).toEqual(['completed', ['a']])
})

test('a check that fixes the submitted files has not passed on them', async () => {
  const r = await rig(
    async ({ kind, write, call, message }) => {
      if (kind !== 'work') return undefined
      write('code.js', message.includes('only after changing code.js') ? 'let a\n' : 'var a\n')
      await call('swarm_submit', { summary: 'Done.' })
      return { type: 'ended', text: '' }
    },
    { root: makeRepository({ 'code.js': 'let b\n' }) },
  )
  const id = await r.launch({
    checks: ['sed -i s/var/let/ code.js && grep -q let code.js'],
    tasks: [task('a', { checks: [] })],
  })
  expect([(await r.rested(id)).state, written(r)]).toEqual(['completed', ['a', 'a']])
  await r.apply(id)
  expect(readFileSync(join(r.root, 'code.js'), 'utf8')).toBe('let a\n')
})

test.each([
  ['is stale in the snapshot', 'echo new > report', false],
  ['differs each time, and the author has run it too', 'date +%s > report', true],
])("a tracked file that %s is the check's own output", async (_, check, isEdited) => {
  const edit = ({ kind, directory }) =>
    void (kind === 'work' && isEdited && writeFiles(directory, { report: '1\n' }))
  const r = await rig(edit, { root: makeRepository({ report: 'old\n' }) })
  const end = await r.rested(
    await r.launch({ tasks: [task('a', { checks: [`${check} && test -f a.txt`] })] }),
  )
  expect([end.state, written(r), end.notices[0].code]).toEqual(['completed', ['a'], 'check_rewrites'])
  expect(reviewOf(r, 'a')).toContain('It rewrites report')
})

test('the delivered tree gets a run of its own, with nothing that was installed for another', async () => {
  const log = join(scratch(), 'log')
  const r = await rig(undefined, { ...serial, root: makeRepository({ '.gitignore': 'node_modules\n' }) })
  const setup = 'mkdir -p node_modules && echo x >> node_modules/installs'
  const check = `test -f b.txt && wc -l < node_modules/installs >> ${log}`
  await r.rested(await r.launch({ setup, tasks: [task('a'), task('b', { needs: ['a'], checks: [check] })] }))
  expect(readFileSync(log, 'utf8')).toBe('2\n1\n')
})

test.each([
  ['quotes a line that reads a variable', '  key = os.environ.get("SHOP_SIGNING_KEY", "")\nE TypeError'],
  ['only sounds like a lost network', 'FileNotFoundError: out.csv'],
  ['names a test that passed', '✔ retries on ENOTFOUND\nAssertionError'],
  ['misses a module whose name is part of a dependency', "Cannot find module 'config'"],
])('a failure that %s is still red where the snapshot is red too', async (_, output) => {
  const manifest = JSON.stringify({ config: {}, devDependencies: { 'eslint-config-prettier': '1' } })
  const r = await rig(undefined, { root: makeRepository({ 'package.json': manifest }) })
  intercept(r, () => ended(1, output, { withheld }))
  expect((await r.rested(await r.launch({ tasks: [task('a', { maxRework: 0 })] }))).tasks[0].cause).toBe(
    'rework_exhausted',
  )
})

test('the owner can put a failure down to the work after all', async () => {
  const r = await rig()
  intercept(r, () => written(r).length < 2 && ended(1, 'listen EADDRINUSE'))
  const id = await r.launch({ tasks: [task('a')] })
  expect((await r.rested(id)).notices[0].message).toContain('uphold')
  await r.decide(id, { action: 'uphold', task: 'a' })
  expect((await r.rested(id)).tasks[0]).toMatchObject({ state: 'accepted', reworks: 1 })
  expect(r.turns[1].message).toMatch(/down to your work[^]*EADDRINUSE/)
})

test("a test that expects the server's usual port passes", async () => {
  const r = await rig(undefined, {
    root: makeRepository({ 'e2e.sh': 'test "${PORT:-3000}" = 3000 && test -f a.txt\n' }),
  })
  const end = await r.rested(await r.launch({ tasks: [task('a', { checks: ['sh e2e.sh'] })] }))
  expect([end.state, written(r), end.notices]).toEqual(['completed', ['a'], []])
})

test('a pass without $PORT that was only luck is named as flaky', async () => {
  const r = await rig(undefined, {
    ...serial,
    root: makeRepository({ 'server.js': 'listen(process.env.PORT)\n' }),
  })
  let runs = 0
  intercept(r, (command) => ended(Number(!has(command, 'a.txt') || runs++ < 2)))
  await r.rested(await r.launch({ tasks: [task('a')] }))
  expect(reviewOf(r, 'a')).toContain('It is flaky')
})

test('every line of a check counts', async () => {
  const r = await rig()
  const end = await r.rested(
    await r.launch({ tasks: [task('a', { checks: ['test -f b.txt\ntest -f a.txt'], maxRework: 0 })] }),
  )
  expect(end.tasks[0].cause).toBe('rework_exhausted')
})

test.each([
  ['npm error notarget No matching version', 'package.json', 'rework_exhausted'],
  ['npm error code ENOTFOUND', 'package.json', 'check_faulted'],
  ['It is never installed', 'examples/demo/requirements.txt', null],
])('an installer that says %j for %s leads to %s', async (output, path, cause) => {
  const edit = ({ kind, directory }) =>
    void (kind === 'work' && writeFiles(directory, { [path]: '{"dependencies": {"pad": "99"}}' }))
  const r = await rig(edit, { root: makeRepository({ 'package.json': '{}' }) })
  intercept(r, (command) => command.line.includes('install') && ended(Number(has(command, 'a.txt')), output))
  expect((await r.rested(await r.launch({ tasks: [task('a', { maxRework: 0 })] }))).tasks[0].cause).toBe(
    cause,
  )
})

test("what the setup does to a tracked file is not the author's work", async () => {
  const r = await rig(undefined, { root: makeRepository({ 'config.json': 'prod\n' }) })
  const id = await r.launch({ setup: 'echo test > config.json', tasks: [task('a', { scope: ['a.txt'] })] })
  expect((await r.rested(id)).state).toBe('completed')
  await r.apply(id)
  expect(readFileSync(join(r.root, 'config.json'), 'utf8')).toBe('prod\n')
})
