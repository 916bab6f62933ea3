import { afterEach, beforeEach, expect, test, vi } from 'vitest'
import { Backoff, Models } from '../../adapters/dsh/requests/backoff.ts'
import { OutputCap } from '../../adapters/dsh/requests/output-cap.ts'

beforeEach(() => void vi.useFakeTimers())
afterEach(() => void vi.useRealTimers())

const route = { provider: 'p', model: 'm' }
const failure = (more) => ({ outage: { route, code: 'X', message: '' }, isLimit: false, ...more })
const team = Array.from({ length: 8 }, () => ({}))
const admitted = (backoff) => team.flatMap((member) => backoff.tryEnter(member) ?? [])

/** Advances the clock until somebody is let through. */
function next(backoff) {
  for (let waited = 0; ; waited += 50, vi.advanceTimersByTime(50)) {
    const slots = admitted(backoff)
    if (slots.length > 0) return { waited, slots }
  }
}

test('in an outage the team pauses together, ever longer, and fewer try', () => {
  const backoff = new Backoff()
  const rounds = Array.from({ length: 10 }, () => {
    const { waited, slots } = next(backoff)
    for (const slot of slots) slot.end(failure())
    return { waited, tried: slots.length }
  })
  expect(rounds.map(({ tried }) => tried)).toEqual([8, 8, 4, 2, 1, 1, 1, 1, 1, 1])
  for (const [round, { waited }] of rounds.slice(1).entries()) {
    const most = Math.min(500 * 2 ** round, 30_000)
    expect(waited).toBeGreaterThanOrEqual(most / 2)
    expect(waited).toBeLessThanOrEqual(most + 50)
  }
  const recovering = Array.from({ length: 4 }, () => {
    const { slots } = next(backoff)
    for (const slot of slots) slot.answering()
    for (const slot of slots) slot.end('ok')
    return slots.length
  })
  expect(recovering).toEqual([1, 2, 4, 8])
})

test('a rate limit halves the team at once, and Retry-After holds for all', () => {
  const backoff = new Backoff()
  const [first, ...others] = admitted(backoff)
  first.end(failure({ isLimit: true, retryAfterMs: 61_000 }))
  for (const slot of others) slot.end('ok')
  expect(backoff.isDown).toBe(true)
  const { waited, slots } = next(backoff)
  expect([waited >= 61_000, slots.length, backoff.isDown]).toEqual([true, 4, false])
})

test.each([
  ['Invalid max_tokens value, the valid range of max_tokens is [1, 8192]', 8192],
  ['max_tokens: 32768 > 16,384, which is the maximum allowed number of output tokens for x-20241022', 16_384],
  ['400 max_completion_tokens is too large for gpt-4o-2024-05-13', 16_384],
  ['messages: the last must be from the user', undefined],
])('the refusal "%s" sets the cap to %s', (message, expected) => {
  const cap = new OutputCap(new Models())
  cap.sent = cap.next(route, route)
  const shrunk = cap.shrink(route, { code: 'INVALID_REQUEST', message })
  expect(shrunk ? cap.next(route, route) : undefined).toBe(expected)
})

test('a refusal that no cap cures leaves the cap as it was', () => {
  const cap = new OutputCap(new Models())
  const sent = []
  do sent.push((cap.sent = cap.next(route, route)))
  while (cap.shrink(route, { code: 'INVALID_REQUEST', message: 'max_tokens is not supported' }))
  expect([sent.at(-1), cap.next(route, route)]).toEqual([1024, sent[0]])
})

test('a reply that fits neither its cap nor the context ends in a compaction, not in a loop', async () => {
  const cap = new OutputCap(new Models())
  const refusal = { code: 'CONTEXT_WINDOW_EXCEEDED', message: 'You requested too much (9 in the completion)' }
  const sent = []
  for (let code; code !== refusal.code && sent.length < 20;) {
    sent.push((cap.sent = cap.next(route, route)))
    if (cap.sent > 12_000) cap.shrink(route, refusal)
    else
      for await (const { reason } of cap.retryingCuts([{ type: 'finish', reason: { kind: 'max-tokens' } }]))
        code = reason.failure.code
  }
  expect(sent).toEqual([32_768, 8192, 16_384, 4096, 8192, 8192, 8192])
})
