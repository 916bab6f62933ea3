import { spawn, spawnSync } from 'node:child_process'
import { once } from 'node:events'
import { join } from 'node:path'
import { parseEnv } from 'node:util'
import { expect, onTestFinished, test } from 'vitest'
import { root } from '../../tools/dev/checkout.ts'
import { RequestInbox } from '../../tools/relay/inbox.ts'
import { chatCompletions } from '../../tools/model/chat-completions.ts'
import { parseRequest } from '../../tools/model/request.ts'
import { say } from '../../tools/scripted-model.ts'
import { headless } from '../support/headless.ts'
import { scratch } from '../support/scratch.ts'

test('a turn of the real host is answered from the terminal', async () => {
  const dev = join(root, 'dev')
  const env = { ...process.env, MUSTER_RELAY: join(scratch(), 'relay.sock') }
  const relay = (args, input?) => spawnSync(dev, ['relay', ...args], { env, input, encoding: 'utf8' })
  const server = spawn(dev, ['relay', 'serve'], { env, stdio: ['ignore', 'pipe', 'inherit'] })
  onTestFinished(() => void server.kill())
  const ended = once(server, 'exit')
  const [exports] = await once(server.stdout, 'data')
  const turn = headless(parseEnv(String(exports)), 'Assignment: work greet\nSay hello.')
  const first = spawn(dev, ['relay', 'next'], { env })

  expect((await first.stdout.toArray()).join('')).toMatch(
    /Request r1 in conversation c1[^]*system prompt[^]*--- tools[^]*\nbash: [^]*Say hello\./,
  )
  expect(relay(['serve']).stderr).toMatch(/^\[relay_running]/)
  expect(relay(['reply', 'r1', 'bash', '{oops']).stderr).toMatch(/^\[bad_reply] The arguments of bash/)
  const args = JSON.stringify({ command: 'echo "[too_soon] Not yet."', description: 'Try' })
  const second = relay(['reply', 'r1', '--bash', 'echo one', 'bash', '-', '--next'], args).stdout
  expect(second).toMatch(/Request r2[^]*--- result of \S+ ---\none\n[^]*\[too_soon] Not yet\./)
  expect(second).not.toMatch(/system prompt|--- tools|Say hello/)
  expect(relay(['reply', 'r1', '--text', 'Again']).stderr).toMatch(/^\[not_waiting]/)
  relay(['reply', 'r2', '--text', '-'], 'Hello.')
  expect(await turn).toMatchObject({ stdout: 'Hello.\n', code: 0 })
  expect(relay(['stop']).stdout).toMatch(
    /^c1 work greet: requests 2,.*\n {2}refused: bash .*\n {4}\[too_soon][^]*requests 2, refused calls 1\n$/,
  )
  expect(await ended).toEqual([0, null])
})

test('conversations are kept apart, withdrawn requests vanish and a rewritten history is shown', async () => {
  const inbox = new RequestInbox()
  const ask = (session, ...contents) => {
    const hangUp = new AbortController()
    const messages = contents.map((content) => ({ role: 'user', content }))
    const body = { model: 'm', tools: [{ function: { name: 'bash' } }], messages }
    void inbox.ask(
      parseRequest(chatCompletions, body, { 'x-deepseek-harness-session-id': session }, hangUp.signal),
    )
    return hangUp
  }
  const next = (options = {}) => inbox.next({ waitSeconds: 0, ...options }, new AbortController().signal)
  const withdrawn = ask('a', 'Apple')
  ask('b', 'Berry')

  expect(await next({ conversation: 'c2' })).toMatch(/Berry[^]*Also waiting: r1 in conversation c1/)
  withdrawn.abort()
  expect(await next()).toContain('Berry')
  inbox.reply('r2', [say('Yes.')])
  await expect(next()).rejects.toThrow('[no_request]')
  ask('b', 'Berry', 'Cherry')
  expect(await next()).not.toContain('Berry')
  expect(await next({ full: true })).toMatch(/Berry[^]*Cherry/)
  inbox.reply('r3', [say('Yes.')])
  ask('b', 'A summary', 'Cherry')
  expect(await next()).toMatch(/rewritten[^]*A summary[^]*Cherry/)
})
