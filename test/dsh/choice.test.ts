// Which host the CLI runs in, and what it says of one that cannot run Muster.
import { delimiter, join } from 'node:path'
import { quote } from 'shell-quote'
import { expect, inject, test } from 'vitest'
import { spawnArguments } from '../../adapters/dsh/launcher/spawn-arguments.ts'
import { pinnedRelease } from '../../adapters/dsh/releases/versions.ts'
import { dsh, withProgram } from '../support/host.ts'
import { project, task } from '../support/project.ts'
import { writeFiles } from '../support/repository.ts'

const real = `exec ${quote(spawnArguments(dsh, []).flat())} "$@"`
const as = (version, script = real) => `[ "$1" = --version ] && echo ${version} && exit\n${script}`

async function withOnPath(script) {
  const p = await project({ env: { MUSTER_DSH: '' } })
  p.env.PATH = [withProgram('dsh', script), p.env.PATH].join(delimiter)
  return p
}

const hostOf = async (p, ...args) => (await p.muster('doctor', '--json', ...args)).json.host.Host

test('the dsh on PATH is used, without a word', async () => {
  const p = await withOnPath(real)
  const { json, stderr } = await p.muster('doctor', '--json')
  expect([json.host.Host, stderr]).toEqual([`DeepSeek Harness ${inject('host').release}`, ''])
})

test.each([
  ['is too old', 'echo 0.1.0-rc.6', 'Muster needs 0.1.0-rc.8 or later'],
  ['is another program', "echo Dancer\\'s shell 0.25", 'is not DeepSeek Harness'],
  ['cannot be run', 'echo No Python here >&2; exit 1', 'No Python here'],
  ['dies as it starts', as('0.3.0', `exec node -e 'throw new Error("Out of luck")'`), 'Error: Out of luck.'],
  ['ends without loading Muster', as('0.3.0', 'exit 0'), 'it ended with exit code 0'],
])('a dsh on PATH that %s gives way to the pinned host', async (_, script, cause) => {
  const p = await withOnPath(script)
  const { code, stderr } = await p.run({ tasks: [task('a')] })
  expect(code, stderr).toBe(0)
  expect(stderr).toMatch(`The dsh on PATH cannot run Muster, so Muster uses its own, ${pinnedRelease}.`)
  expect(stderr.split('\n')[0]).toContain(cause)
  expect(stderr).not.toMatch(/ at \S+ \(|node:internal/)
})

test('--dsh comes before MUSTER_DSH, and neither gives way to another host', async () => {
  const p = await withOnPath(real)
  p.env.MUSTER_DSH = join(withProgram('dsh', 'echo 0.1.0-rc.6'), 'dsh')
  expect(await p.muster('doctor')).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/^\[host_incompatible\]/),
  })
  expect(await hostOf(p, '--dsh', dsh)).toContain(inject('host').release)
  expect((await p.muster('doctor', '--dsh', `${dsh}-absent`)).stderr).toMatch(/^\[host_not_found\]/)
})

test.each([
  [
    'a variable that only the shell may set',
    { '.env': 'BROWSER=none\n' },
    'host_start_failed',
    'sets "BROWSER"',
  ],
  ['a patch that is no list', { 'cordis.patch.yml': 'a: 1\n' }, 'host_start_failed', 'cordis.patch.yml'],
  [
    'a plugin that it cannot start without',
    { 'cordis.patch.yml': '[{id: agent-loop, config: {agents: 7}}]' },
    'host_start_failed',
    'agent-loop',
  ],
  [
    'a service that Muster needs turned off',
    {
      'cordis.patch.yml': JSON.stringify(
        ['commands', 'command-compact'].map((id) => ({ id, disabled: true })),
      ),
    },
    'host_incompatible',
    'the service commands',
  ],
  [
    'keys that are not YAML',
    { '.credentials.yaml': 'A: [sk-secret\n' },
    'unreadable_document',
    '.credentials.yaml',
  ],
])('run and doctor both refuse %s, with the cause', async (_, files, code, cause) => {
  const p = await project()
  writeFiles(p.env.DSH_HOME, files)
  for (const { json, stderr } of [await p.run({ tasks: [task('a')] }), await p.muster('doctor', '--json')]) {
    expect(json.error).toMatchObject({ code, message: expect.stringContaining(cause) })
    expect(stderr).toBe(`${json.error.message}\n`)
    expect(stderr).not.toMatch(/ at \S+ \(|node:internal|sk-secret/)
  }
})
