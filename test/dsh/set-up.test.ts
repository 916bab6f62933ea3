// A run from the terminal uses the user's keys and models, and leaves their DSH home and their project alone.
import {
  chmodSync,
  globSync,
  lstatSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  renameSync,
  symlinkSync,
} from 'node:fs'
import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { stringify } from 'yaml'
import { pinnedHost } from '../../adapters/dsh/launcher/pinned.ts'
import { setupFrom } from '../../adapters/dsh/releases/layout.ts'
import { bash, call } from '../../tools/scripted-model.ts'
import { by, does } from '../missions/support.ts'
import { halfDone, inHalves, kill } from '../recovery/support.ts'
import { dsh, isPinned, musterPatch } from '../support/host.ts'
import { project, submit, task } from '../support/project.ts'
import { writeFiles } from '../support/repository.ts'
import { scratch } from '../support/scratch.ts'
import { webProfile } from '../support/web-profile.ts'

/** Every entry of a DSH home but Muster's own folder, with its content and its time. */
const stateOf = (home, folder = '') =>
  readdirSync(join(home, folder))
    .map((name) => join(folder, name))
    .filter((path) => path !== 'muster')
    .map((path) => {
      const [file, stats] = [join(home, path), lstatSync(join(home, path))]
      if (stats.isDirectory()) return [path, stats.mtimeMs, stateOf(home, path)]
      return [path, stats.mtimeMs, stats.isFile() ? readFileSync(file, 'latin1') : readlinkSync(file)]
    })

const keyOf = ({ headers }) => headers['x-api-key'] ?? headers.authorization.replace('Bearer ', '')
const plans = by({
  primary: (request) =>
    request.lastMessage.includes('swarm_launch')
      ? call('swarm_launch', { goal: 'A', tasks: [task('a', { kind: 'research' })] }) // Its answer wakes the primary.
      : undefined,
})
const chosen = { provider: 'deepseek-official', model: 'a-model-newer-than-the-host', reasoningEffort: 'max' }

const layouts = {
  'the first layout': {
    '.credentials.yaml': '# Mine\nMY_KEY: stored-key\n',
    'settings.yaml': stringify({
      'agent-default-model': chosen,
      'llm-deepseek': { apiKeyEnv: 'MY_KEY' },
      muster: { budget: { steps: 77 } },
    }),
  },
  'the current layout': {
    '.credentials.yaml': 'version: 1\nrefs:\n  MY_KEY: stored-key\n',
    'settings.yaml.imported': stringify({ muster: { budget: { steps: 77 } } }),
    'profiles/web/cordis.patch.yml': `${stringify([
      { id: 'agent-default-model', config: chosen },
      { id: 'tool-fs', disabled: true },
    ])}
- id: llm-deepseek
  config:
    apiKeyEnv: !!js "'MY' + '_KEY'"
- id: session-log-deepseek
  config: { enabled: false }
`,
  },
}

describe.each(Object.entries(layouts))('a home in %s', (_, files) => {
  test.each([
    ['as the host wrote it', (text) => text],
    ['as an editor on Windows saves it', (text) => `\uFEFF${text.replaceAll('\n', '\r\n')}\r\n`],
  ])('%s gives its key, model and settings, and stays as it is', async (_how, save) => {
    const p = await project({ script: plans, env: { DEEPSEEK_API_KEY: undefined } })
    const home = p.env.DSH_HOME
    const saved = Object.entries(files).map(([name, text]) => [name, save(text)])
    writeFiles(home, {
      ...Object.fromEntries(saved),
      'AGENTS.md': 'Be brief, please.',
      'profiles/node_modules/.keep': '',
    })
    chmodSync(join(home, '.credentials.yaml'), 0o600)
    symlinkSync('/of/another/release', join(home, 'profiles/node_modules/zod'))
    const before = stateOf(home)

    const { code, json, stderr } = await p.muster('run', 'Make a file', '--json')
    expect(code, stderr).toBe(0)
    expect(stderr).toMatch(/^Planning\./)
    expect(json.budget.steps).toBe(77)
    expect(
      new Set(p.model.requests.map((request) => `${keyOf(request)} ${request.model} ${request.effort}`)),
    ).toEqual(new Set([`stored-key ${chosen.model} max`]))
    expect(p.asked('work')[0].tools).toContain('read')
    expect(p.asked('work')[0].raw).toContain('Be brief, please.')
    // The current host uploads each conversation's log, unless the user has turned that off.
    const uploads = p.model.requests.some(({ fields }) => fields.includes('dsh_session_log'))
    expect(uploads).toBe(!isPinned && 'settings.yaml' in files)
    expect(stateOf(home)).toEqual(before)
  })
})

test("DeepSeek's own address is put as each release needs it, and a gateway's stays", () => {
  const addressFor = (release, baseURL) => {
    const home = scratch()
    writeFiles(home, {
      'profiles/desktop/cordis.patch.yml': stringify([{ id: 'llm-deepseek', config: { baseURL } }]),
    })
    return setupFrom(home, release).rows.find(({ id }) => id === 'llm-deepseek').config.baseURL
  }
  expect(addressFor('0.1.0-rc.8', 'https://api.deepseek.com/anthropic')).toBe('https://api.deepseek.com')
  expect(addressFor('0.2.1-rc.2', 'https://api.deepseek.com/v1')).toBe('https://api.deepseek.com/anthropic')
  expect(addressFor('0.1.0-rc.8', 'https://gateway.example/anthropic')).toBe(
    'https://gateway.example/anthropic',
  )
})

test.each([
  ['this release', () => dsh],
  ['the pinned release', pinnedHost],
])(
  "a mission whose conversations %s left in the user's home goes on, and they stay as they are",
  async (_, earlier) => {
    const p = await project({ script: (request) => plans(request) ?? inHalves(request) })
    const run = p.start('run', 'Make a file', '--dsh', await earlier())
    await halfDone(p, 'a')
    await kill(run)
    // That is where the first release of Muster kept them, and where the web app does.
    renameSync(globSync(`${p.home}/hosts/*/sessions`)[0], join(p.env.DSH_HOME, 'sessions'))
    const before = stateOf(p.env.DSH_HOME)

    const { code, stderr } = await p.resume('--apply')
    expect(code, stderr).toBe(0)
    expect(p.read('a.txt')).toBe('half\nwhole\n')
    expect(stderr).not.toContain('trouble')
    expect(p.asked('primary').at(-1).lastMessage).toContain('It is complete')
    // The current host cannot reopen the logs of the pinned one, so there the conversations begin anew.
    const remembered = [
      p.asked('primary').at(-1).raw.includes('Make a file'),
      p.asked('work').at(-1).raw.includes('echo half'),
    ]
    expect(remembered).toEqual(Array(2).fill(dsh === (await earlier())))
    expect(stateOf(p.env.DSH_HOME)).toEqual(before)
  },
)

test('the web app takes over a run from the terminal, with its conversations', async () => {
  const p = await project({ script: (request) => plans(request) ?? inHalves(request) })
  const run = p.start('run', 'Make a file')
  await halfDone(p, 'a')
  await kill(run)
  await webProfile(p, '--patch', p.save(musterPatch))
  await expect.poll(() => p.asked('primary').at(-1).raw).toMatch(/Make a file.*It is complete/)
  expect(p.asked('work').at(-1).raw).toMatch(/echo half.*echo whole/)
})

describe("the project's .env", () => {
  const seen = 'echo "[$DATABASE_URL|$OF_SHELL]"'
  const plan = { goal: 'A', tasks: [task('a', { checks: [`test "$(${seen})" = "[|shell]"`] })] }
  const withEnv = (text) =>
    project({
      files: { '.gitignore': '.env\n', '.env': text },
      env: { OF_SHELL: 'shell' },
      script: by({
        primary: (request) =>
          request.lastMessage.includes('swarm_launch') ? call('swarm_launch', plan) : undefined,
        work: does(bash(`${seen}; ls -a; touch a.txt`), submit()),
      }),
    })

  test('does not stop a run from the terminal, and reaches no member or check', async () => {
    const p = await withEnv('BROWSER=none\nDATABASE_URL=postgres://production\n')
    expect((await p.muster('doctor')).code).toBe(0)
    const { code, stderr } = await p.muster('run', 'Make a file')
    expect(code, stderr).toBe(0)
    expect(p.asked('work')[1].lastResult).toMatch(/^\[\|shell\]/)
    expect(p.asked('work')[1].lastResult).not.toContain('.env')
  })

  test('reaches no member or check of a host that has loaded it', async () => {
    const p = await withEnv('DATABASE_URL=postgres://production\nOF_SHELL=file\n')
    const { code, stderr } = await p.node(
      dsh,
      '--profile',
      'headless',
      '--patch',
      p.save(musterPatch),
      '/agent-swarm Make a file',
    ).ended
    expect(code, stderr).toBe(0)
    expect(p.asked('work')[1].lastResult).toMatch(/^\[\|shell\]/)
    expect(await p.status()).toMatchObject({ state: 'completed' })
  })
})
