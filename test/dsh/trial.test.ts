// Releases that Muster was not tested on. A plugin makes the real host behave as such a release might.
import { globSync } from 'node:fs'
import { delimiter, join } from 'node:path'
import { quote } from 'shell-quote'
import { expect, inject, test } from 'vitest'
import { spawnArguments } from '../../adapters/dsh/launcher/spawn-arguments.ts'
import { fail } from '../../tools/scripted-model.ts'
import { defaultModel, dsh, withProgram } from '../support/host.ts'
import { project, task } from '../support/project.ts'
import { writeFiles } from '../support/repository.ts'
import { scratch } from '../support/scratch.ts'

const release = inject('host').release.replace(/\d+$/, '99')

/** A project whose `dsh` on PATH is of an unknown release, and has the changes of `rig/changes.ts`. */
async function onUnknownRelease(changes, options) {
  const name = new URL('rig/changes.ts', import.meta.url).href
  const directory = scratch()
  writeFiles(directory, {
    'patch.yml': JSON.stringify([{ insert: [{ id: 'changes', name, config: { changes } }] }]),
  })
  const real = quote(spawnArguments(dsh, ['--patch', join(directory, 'patch.yml')]).flat())
  const bin = withProgram('dsh', `[ "$1" = --version ] && echo ${release} && exit\nexec ${real} "$@"`)
  const p = await project({ ...options, env: { MUSTER_DSH: join(bin, 'dsh') } })
  p.env.PATH = [bin, p.env.PATH].join(delimiter)
  return p
}

const trialsOf = (p) => globSync(`hosts/${release}/sessions/*trial*`, { cwd: p.home }).length

test('a sound one is tried once, with no request to a provider, and runs missions', async () => {
  const p = await onUnknownRelease([])
  expect(await p.muster('doctor')).toMatchObject({ code: 0, stderr: '' })
  expect([trialsOf(p), p.model.requests]).toEqual([1, []])
  expect((await p.run({ tasks: [task('a')] })).code).toBe(0)
  expect(trialsOf(p)).toBe(1)
})

test.each([
  ['unconfinedFiles', 'it wrote where it must not'],
  ['ignoredOutputCap', 'a request was larger than its reservation'],
  ['hiddenInput', 'a request was larger than its reservation'],
  ['noUsage', 'its usage was not counted'],
  ['unreadableLogs', 'its turn failed: The log is damaged'],
])('one with %s is refused, and the answer is remembered', async (change, cause) => {
  const p = await onUnknownRelease([change])
  for (const { json } of [await p.run({ tasks: [task('a')] }), await p.muster('doctor', '--json')])
    expect(json.error).toMatchObject({ code: 'host_incompatible', message: expect.stringContaining(cause) })
  expect([trialsOf(p), p.model.requests]).toEqual([1, []])
})

test('one on PATH that fails gives way to the pinned host', async () => {
  const p = await onUnknownRelease(['noUsage'])
  p.env.MUSTER_DSH = ''
  const { code, stderr } = await p.run({ tasks: [task('a')] })
  expect(code, stderr).toBe(0)
  expect(stderr).toMatch(/^The dsh on PATH cannot run Muster.*failed its trial/)
})

test('one with the rules of 0.2.2, as its source gives them, runs a mission with a failover', async () => {
  const routes = ['deepseek-v4-pro', defaultModel].map((model) => ({
    id: model,
    provider: 'deepseek-official',
    model,
  }))
  const p = await onUnknownRelease(['laterRules'], {
    config: { specialists: { two: { description: 'Two routes.', routes } } },
    script: ({ model }) => (model === routes[0].model ? fail(402, 'Insufficient Balance') : undefined),
  })
  const members = ['Ada', 'Bo'].map((name) => ({ name, specialist: 'two' }))
  const { code, stderr } = await p.run({ members, tasks: [task('a')] })
  expect(code, stderr).toBe(0)
  expect(p.asked('work').map(({ model }) => model)).toEqual([routes[0].model, defaultModel, defaultModel])
  expect(p.asked('work')[0].tools).toContain('swarm_submit')
  expect(p.asked('work')[0].tools).not.toContain('subagent')
})
