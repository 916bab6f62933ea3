import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { afterEach, beforeEach, expect, test, vi } from 'vitest'
import { findHost } from '../../adapters/dsh/pinned.ts'
import { dsh as pinned } from '../support/host.ts'
import { scratch } from '../support/scratch.ts'

function onPath(script) {
  const directory = scratch()
  writeFileSync(join(directory, 'dsh'), `#!/bin/sh\n${script}\n`, { mode: 0o755 })
  vi.stubEnv('PATH', directory)
  return join(directory, 'dsh')
}

beforeEach(() => void vi.stubEnv('MUSTER_DSH', ''))
afterEach(() => void vi.unstubAllEnvs())

test.each(['0.1.0-rc.8', '0.2.2-rc.2', '1.0.0'])('a dsh %s on PATH is used', async (version) => {
  const path = onPath(`echo ${version}`)
  expect(await findHost()).toBe(path)
})

test.each(['echo 0.1.0-rc.6', "echo Dancer\\'s shell 0.25", 'exit 1'])(
  'a dsh that does `%s` is passed over',
  async (script) => {
    onPath(script)
    expect(await findHost()).toBe(pinned)
  },
)

test('--dsh comes before MUSTER_DSH, and that before PATH', async () => {
  const [flag, variable] = [onPath('exit 1'), onPath('exit 1')]
  onPath('echo 1.0.0')
  vi.stubEnv('MUSTER_DSH', variable)
  expect(await findHost()).toBe(variable)
  expect(await findHost({ dsh: flag })).toBe(flag)
  await expect(findHost({ dsh: `${flag}-absent` })).rejects.toThrow('[host_not_found]')
})
