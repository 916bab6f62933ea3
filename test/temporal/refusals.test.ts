import { cpSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs'
import { join, resolve } from 'node:path'
import { expect, onTestFinished, test, vi } from 'vitest'
import { freePort } from '../../support/free-port.ts'
import { withinPayloadLimit } from '../../adapters/temporal/protocol.ts'
import { TemporalServer } from '../../adapters/temporal/server.ts'
import { parseConfig } from '../../schemas/config.ts'
import { limits } from '../../schemas/limits.ts'
import manifest from '../../package.json' with { type: 'json' }
import { task } from '../support/project.ts'
import { scratch } from '../support/scratch.ts'
import { cluster, server } from './cluster.ts'

const checkout = resolve(import.meta.dirname, '../..')
const plan = { goal: 'Reach the goal', tasks: [task('a')] }

/** The CLI of another installation of the built package. */
function installation({ version = manifest.version, without = '' }) {
  const root = scratch()
  for (const name of ['dist', 'package.json'])
    cpSync(join(checkout, name), join(root, name), { recursive: true })
  for (const name of readdirSync(join(root, 'dist')).filter((file) => file.endsWith('.js'))) {
    const path = join(root, 'dist', name)
    writeFileSync(path, readFileSync(path, 'utf8').replaceAll(`"${manifest.version}"`, `"${version}"`))
  }
  mkdirSync(join(root, 'node_modules'))
  for (const name of readdirSync(join(checkout, 'node_modules')).filter((each) => each !== without))
    symlinkSync(join(checkout, 'node_modules', name), join(root, 'node_modules', name))
  return join(root, 'dist/muster.js')
}

test('a queue with no worker of this release raises one notice, and its work waits', async () => {
  const team = await cluster({ remote: { lostAfterSeconds: 8 } })
  const stranger = await team.worker('stranger', { program: installation({ version: '99.0.0' }) })
  const mission = team.begin({ tasks: [task('a'), task('b')] })
  await expect.poll(() => mission.output.stderr).toContain('has no worker')
  const patched = manifest.version.replace(/\d+$/, '99')
  await team.worker('patched', { program: installation({ version: patched }), concurrency: 2 })

  const end = await mission.ended
  await team.expectOneResultEach(end)
  expect(end.json.notices.filter(({ code }) => code === 'no_worker')).toMatchObject([
    { message: expect.stringMatching(/Refused.*stranger \(99\.0\.0\)/) },
  ])
  expect(stranger.output.stderr).not.toContain('started')
})

test('without the SDK, a local mission runs, and remote work says what to install', async () => {
  const team = await cluster({ env: { DEEPSEEK_API_KEY: 'placeholder' } })
  const bare = installation({ without: '@temporalio' })
  const muster = (...args) => team.node(bare, ...args, '--json').ended
  const run = ['run', '--plan', team.save(plan)]
  const [local, ...remote] = await Promise.all([
    muster(...run),
    muster(...run, '--config', team.save({ remote: { git: team.hub } })),
    muster('worker'),
  ])

  expect(local.json.state).toBe('completed')
  for (const { code, stderr } of remote) {
    expect(code).toBe(1)
    expect(stderr).toMatch(/\[temporal_missing\].*npm install @temporalio\/client/)
  }
  expect(team.refs()).toEqual([])
})

test('a launch is refused when the server, its namespace or the Git remote is out of reach', async () => {
  const profiles = join(scratch(), 'temporal.toml')
  const closed = `127.0.0.1:${await freePort()}`
  const team = await cluster({ env: { TEMPORAL_ADDRESS: undefined, TEMPORAL_CONFIG_FILE: profiles } })
  const { address } = server
  writeFileSync(
    profiles,
    `[profile.default]\naddress = "${address}"\n[profile.down]\naddress = "${closed}"\n` +
      `[profile.astray]\naddress = "${address}"\nnamespace = "absent"\n`,
  )
  const refusalOf = async (remote) => {
    const config = team.save({ remote: { git: team.hub, ...remote } })
    return (await team.muster('run', '--json', '--plan', team.save(plan), '--config', config)).json.error
      .message
  }

  const refusals = await Promise.all(
    [{ profile: 'down' }, { profile: 'astray' }, { git: join(team.hub, 'absent') }].map(refusalOf),
  )
  expect(refusals).toEqual([
    expect.stringMatching(`temporal_unreachable.*${closed}`),
    expect.stringMatching('temporal_unreachable.*"absent"'),
    expect.stringMatching('remote_failed.*absent'),
  ])
  const doctor = await team.muster('doctor', team.save({ remote: { git: team.hub, profile: 'down' } }))
  expect(doctor.stdout).toContain('temporal_unreachable')
  expect([team.refs(), team.model.requests]).toEqual([[], []])
})

test('an id that is started again runs once, whether its activity is open or closed', async () => {
  for (const [name, value] of Object.entries(server.env)) vi.stubEnv(name, value)
  onTestFinished(() => vi.unstubAllEnvs())
  const temporal = new TemporalServer('test', undefined)
  const done = new AbortController()
  const start = (id, input) =>
    temporal.start('echo', { id, taskQueue: 'echo', args: [input], startToCloseTimeout: '1h' }, done.signal)
  const ran = []
  const run = async (input) => ran.push(input)

  await start('one', 'first')
  await start('one', 'while open')
  const serving = temporal.serve([{ queue: 'echo', activity: 'echo', concurrency: 1, run }], done.signal)
  await temporal.result('one', done.signal)
  await start('one', 'once closed')
  await start('two', 'another')
  await Promise.all(['one', 'two'].map((id) => temporal.result(id, done.signal)))
  done.abort()
  await serving
  await temporal.close()
  expect(ran).toEqual(['first', 'another'])
})

test('a Git address must work on every machine, and hold no secret', () => {
  const faultOf = (git) => {
    try {
      return void parseConfig({ remote: { git } })
    } catch (error) {
      return error.message
    }
  }
  const sound = [
    '/srv/hub.git',
    'git@example.com:a/b.git',
    'ssh://git@example.com:22/b',
    'https://example.com/b@2',
  ]
  expect(sound.map(faultOf)).toEqual(sound.map(() => undefined))
  for (const git of ['origin', '../hub', '--upload-pack=a:b']) expect(faultOf(git)).toContain('Give the URL')
  for (const git of [
    'https://s3cret@example.com/b',
    'ssh://me:s3cret@example.com/b',
    'https://example.com/b?t=s3cret',
  ]) {
    expect(faultOf(git)).toContain('no credentials')
    expect(faultOf(git)).not.toContain('s3cret')
  }
})

test('a payload is measured in bytes', () => {
  const text = 'é'.repeat(limits.remotePayloadBytes / 2 - 1)
  expect(withinPayloadLimit(text, 'It')).toBe(text)
  expect(() => withinPayloadLimit(`${text}é`, 'It')).toThrow('[payload_too_large]')
})

test('a launch warns of the submodules and LFS files that workers will not get', async () => {
  const warningsOf = async (files) => {
    const team = await cluster({ files })
    const mission = team.begin(plan)
    await expect.poll(() => mission.output.stderr).toContain('launched')
    await team.muster('stop')
    const { notices } = (await mission.ended).json
    return notices.filter(({ code }) => code === 'not_on_workers').map(({ message }) => message)
  }
  expect(
    await warningsOf({
      '.gitmodules': '[submodule "lib"]\n\tpath = lib\n\turl = ../lib\n',
      'art/.gitattributes': '*.psd filter=lfs diff=lfs -text\r\n',
    }),
  ).toEqual([expect.stringContaining('submodules'), expect.stringContaining('LFS')])
  expect(await warningsOf({ '.gitmodules': '', '.gitattributes': '# *.psd filter=lfs\n' })).toEqual([])
})
