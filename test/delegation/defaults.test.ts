import { existsSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { bash, call, say } from '../../tools/scripted-model.ts'
import { hang } from '../support/project.ts'
import { idIn, result, review, textOf, until, webHost } from './web-host.ts'

const host = await webHost(undefined)

describe('right after install', () => {
  test('the tool is small, and offers three specialists and no strategy', async () => {
    const talk = await host.talk()
    const tool = await talk.tool()
    expect(tool.parameters.properties.specialist.enum).toEqual(['deep', 'quick', 'review'])
    expect(Buffer.byteLength(JSON.stringify({ type: 'function', function: tool }))).toBeLessThanOrEqual(1500)
    expect(talk.requests[0].system).not.toContain('legion')
    expect(await talk.legion({ kind: 'strategy', strategy: 'research-panel', objective: 'o' })).toContain(
      '[strategies_disabled]',
    )
  })

  test("a specialist works in the conversation's directory on its model, and leaves a receipt", async () => {
    const usage = { input: 100, output: 10 }
    const talk = await host.talk(({ step }) =>
      step === 0 ? bash('echo hi > made.txt', { usage }) : say('Made it.', { usage }),
    )
    const reply = await talk.legion({
      specialist: 'deep',
      description: 'make',
      prompt: 'Make {{it}}.',
      run: null,
    })
    const [{ model }] = talk.requests
    expect(reply).toMatch(
      new RegExp(
        `^Made it.\n\nRun d-\\w+: completed\n- deep: completed, deepseek-official/${model}.*, 220 tokens, cost unknown$`,
      ),
    )
    expect(readFileSync(join(talk.directory, 'made.txt'), 'utf8')).toBe('hi\n')
    expect(talk.delegates[0]).toMatchObject({ model, lastMessage: 'Make {{it}}.' })
    expect(talk.delegates[0].tools.filter((name) => /legion|subagent|swarm/.test(name))).toEqual([])
    expect(talk.runs()).toMatchObject([
      { state: 'completed', title: 'make', owner: talk.id, usage: { tokens: 220, usd: null } },
    ])
    expect(talk.requests).toHaveLength(2)
  })

  test('the sandbox holds the reviewer read-only, and its result is validated', async () => {
    const finding = { severity: 'high', title: 't', detail: 'd', evidence: [], recommendation: 'r' }
    const steps = [
      bash('echo x > leak.txt'),
      result({ ...review(), findings: [finding] }),
      result(review('block')),
    ]
    const talk = await host.talk(({ step }) => steps[step])
    const reply = await talk.legion({ profile: 'review', description: 'look', prompt: 'Look.' })
    expect(existsSync(join(talk.directory, 'leak.txt'))).toBe(false)
    expect(talk.delegates[0].tools).not.toContain('write')
    expect(talk.delegates[1].lastResult).toContain('[read_only]')
    expect(talk.delegates[2].lastResult).toContain('findings[0].evidence is empty')
    expect(JSON.parse(reply.split('\n')[0])).toEqual(review('block'))
  })

  test('a result that stays invalid is a failure, after one reminder', async () => {
    const talk = await host.talk(() => say('All fine.'))
    expect(await talk.legion({ specialist: 'review', prompt: 'Look.' })).toMatch(
      /^\[no_result\] review failed.*All fine/,
    )
    expect(talk.delegates).toHaveLength(2)
  })

  test('a delegate has no more access than its conversation', async () => {
    const talk = await host.talk(({ step }) => (step === 0 ? bash('echo x > leak.txt') : say('Tried.')))
    await talk.command('/permission read-only')
    expect(await talk.legion({ specialist: 'deep', prompt: 'Write.' })).toContain('Tried.')
    expect(existsSync(join(talk.directory, 'leak.txt'))).toBe(false)
  })

  test('calls in one reply run side by side', async () => {
    const talk = await host.talk(({ lastMessage }) =>
      until(() => talk.delegates.length === 2 && say(`Did ${lastMessage}`)),
    )
    const next = await talk.reply(call('legion', { prompt: 'one' }), call('legion', { prompt: 'two' }))
    expect(textOf(next)).toMatch(/Did one[^]*Did two/)
  })

  test.each([
    [
      { specialist: 'depe', prompt: 'p' },
      '[unknown_specialist] There is no specialist "depe". Did you mean "deep"?',
    ],
    [{ prompt: 'p', model: 'another' }, '[unknown_field] model'],
    [{ prompt: ' ' }, '[invalid_field] prompt'],
    [{ prompt: 'p', budget: { usd: 1 } }, '[price_missing]'],
    [{ specialist: 'review', prompt: 'p', run_in_background: true }, '[background_unsupported]'],
    [{ action: 'inspect' }, '[unknown_run]'],
  ])('%j is refused before anything starts', async (args, refusal) => {
    const talk = await host.talk()
    expect(await talk.legion(args)).toContain(refusal)
    expect([talk.delegates, talk.runs()]).toEqual([[], []])
  })
})

describe('a run', () => {
  test('in the background takes a late message, reports once, and can be followed up', async () => {
    const steered = Promise.withResolvers()
    const talk = await host.talk(({ messages }) =>
      steered.promise.then(() =>
        say(`Answer ${messages.filter(({ role }) => role === 'assistant').length}.`),
      ),
    )
    const run = idIn(await talk.legion({ prompt: 'Find it.', run_in_background: true }))
    await until(() => talk.delegates.length === 1)
    expect(await talk.legion({ action: 'inspect' })).toContain('quick: running')
    await talk.legion({ action: 'steer', run, prompt: 'Look in docs too.' })
    steered.resolve()
    expect(await talk.hears(/is completed/)).toContain('Answer 1.')
    expect(talk.delegates[1].lastMessage).toContain('Look in docs too.')

    expect(await talk.legion({ action: 'steer', run, prompt: 'And then?' })).toContain('Answer 2.')
    expect(new Set(talk.delegates.map(({ session }) => session)).size).toBe(1)
    expect(textOf(talk.requests.at(-1)).match(/is completed/g)).toHaveLength(1)
  })

  test('can be cancelled, and then not resumed', async () => {
    const talk = await host.talk(hang)
    await talk.legion({ prompt: 'Wait.', run_in_background: true })
    await until(() => talk.delegates.length === 1)
    expect(await talk.legion({ action: 'cancel' })).toContain('quick: interrupted')
    await until(() => talk.delegates[0].signal.aborted)
    expect(await talk.legion({ action: 'resume' })).toMatch(/\[run_over\] Run \S+ is cancelled/)
  })

  test('pauses when the user stops the turn that waits for it', async () => {
    const talk = await host.talk(hang)
    const stopped = talk.legion({ prompt: 'Wait.' })
    await until(() => talk.delegates.length === 1)
    await talk.cancel()
    await until(() => talk.runs()[0].state === 'paused')
    talk.script = () => say('Here after all.')
    expect(await talk.legion({ action: 'resume' })).toContain('Here after all.')
    await stopped
    expect(talk.runs()[0].receipts[0].usage).toMatchObject({ requests: 2, unknown: 1 })
  })
})
