import { describe, expect, test, vi } from 'vitest'
import { bash, call, dropStream, fail, say, startModel } from '../../tools/scripted-model.ts'
import { headless } from '../support/headless.ts'

const user = (content) => ({ role: 'user', content })
const assistant = { role: 'assistant', content: 'Yes.' }
const tools = (...names) => names.map((name) => ({ function: { name } }))

const post = (model, body, init = {}) =>
  fetch(`${model.url}/chat/completions`, {
    method: 'POST',
    body: JSON.stringify({ model: 'm', tools: tools('bash'), messages: [user('Hello')], ...body }),
    ...init,
  })

describe('with the real host', () => {
  test('drives a turn through two calls in one reply and a dropped stream', async () => {
    const replies = [[bash('echo one'), bash('echo two')], dropStream(), say('All done.')]
    const model = await startModel(() => replies.shift())
    const { stdout, code } = await headless(model.env, 'Assignment: work greet\nSay hello.')
    await model.close()

    expect({ stdout, code }).toEqual({ stdout: 'All done.\n', code: 0 })
    const [first, , last] = model.requests
    expect(first).toMatchObject({ role: 'work', task: 'greet', round: 1, step: 0, lastResult: '' })
    expect(first.lastMessage).toBe('Assignment: work greet\nSay hello.')
    expect(first.messages.length).toBeGreaterThan(1)
    expect(first.tools).toContain('bash')
    expect(last).toMatchObject({ session: first.session, step: 1, lastResult: 'two\n' })
    expect(first.usage).toMatchObject({ input: Math.ceil(first.bytes / 4), cached: 0 })
    expect(last.usage.cached).toBeGreaterThan(0.9 * last.usage.input)
    expect(model.chores.map(({ chore }) => chore)).toEqual(['title'])
  })

  test("an error in the script ends the host's turn and rejects close()", async () => {
    const printed = vi.spyOn(console, 'error').mockImplementation(() => {})
    const model = await startModel(() => {
      throw new Error('Out of lines')
    })
    const { code } = await headless(model.env, 'Hello')
    printed.mockRestore()

    expect(code).not.toBe(0)
    expect(model.requests).toHaveLength(1)
    await expect(model.close()).rejects.toThrow('Out of lines')
  })
})

test('counts rounds from assignments, and steps past reminders and host context', async () => {
  const model = await startModel(() => say('Yes.'))
  const context = user('Current runtime context. This snapshot supersedes earlier ones.')
  const rounds = [user('Assignment: review a'), assistant, user('Assignment: review a\nAgain.'), assistant]
  await post(model, { messages: [...rounds, user('Give a verdict.'), assistant, context] })
  await post(model, {
    tools: tools('swarm_launch'),
    messages: [user('A'), assistant, user('B'), assistant, context],
  })
  await post(model, { messages: rounds }, { headers: { 'x-deepseek-harness-compact': '1' } })
  await model.close()

  expect(model.requests).toMatchObject([
    { role: 'review', task: 'a', round: 2, step: 2, lastMessage: 'Give a verdict.' },
    { role: 'primary', round: 0, step: 1, lastMessage: 'B' },
  ])
  expect(model.chores).toMatchObject([{ chore: 'compaction' }])
})

test('cuts a reply at max_tokens, reports given usage and sends failures', async () => {
  const replies = [
    [say('0123456789'), call('bash')],
    say('Yes.', { usage: { input: 7, output: 3 } }),
    fail(429, 'Slow down', { 'retry-after': '60' }),
  ]
  const model = await startModel(() => replies.shift())
  const cut = await (await post(model, { max_tokens: 2 })).text()
  await post(model, {})
  const refused = await post(model, {})

  expect(cut).toMatch(/"content":"01234567"[^]*"finish_reason":"length"[^]*"completion_tokens":2,/)
  expect(cut).not.toContain('tool_calls')
  expect(model.requests[1].usage).toEqual({ input: 7, cached: 0, output: 3 })
  expect([refused.status, refused.headers.get('retry-after')]).toEqual([429, '60'])
  expect(await refused.json()).toEqual({ error: { message: 'Slow down' } })
  await model.close()
})

test('speaks the Messages protocol, with its usage and its errors', async () => {
  const replies = [
    [say('Looking.'), call('bash', {}, { usage: { input: 7, cached: 4, output: 3 } })],
    fail(529, 'Busy'),
  ]
  const model = await startModel(() => replies.shift())
  const messages = [
    user('Assignment: work a'),
    { role: 'assistant', content: [{ type: 'tool_use', id: 'c1', name: 'bash', input: { command: 'ls' } }] },
    user([
      { type: 'tool_result', tool_use_id: 'c1', content: [{ type: 'text', text: 'a.js' }] },
      { type: 'text', text: 'Mail.' },
    ]),
  ]
  const body = JSON.stringify({
    model: 'm',
    system: 'Work.',
    tools: [{ name: 'bash' }],
    messages,
    max_tokens: 9,
  })
  const send = () => fetch(`${model.url}/v1/messages`, { method: 'POST', body })
  const [answer, refused] = [await (await send()).text(), await send()]
  await model.close()

  expect(model.requests[0]).toMatchObject({
    role: 'work',
    step: 1,
    system: 'Work.',
    maxTokens: 9,
    lastResult: 'a.js',
    lastMessage: 'Mail.',
  })
  expect(answer).toMatch(
    /"input_tokens":3,"cache_read_input_tokens":4[^]*"stop_reason":"tool_use"},"usage":{"output_tokens":3}/,
  )
  expect(await refused.json()).toEqual({
    type: 'error',
    error: { type: 'overloaded_error', message: 'Busy' },
  })
})

test('keeps a waiting stream alive, and tells the script when the caller hangs up', async () => {
  const model = await startModel(() => say('Late.', { delayMs: 600_000 }), { keepAliveMs: 5 })
  const reader = (await post(model, {})).body.pipeThrough(new TextDecoderStream()).getReader()

  expect((await reader.read()).value).toMatch(/^: waiting\n\n/)
  await reader.cancel()
  await expect.poll(() => model.requests[0].signal.aborted).toBe(true)
  await model.close()
})
