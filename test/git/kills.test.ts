import { spawnSync } from 'node:child_process'
import { symlinkSync } from 'node:fs'
import { join } from 'node:path'
import { isDeepStrictEqual } from 'node:util'
import * as fc from 'fast-check'
import { expect, test } from 'vitest'
import { makeRepository, writeFiles } from '../support/repository.ts'
import { contents, start } from './support.ts'

const killCount = Number(process.env.MUSTER_KILLS ?? 5)
const many = (folder: string, content: string | null) =>
  Object.fromEntries(
    Array.from({ length: 6 }, (_, at) => [`${folder}/${at}`, content && `${content} ${folder} ${at}\n`]),
  )

test(`apply and undo each survive ${killCount} kills`, async () => {
  const root = makeRepository({
    ...many('edit', 'old'),
    ...many('gone', 'old'),
    ...many('swap', 'old'),
    file: 'x',
  })
  const { home, repository, base, work } = await start(root)
  const result = await work((directory) => {
    writeFiles(directory, {
      ...many('edit', 'new'),
      ...many('add', 'new'),
      gone: null,
      swap: null,
      file: null,
    })
    writeFiles(directory, many('file', 'new'))
    symlinkSync('edit', join(directory, 'swap'))
  })
  const before = contents(root)
  const wanted = contents(repository.workspace('author').path)
  const run = (action: string, fatal: number) =>
    spawnSync(process.execPath, [
      join(import.meta.dirname, 'killed-apply.ts'),
      home,
      root,
      action,
      base.commit,
      result,
      `${fatal}`,
    ])
  const steps = { apply: Number(run('apply', 0).stdout), undo: Number(run('undo', 0).stdout) }
  let halfway = 0
  const kill = (action: 'apply' | 'undo', share: number) => {
    expect(run(action, Math.ceil((steps[action] * share) / 1000)).signal).toBe('SIGKILL')
    if (![before, wanted].some((whole) => isDeepStrictEqual(contents(root), whole))) halfway++
  }
  const undo = async () => {
    // A kill may come before apply has begun, or after undo has ended.
    await repository
      .undo()
      .catch((error) => (error.code === 'nothing_to_undo' ? undefined : Promise.reject(error)))
    expect(contents(root)).toEqual(before)
  }

  const share = fc.noBias(fc.integer({ min: 1, max: 950 }))
  const survives = fc.asyncProperty(share, share, fc.boolean(), async (first, second, rollsBack) => {
    kill('apply', first)
    if (rollsBack) await undo()
    await repository.apply(base.commit, result)
    expect(contents(root)).toEqual(wanted)
    kill('undo', second)
    await undo()
  })
  await fc.assert(survives, { seed: 9, numRuns: killCount, endOnFailure: true })
  console.info(`${halfway} of ${2 * killCount} kills left a half-written tree`)
  expect(halfway).toBeGreaterThan(0)
}, 0)
