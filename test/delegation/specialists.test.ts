import { execFile } from 'node:child_process'
import { readdirSync } from 'node:fs'
import { join } from 'node:path'
import { promisify } from 'node:util'
import { quote } from 'shell-quote'
import { describe, expect, test } from 'vitest'
import { spawnArguments } from '../../adapters/dsh/launcher/spawn-arguments.ts'
import { bash, call, fail, say } from '../../tools/scripted-model.ts'
import { isRunning } from '../dsh/rig/rig.ts'
import { defaultModel, dsh, isPinned } from '../support/host.ts'
import { hang } from '../support/project.ts'
import { folderOfPreset, plugin, textOf, until, webHost } from './web-host.ts'

const [flash, pro] = [defaultModel, 'deepseek-v4-pro']
const route = (id, model, more) => ({ id, provider: 'deepseek-official', model, ...more })
const waiting = (description, more) => ({ description, defaultRunInBackground: false, maxDepth: 1, ...more })
const both = [
  route('first', pro, { reasoningEffort: 'max' }),
  route('second', flash, { instructions: 'Be extra careful.' }),
]

const config = {
  configVersion: 2,
  guidance: 'Prefer {{cheap}} work.',
  prices: { [pro]: { input: 10, output: 100 }, [flash]: { input: 1, output: 10 } },
  catalogLayers: ['external-agents'],
  profiles: {
    routed: waiting('Two routes.', { routes: both, persona: 'You are {{routed}}.' }),
    pinned: waiting('No failover.', { routes: both, failover: false }),
    choosy: waiting('Constrained.', {
      routes: [
        route('huge', pro, { constraints: { minContextTokens: 1e9 } }),
        route('fits', flash, { maxTokens: 999 }),
      ],
    }),
    unlisted: waiting('A new model.', { routes: [route('only', 'newer-than-the-host')] }),
    typo: waiting('A wrong spare.', {
      routes: [route('first', pro), { id: 'second', provider: 'own', model: 'smal' }],
    }),
    eager: waiting('A wrong effort.', { agentOptions: { reasoningEffort: 'heroic' } }),
    thrifty: waiting('A budget.', { routes: [route('only', flash)], budget: { tokens: 40_000 } }),
    forked: waiting('Sees the history.', { subagentProvider: 'fork', toolFilter: { allow: ['read'] } }),
    manager: waiting('May be nested.', { maxDepth: 2, routes: [route('only', flash)] }),
    auditor: waiting('Only reads.', { readOnly: true }),
    later: { description: 'In the background.', maxDepth: 1 },
  },
}

const preset = (row) => [
  { id: 'tool-fs', name: '@deepseek-ai/dsh-tool-fs' },
  { id: 'tool-legion', name: plugin, config: row },
]
const acpBackend = '@deepseek-ai/dsh-subagent-acp'
const agentRows = [
  {
    insert: [
      { id: 'acp', name: '@deepseek-ai/dsh-acp', config: { provider: 'deepseek-official', model: flash } },
    ],
  },
]

const host = await webHost(config, {
  // The external agent is a second DSH process that speaks ACP.
  rows: [
    {
      id: 'pi',
      name: isPinned ? acpBackend : `/snapshot/node/node_modules/${acpBackend}/lib/index.js`,
      config: { providerName: 'pi', command: 'sh', args: ['-c', 'exec sh "$ACP_AGENT"'] },
    },
  ],
  files: {
    [`${folderOfPreset('own')}/prompts/scribe.md`]: 'Write in verse.',
  },
  presets: {
    own: preset({
      toolName: 'ask',
      defaultProfile: 'scribe',
      resourceRoots: { here: 'prompts' },
      profiles: { scribe: waiting('Writes.', { promptFiles: [{ root: 'here', path: 'scribe.md' }] }) },
    }),
    idle: preset({
      specialists: { gone: waiting('Absent.', { subagentProvider: 'absent' }) },
    }),
  },
  async prepare(env, put) {
    // The plugin for other providers than DeepSeek takes only the models that it is given.
    const own = {
      api: 'openai-completions',
      baseURL: env.DEEPSEEK_BASE_URL,
      apiKeyEnv: 'DEEPSEEK_API_KEY',
      models: [{ id: 'small' }],
    }
    put('cordis.patch.yml', [{ id: 'llm-pi-ai', config: { providers: { own } } }])
    const add = (profile, name) =>
      promisify(execFile)(
        ...spawnArguments(dsh, ['plugin', '--profile', profile, 'add', `@deepseek-ai/${name}@0.0.1-rc.1`]),
        { env },
      )
    // The current host has both ends of the protocol inside its executable.
    if (isPinned) {
      await add('web', 'dsh-subagent-acp')
      await add('acp', 'dsh-acp')
      put('profiles/acp/cordis.patch.yml', agentRows)
    }
    // Its path tells this agent's process from any other.
    put('agent.yml', [])
    const agent = spawnArguments(dsh, ['--profile', 'acp', '--patch', join(env.DSH_HOME, 'agent.yml')])
    // The host passes no key and no DSH variable on to a child.
    const names = ['DSH_HOME', 'DSH_TELEMETRY_DISABLED', 'DEEPSEEK_BASE_URL', 'DEEPSEEK_API_KEY']
    put('agent.sh', quote(['exec', 'env', ...names.map((name) => `${name}=${env[name]}`), ...agent.flat()]))
    env.ACP_AGENT = join(env.DSH_HOME, 'agent.sh')
  },
})

test('the tool lists the active specialists, and the guidance', async () => {
  const { description, parameters } = await (await host.talk()).tool()
  expect(parameters.properties.specialist.enum).toEqual([...Object.keys(config.profiles), 'pi'].sort())
  expect(description).toContain('- later (background by default): In the background.')
  expect(description).toContain('Prefer {{cheap}} work.')
})

describe('routes', () => {
  const quota = fail(402, 'Insufficient Balance')

  test('fail over in the same conversation, with the files kept and the switch recorded', async () => {
    const talk = await host.talk(({ model, step }) => {
      if (model === pro) return step === 0 ? bash('echo kept > work.txt') : quota
      return step === 1 ? bash('cat work.txt') : say('Finished.')
    })
    const reply = await talk.legion({ specialist: 'routed', prompt: 'Work.' })
    expect(talk.delegates.map(({ model }) => model)).toEqual([pro, pro, flash, flash])
    expect(new Set(talk.delegates.map(({ session }) => session)).size).toBe(1)
    expect(talk.delegates[0].effort).toBe('max')
    expect(talk.delegates[0].system).toContain('You are {{routed}}.')
    expect(talk.delegates[3]).toMatchObject({ lastResult: 'kept', lastMessage: 'Be extra careful.' })
    expect(reply).toMatch(/flash.*left deepseek-official\/deepseek-v4-pro \(max\) on QUOTA.*\$0\.\d+/)
  })

  test('stay put when failover is off, and the run can be resumed', async () => {
    const talk = await host.talk(() => quota)
    expect(await talk.legion({ specialist: 'pinned', prompt: 'Work.' })).toMatch(
      /^\[provider_failed\] pinned failed. QUOTA/,
    )
    talk.script = () => say('Paid.')
    expect(await talk.legion({ action: 'resume' })).toMatch(/^Paid\./)
    expect(talk.delegates.map(({ model }) => model)).toEqual([pro, pro])
  })

  test("are skipped when the host's facts break a constraint", async () => {
    const talk = await host.talk()
    await talk.legion({ specialist: 'choosy', prompt: 'Work.' })
    expect(talk.delegates).toMatchObject([{ model: flash, maxTokens: 999 }])
  })

  test("may name a model that the host's list lacks", async () => {
    const talk = await host.talk()
    expect(await talk.legion({ specialist: 'unlisted', prompt: 'Work.' })).toMatch(/^Done\./)
    expect(talk.delegates).toMatchObject([{ model: 'newer-than-the-host' }])
  })

  test('are refused at launch when the host cannot call the model or the effort', async () => {
    const talk = await host.talk()
    expect(await talk.legion({ specialist: 'typo', prompt: 'Work.' })).toMatch(
      /\[unknown_model\].*Did you mean "small"/,
    )
    expect(await talk.legion({ specialist: 'eager', prompt: 'Work.' })).toContain('[unknown_effort]')
    expect(talk.delegates).toEqual([])
  })
})

describe('a budget', () => {
  const greedy = ({ maxTokens }) => call('glob', { pattern: '*' }, { usage: { output: maxTokens } })
  const spent = ({ delegates }) => delegates.reduce((sum, { usage }) => sum + usage.input + usage.output, 0)

  test('of tokens holds against a model that takes all it may, and a call cannot raise it', async () => {
    const talk = await host.talk(greedy)
    expect(await talk.legion({ specialist: 'thrifty', prompt: 'Go.', budget: { tokens: 40_001 } })).toContain(
      '[limit_widening]',
    )
    expect(await talk.legion({ specialist: 'thrifty', prompt: 'Go.' })).toMatch(/^\[budget_exhausted\]/)
    expect(spent(talk)).toBeGreaterThan(20_000)
    expect(spent(talk)).toBeLessThanOrEqual(40_000)
    expect(talk.runs()).toMatchObject([{ state: 'failed', resumable: false, usage: { tokens: spent(talk) } }])
  })

  test('of money covers what a delegate delegates in turn', async () => {
    const talk = await host.talk((request) =>
      request.tools.includes('legion')
        ? call('legion', { specialist: 'manager', prompt: 'Below.' })
        : greedy(request),
    )
    expect(await talk.legion({ specialist: 'manager', prompt: 'Go.', budget: { usd: 0.2 } })).toMatch(
      /^\[budget_exhausted\]/,
    )
    const usd = talk.delegates.reduce((sum, { usage }) => sum + usage.input + 10 * usage.output, 0) / 1e6
    expect(usd).toBeGreaterThan(0.1)
    expect(usd).toBeLessThanOrEqual(0.2)
    await until(() => talk.runs().every(({ state, resumable }) => state !== 'running' && !resumable))
  })
})

test('a delegate can ask only the specialists that maxDepth lets go deeper', async () => {
  const steps = ['routed', 'manager'].map((specialist) => call('legion', { specialist, prompt: 'Below.' }))
  const talk = await host.talk(({ tools, step, lastResult }) =>
    tools.includes('legion') ? (steps[step] ?? say(lastResult)) : say('From below.'),
  )
  expect(await talk.legion({ specialist: 'manager', prompt: 'Go.' })).toMatch(/^From below\./)
  expect(talk.delegates[1].lastResult).toContain('[too_deep]')
})

test('a read-only specialist can write neither by itself nor through a delegate', async () => {
  const write = call('write', { file_path: 'leak.txt', content: 'x' })
  const talk = await host.talk(({ tools, step }) => {
    const next = tools.includes('legion')
      ? call('legion', { specialist: 'manager', prompt: 'Write.' })
      : say('No.')
    return [write, next][step] ?? say('No.')
  })
  await talk.legion({ specialist: 'auditor', prompt: 'Go.' })
  expect(talk.delegates.filter(({ lastResult }) => lastResult.startsWith('[read_only]'))).toHaveLength(2)
  expect(readdirSync(talk.directory)).toEqual([])
})

test('a fork sees the finished turns, and only the tools that it is allowed', async () => {
  const talk = await host.talk()
  await talk.reply(bash('echo the-password-is-fish'))
  await talk.legion({ specialist: 'forked', prompt: 'Recall.' })
  expect(textOf(talk.delegates[0])).toContain('the-password-is-fish')
  expect(talk.delegates[0].tools).toEqual(['read'])
})

test('a specialist runs in the background when that is its default', async () => {
  const talk = await host.talk(() => until(() => talk.requests.length > 1 && say('Later.')))
  expect(await talk.legion({ profile: 'later', description: 'd', prompt: 'Go.' })).toContain(
    'will come as a message',
  )
  expect(await talk.hears(/is completed/)).toContain('Later.')
})

test("the turn that a background result starts has the user's rights", async () => {
  const talk = await host.talk(() => until(() => talk.requests.length > 1 && say('Later.')))
  const { answer } = talk
  talk.answer = (request) =>
    /is completed/.test(request.lastMessage)
      ? call('write', { file_path: 'mine', content: 'x' })
      : answer(request)
  await talk.legion({ specialist: 'later', prompt: 'Go.' })
  await expect.poll(() => readdirSync(talk.directory)).toEqual(['mine'])
})

test('an external agent answers over ACP, and its usage is unknown', async () => {
  const talk = await host.talk(({ lastMessage }) => say(`Outside: ${lastMessage}`))
  expect(await talk.legion({ specialist: 'pi', prompt: 'Hello.' })).toMatch(
    /^Outside: Hello\.\n[^]*pi: completed, model unknown, .* usage unknown$/,
  )
  expect(talk.runs()).toMatchObject([
    { usage: null, receipts: [{ backend: 'pi', usage: null, route: null }] },
  ])
  expect(await talk.legion({ specialist: 'pi', prompt: 'Hello.', budget: { tokens: 5 } })).toContain(
    '[budget_unsupported]',
  )
  expect(await talk.legion({ specialist: 'codex', prompt: 'Hello.' })).toContain('[backend_unavailable]')
})

describe("a preset's row", () => {
  test("brings its own tool and prompt files, and keeps the host's prices", async () => {
    const talk = await host.talk(undefined, { agentPreset: 'own' })
    expect(await talk.legion({ prompt: 'Go.' }, 'ask')).toMatch(/scribe: completed.*\$0\./)
    expect(talk.requests[0].tools).not.toContain('legion')
    expect(talk.delegates[0].system).toContain('Write in verse.')
    expect(talk.delegates[0].tools).not.toContain('bash')
  })

  test('withdraws the tool when none of its specialists is active', async () => {
    const talk = await host.talk(undefined, { agentPreset: 'idle' })
    expect(await talk.tool()).toBeUndefined()
  })
})

test('settings reach new conversations and new calls at once, and bad ones change nothing', async () => {
  const older = await host.talk()
  const before = await older.tool()
  const legion = { profiles: { fresh: waiting('New.') } }
  const offered = async () => (await (await host.talk()).tool()).parameters.properties.specialist.enum
  host.put('settings.yaml', {
    legion,
    muster: { specialists: { choosy: { routes: [route('only', pro)] } } },
  })
  await until(async () => (await offered()).includes('fresh'))
  await older.legion({ specialist: 'choosy', prompt: 'Go.' })
  expect(older.delegates[0].model).toBe(pro)
  expect(await older.tool()).toEqual(before)

  host.put('settings.yaml', { legion, muster: { specialists: { choosy: { rutes: [] } } } })
  await until(() => host.log().includes('Did you mean "routes"?'))
  await older.legion({ specialist: 'choosy', prompt: 'Go.' })
  expect(older.delegates[1].model).toBe(pro)
})

test('a delegate that shows no activity is given up', async () => {
  host.put('settings.yaml', { muster: { silenceMinutes: 0.001, guidance: 'Be impatient.' } })
  await until(async () => (await (await host.talk()).tool()).description.includes('Be impatient.'))
  const talk = await host.talk(hang)
  expect(await talk.legion({ specialist: 'choosy', prompt: 'Go.' })).toContain(
    'no activity for 0.001 minutes',
  )
})

test('an external agent ends with its host, even one that is killed', async () => {
  host.put('settings.yaml', { muster: { guidance: 'Be patient.' } })
  await until(async () => (await (await host.talk()).tool()).description.includes('Be patient.'))
  const agent = join(host.env.DSH_HOME, 'agent.yml')
  await expect.poll(() => isRunning(agent)).toBe(false)
  const talk = await host.talk(hang)
  void talk.legion({ specialist: 'pi', prompt: 'Hello.' })
  await expect.poll(() => talk.delegates).toHaveLength(1)
  expect(await isRunning(agent)).toBe(true)
  await host.kill()
  await expect.poll(() => isRunning(agent)).toBe(false)
})
