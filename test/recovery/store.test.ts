import { execFileSync } from 'node:child_process'
import { readFileSync, statSync, writeFileSync } from 'node:fs'
import { expect, test } from 'vitest'
import { bash } from '../../tools/scripted-model.ts'
import { project, steps, submit, task } from '../support/project.ts'
import { database, halfDone, hostOf, inHalves, kill, refused, storeFile } from './support.ts'

test('a full disk, a lock and a newer release each end a run with their cause, and lose nothing', async () => {
  let onEdit
  const p = await project({
    async script(request) {
      if (request.role !== 'work') return undefined
      if (request.step === 1) onEdit?.()
      return steps(request, bash('echo edit >> a.txt'), submit())
    },
  })

  // Past this limit the host's writes fail, as on a disk that has filled up.
  const run = p.begin({ tasks: [task('a')] })
  onEdit = () =>
    execFileSync('prlimit', [`--pid=${hostOf(run)}`, `--fsize=${statSync(`${storeFile(p)}-wal`).size}`])
  expect(await run.ended).toMatchObject(refused('store_full'))

  const db = database(p)
  onEdit = () => db.exec('BEGIN IMMEDIATE')
  expect(await p.resume()).toMatchObject(refused('store_locked'))
  expect(await p.status()).toMatchObject({ state: 'running', driven: false })
  db.exec('ROLLBACK')

  const format = Number(db.pragma('user_version', { simple: true }))
  onEdit = () => db.pragma(`user_version = ${format + 1}`)
  expect(await p.resume()).toMatchObject(refused('store_newer'))
  for (const command of ['status', 'resume', 'clean'])
    expect(await p.muster(command)).toMatchObject(refused('store_newer'))
  expect(db.pragma('user_version', { simple: true })).toBe(format + 1)
  db.pragma(`user_version = ${format}`)

  onEdit = undefined
  const { code, stderr } = await p.resume('--apply')
  expect(code, stderr).toBe(0)
  expect(p.read('a.txt')).toBe('edit\n'.repeat(4))
})

test('a damaged store is refused and left as it is, and its backup goes on', async () => {
  const p = await project({ script: inHalves })
  const run = p.begin({ tasks: [task('a')] })
  await halfDone(p, 'a')
  await kill(run)
  await p.status() // The last to close the store folds its log into the file.
  const backup = readFileSync(storeFile(p))
  const reworded = Buffer.from(
    backup.toString('latin1').replaceAll('test -f a.txt', 'true -f a.txt'),
    'latin1',
  )

  for (const [bytes, commands] of [
    [Buffer.from(backup).fill(7, 0, 100), ['status', 'resume']],
    [Buffer.from(backup).fill(7, 4096), ['list', 'clean']],
    [backup.subarray(0, backup.length / 2), ['report']],
    // SQLite itself sees nothing wrong with this one.
    [reworded, ['pause']],
  ]) {
    writeFileSync(storeFile(p), bytes)
    for (const command of commands) expect(await p.muster(command)).toMatchObject(refused('store_damaged'))
    expect(readFileSync(storeFile(p)).equals(bytes)).toBe(true)
  }

  writeFileSync(storeFile(p), backup)
  expect((await p.resume('--apply')).code).toBe(0)
  expect(p.read('a.txt')).toBe('half\nwhole\n')
})
