import { readdirSync, readlinkSync, symlinkSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { seed } from '../../adapters/dsh/shell/caches/seed.ts'
import { writeFiles } from '../support/repository.ts'
import { scratch } from '../support/scratch.ts'

const layout = { enter: ['files{,/deep}'], link: ['files/**'] }

test("a refresh links new downloads and drops dead links, but keeps a command's own files and links", async () => {
  const [source, target] = [scratch(), scratch()]
  writeFiles(source, { 'files/kept': '', 'files/gone': '', 'files/deep/gone': '' })
  await seed(source, target, layout)
  writeFiles(target, { 'files/own': '' })
  symlinkSync('own', join(target, 'files/alias'))

  writeFiles(source, { 'files/gone': null, 'files/deep': null, 'files/new': '' })
  await seed(source, target, layout)
  const names = readdirSync(join(target, 'files'), { recursive: true })
  expect(names.toSorted()).toEqual(['alias', 'deep', 'kept', 'new', 'own'])
  expect(readlinkSync(join(target, 'files/new'))).toBe(join(source, 'files/new'))
})

test('a link that a command has left in the target is not followed', async () => {
  const [source, target, elsewhere] = [scratch(), scratch(), scratch()]
  writeFiles(source, { 'files/one': '', 'files/deep/two': '' })
  symlinkSync(elsewhere, join(target, 'files'))
  await seed(source, target, layout)
  expect(readdirSync(elsewhere)).toEqual([])
})
