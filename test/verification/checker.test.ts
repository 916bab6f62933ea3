import { expect, test } from 'vitest'
import { Checker } from '../../verification/checker.ts'

const [work, base] = ['work', 'base'].map((name) => ({ commit: name, tree: name }))
const { signal } = new AbortController()

/** A checker whose commands end as `endOf` says, with a journal in memory. */
function checkerWith(endOf, spec = {}) {
  const missionSpec = { checks: ['npm test'], base, settings: { checkMinutes: 1 }, ...spec }
  const ledger = { missionSpec, runs: new Map(), flakes: new Map(), decisions: [] }
  const record = ({ key, run }) => ledger.runs.set(key, { run, decisions: ledger.decisions.length })
  const orders = []
  async function check(order) {
    orders.push(order)
    return { exitCode: 1, timedOut: false, output: '', inSetup: false, outdated: [], ...endOf(order) }
  }
  const machine = { check, environment: () => machine.variables, variables: '' }
  return { checker: new Checker({ ledger, record, warn() {} }, machine), ledger, orders, machine }
}

test.each([
  ['green', { exitCode: 0 }, [1, 1, 2, 3]],
  ['red', { exitCode: 1 }, [2, 4, 6, 8]],
  ['red', { exitCode: 1, output: 'error[E0308]: mismatched types' }, [1, 2, 3, 4]],
  ['red', { exitCode: 1, output: '--- FAIL: TestSum (0.00s)' }, [2, 3, 4, 5]],
  ['red', { exitCode: null, timedOut: true }, [1, 2, 3, 4]],
  ['fault', { exitCode: 127, output: 'sh: npm: not found' }, [2, 4, 6, 8]],
])(
  'how often a %s check with %j runs: at first, after a decision, with a new setup, and in another environment',
  async (outcome, end, runs) => {
    const { checker, ledger, orders, machine } = checkerWith(() => end)
    const counts = []
    for (const change of [
      () => {},
      () => ledger.decisions.push({}),
      () => (ledger.missionSpec.setup = 'make'),
      () => (machine.variables = 'TZ=UTC'),
    ]) {
      change()
      const twice = await Promise.all(
        [1, 2].map(() => checker.run(work, 'npm test', signal, { work: { task: 'a', before: base } })),
      )
      expect(twice).toMatchObject([{ outcome }, { outcome }])
      counts.push(orders.length)
    }
    expect(counts).toEqual(runs)
  },
)

test("one kind of machine does not answer for another's", async () => {
  const { checker } = checkerWith(({ queue }) => ({ exitCode: Number(queue === 'arm') }))
  const runs = await Promise.all(
    ['x86', 'arm'].map((queue) => checker.run(work, 'npm test', signal, { queue })),
  )
  expect(runs).toMatchObject([{ outcome: 'green' }, { outcome: 'red' }])
})

const unbuilt = { output: "Cannot find module '/a/node_modules/lib/dist/index.js'" }

test.each([
  ['a failed setup', { inSetup: true }, { setup: 'make' }],
  ['an unbuilt package', unbuilt, {}],
])("%s is the work's fault only if the snapshot is free of it", async (_, end, spec) => {
  const outcomeOf = async (endOf) => (await checkerWith(endOf, spec).checker.run(work, 'x', signal)).outcome
  expect(await outcomeOf(() => end)).toBe('fault')
  expect(await outcomeOf(({ commit }) => (commit === 'work' ? end : { exitCode: 0 }))).toBe('red')
})

test('a red mission check is not excused by a run on the earlier tree whose worker was lost', async () => {
  const { checker } = checkerWith(({ commit }) => {
    if (commit === 'base') throw new Error('[worker_lost]')
    return { output: '1 failed' }
  })
  const [result] = await checker.judge({ checks: [] }, work, base, signal)
  expect([result.outcome, result.excused]).toEqual(['fault', undefined])
})

test('a halted job does not wait for the same check that another job runs', async () => {
  const hanging = Promise.withResolvers()
  const { ledger } = checkerWith(() => ({}))
  const checker = new Checker(
    { ledger, record() {} },
    { check: () => hanging.promise, environment: () => '' },
  )
  const first = checker.run(work, 'npm test', signal)
  const halt = new AbortController()
  const second = checker.run(work, 'npm test', halt.signal)
  halt.abort()
  await expect(second).rejects.toMatchObject({ name: 'AbortError' })
  hanging.resolve({ exitCode: 0, timedOut: false, output: '', inSetup: false, outdated: [] })
  expect((await first).outcome).toBe('green')
})

const [group, other] = ['group', 'other'].map((name) => ({ commit: name, tree: name }))
const alone = { work: { task: 'a', before: base }, submission: 'a' }

test.each([
  ['passed', { exitCode: 0 }, 1],
  ['failed', {}, 2],
])('the run of a group that %s is not made again for the same tree', async (_, end, runs) => {
  const { checker, orders } = checkerWith(() => end)
  await checker.run(work, 'npm test', signal, { group: ['a'], purpose: 'final' })
  await checker.run(work, 'npm test', signal, { group: ['a'] })
  expect(orders).toHaveLength(1)
  await checker.run(work, 'npm test', signal, alone)
  expect(orders).toHaveLength(runs)
})

test("a group's flaky failure counts against nobody, and its warm pass is not the final one", async () => {
  const { checker, orders } = checkerWith(() => ({ exitCode: Number(orders.length === 1) }))
  expect((await checker.run(work, 'npm test', signal, { group: ['a', 'b'] })).outcome).toBe('red')
  expect(await checker.run(work, 'npm test', signal, alone)).toMatchObject({ outcome: 'green', flaky: {} })
  await checker.run(work, 'npm test', signal, { purpose: 'final' })
  expect(orders.at(-1)).toMatchObject({ commit: 'work', clean: true, warm: false })
})

test.each([
  ['in the same way', group, ['a', 'b'], {}, 1],
  ['in another way', group, ['a', 'b'], { output: 'FAIL: product' }, 2],
  ['without naming a test', group, ['a', 'b'], { output: '' }, 2],
  ['beside another check', group, ['a', 'b'], { overlapped: true }, 2],
  ['on warm output', group, ['a', 'b'], { warm: true }, 2],
  ['without this work', other, ['b', 'c'], {}, 2],
])('how often a culprit runs after a group failed %s', async (_, on, held, end, runs) => {
  const { checker, orders } = checkerWith(({ commit }) => ({
    output: 'FAIL: sum',
    ...(commit !== 'work' && end),
  }))
  await checker.run(on, 'npm test', signal, { group: held })
  expect((await checker.run(work, 'npm test', signal, alone)).outcome).toBe('red')
  expect(orders.filter(({ commit }) => commit === 'work')).toHaveLength(runs)
})

test('a warm pass no longer counts once the check has failed on the result', async () => {
  const { checker } = checkerWith(({ warm }) => ({ warm, exitCode: Number(!warm) }))
  const outcomeOf = async (on, options) => (await checker.run(on, 'npm test', signal, options)).outcome
  expect([
    await outcomeOf(work),
    await outcomeOf(other, { purpose: 'final' }),
    await outcomeOf(work),
  ]).toEqual(['green', 'red', 'red'])
})

test('a failure of warm output does not confirm another one from clean', async () => {
  const ends = [{ warm: true, output: 'FAIL: stale' }, { output: 'FAIL: timing' }]
  const { checker } = checkerWith(() => ends.shift() ?? { exitCode: 0 })
  expect(await checker.run(work, 'npm test', signal)).toMatchObject({ outcome: 'green', flaky: {} })
})
