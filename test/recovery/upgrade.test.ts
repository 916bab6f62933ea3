// stores/1-home holds what release 0.1.0 stored for three missions and ten runs, and what it showed of them.
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import Database from 'better-sqlite3'
import { expect, test } from 'vitest'
import { order } from '../../actors/mission/commands.ts'
import { viewRuns } from '../../actors/view/runs.ts'
import { GitStore } from '../../adapters/git/store.ts'
import { openUpgradedStore } from '../../persistence/store.ts'
import { audit } from '../../proof/audit.ts'
import { commit, git, makeRepository, writeFiles } from '../support/repository.ts'
import { rig, said } from '../support/rig.ts'
import { scratch } from '../support/scratch.ts'

function oldHome(edit = '') {
  const [home, root] = [scratch(), makeRepository({ 'README.md': '# Sample\n' })]
  const read = (name) =>
    readFileSync(new URL(`stores/1-home/${name}`, import.meta.url), 'utf8').replaceAll(
      /(?<=["'])\/project/g,
      root,
    )
  new Database(join(home, 'muster.sqlite')).exec(read('muster.sql') + edit).close()
  const files = Object.entries(JSON.parse(read('repository.json'))).map(([path, content]) => [
    path,
    content.base64 ? Buffer.from(content.base64, 'base64') : content,
  ])
  writeFiles(new GitStore(home, root).directory, Object.fromEntries(files))
  const { missions, runs } = JSON.parse(read('shown.json'))
  const id = (name) => [...missions, ...runs].find(({ goal, title }) => (goal ?? title) === name).id
  return { home, root, missions, runs, id }
}

test('every mission and run shows as it did, and passes the audit', async () => {
  const old = oldHome()
  const r = await rig(undefined, old)
  const withoutClock = (value) =>
    JSON.parse(JSON.stringify(value, (key, field) => (key === 'ms' ? typeof field : field)))
  // Later releases may add fields.
  expect(old.missions.map(({ id }) => ({ ...r.status(id), driven: false }))).toMatchObject(old.missions)
  expect(withoutClock(viewRuns(r.missions.store, {}))).toMatchObject(withoutClock(old.runs))
  expect([old.missions.length, old.runs.length]).toEqual([3, 10])
})

test.each([
  ['Completed', undefined, 'done.txt'],
  ['Paused', { action: 'resume' }, 'half.txt'],
  ['Blocked', { action: 'raise_rework', task: 'disputed' }, 'disputed.txt'],
])('the mission "%s" goes on and is applied', async (goal, decision, file) => {
  const old = oldHome()
  const r = await rig(undefined, old)
  const id = old.id(goal)
  if (decision) await r.decide(id, decision)
  expect((await r.rested(id)).state).toBe('completed')
  await order(r.missions, id, { type: 'apply' })
  expect(readFileSync(join(old.root, file), 'utf8')).toMatch(/^\d\n$/)
})

test('a completed mission can be revised, synced and put on a branch', async () => {
  const old = oldHome()
  const r = await rig(undefined, old)
  const id = old.id('Completed')
  commit(old.root, { mine: '' })
  for (const action of ['revise', 'sync']) {
    await r.decide(id, { action, reason: 'One more' })
    expect((await r.rested(id)).state).toBe('completed')
  }
  await order(r.missions, id, { type: 'branch', name: 'later' })
  expect(git(old.root, 'diff', '--name-only', 'main', 'later')).toBe('done.txt\nrevision-1.txt')
})

test('runs go on where they were, and nobody is told of one twice', async () => {
  const old = oldHome()
  const r = await rig(() => said('More.'), old)
  await r.missions.adopt(expect.unreachable)
  await expect.poll(() => r.told).toEqual([expect.stringContaining('(killed) is completed')])
  for (const title of ['failed', 'paused'])
    expect(await r.legion({ action: 'resume', run: old.id(title) })).toMatch(/^More\./)
  expect(r.turns).toHaveLength(4)
  expect(r.turns[1].message).toContain('An earlier try at this failed: AUTH: Bad key.')
})

test('an entry that was damaged before the upgrade is still named by the audit', async () => {
  const old = oldHome(`UPDATE journal SET body = replace(body, 'Twelve', 'Eleven') WHERE mission = 1;
    UPDATE journal SET body = '{"se' WHERE mission = 2 AND seq = 3;`)
  const store = await openUpgradedStore(old.home)
  const findings = store.missions().flatMap(({ id }) => audit(store, id).finding ?? [])
  store.close()
  expect(findings).toMatchObject([{ code: 'entry_changed', entry: 3 }, { code: 'entry_changed' }])
})
