// What a repository's muster.yaml does to a mission.
import { expect, test } from 'vitest'
import { makeRepository, writeFiles } from '../support/repository.ts'
import { rig } from '../support/rig.ts'

const tasks = [{ id: 'a', objective: 'Write a.txt' }]

async function rigWith(file, { config, files } = {}) {
  const root = makeRepository({ 'muster.yaml': JSON.stringify(file), ...files })
  const r = await rig(undefined, { root, config })
  return {
    ...r,
    ledger: (id) => r.missions.stateOf(id).ledger,
    rewrite: (next) => writeFiles(root, { 'muster.yaml': JSON.stringify(next) }),
  }
}

test('no amendment drops its checks, until the user takes them out of the file', async () => {
  const r = await rigWith({ checks: ['test ! -f a.txt'], setup: 'test -d .' })
  const id = await r.launch({ tasks, checks: ['test -f a.txt'] })
  expect((await r.rested(id)).tasks).toMatchObject([{ cause: 'rework_exhausted' }])

  const amend = async (changes) => (await r.decide(id, { action: 'amend', changes })).text
  expect(await amend({ checks: [], setup: 'test -e .' })).toContain(
    'muster.yaml has them: test ! -f a.txt, its setup.',
  )
  expect(r.ledger(id).missionSpec).toMatchObject({
    checks: ['test ! -f a.txt'],
    setup: "(eval 'test -d .') && (eval 'test -e .')",
  })
  await r.rested(id)

  r.rewrite({ checks: ['test -s a.txt'] })
  expect(await amend({ checks: [] })).toMatch(/dropped.*test ! -f a.txt/)
  await r.decide(id, { action: 'raise_rework', task: 'a' })
  expect((await r.rested(id)).state).toBe('completed')
})

test('a draft is judged by the file as it is at each edit, and at its launch', async () => {
  const r = await rigWith({ checks: ['test -f old.txt'] })
  const id = await r.launch({ tasks, draft: true })
  expect(r.status(id).draft.faults).toEqual([])
  r.rewrite({ prices: {} })
  expect((await r.decide(id, { action: 'amend', changes: { goal: 'Another' } })).text).toContain(
    '[own_config_only]',
  )
  r.rewrite({})
  await expect(r.decide(id, { action: 'launch' })).rejects.toThrow('[check_required]')
  r.rewrite({ checks: ['test -f a.txt'] })
  await r.decide(id, { action: 'launch' })
  expect((await r.rested(id)).state).toBe('completed')
  expect(r.ledger(id).missionSpec).toMatchObject({ goal: 'Another', checks: ['test -f a.txt'] })
})

test.each([
  [{}, {}, 30],
  [{ checkMinutes: 15 }, {}, 15],
  [{ checkMinutes: 15 }, { checkMinutes: 5 }, 5],
])('with the config %j and the plan %j, a check has %d minutes', async (config, plan, minutes) => {
  const r = await rigWith({ checks: ['test -f a.txt'], checkMinutes: 30 }, { config })
  const id = await r.launch({ tasks, ...plan })
  await r.rested(id)
  expect(r.ledger(id).missionSpec.settings.checkMinutes).toBe(minutes)
})

test("each limit is the plan's, else the config's, else the file's", async () => {
  const budget = { tokens: 9000, steps: 90, minutes: 9 }
  const own = { steps: 80, minutes: 8 }
  const r = await rigWith(
    { checks: ['test -f a.txt'], budget, taskBudget: budget },
    { config: { budget: own, taskBudget: own } },
  )
  const id = await r.launch({ tasks: [{ ...tasks[0], budget: { minutes: 7 } }], budget: { minutes: 7 } })
  await r.rested(id)
  const expected = { tokens: 9000, steps: 80, minutes: 7 }
  expect([r.ledger(id).missionSpec.budget, r.ledger(id).tasks[0].spec.budget]).toEqual([expected, expected])
})

test("its specialists are members, and replace none of the user's", async () => {
  const shared = { description: 'Shared', promptFiles: [{ root: 'docs', path: 'style.md' }] }
  const r = await rigWith(
    {
      checks: ['test -f a.txt'],
      resourceRoots: { docs: 'docs' },
      specialists: { team: shared, mine: shared },
    },
    { files: { 'docs/style.md': 'Be brief.' }, config: { specialists: { mine: { description: 'Mine' } } } },
  )
  const id = await r.launch({ tasks, members: [{ specialist: 'team' }, { specialist: 'mine' }] })
  expect((await r.rested(id)).notices).toMatchObject([{ code: 'specialist_hidden' }])
  expect(r.ledger(id).members.map(({ policy }) => policy.persona)).toEqual(['Be brief.', undefined])
})
