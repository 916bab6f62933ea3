import { expect, test, vi } from 'vitest'
import { liveConfig } from '../../app/config/live.ts'

vi.spyOn(console, 'error').mockImplementation(() => {})

function storing(...sections) {
  return {
    read: () => [...sections],
    problem: () => null,
    watch() {},
    write: async (section) => void sections.splice(-1, 1, section),
  }
}

test('a write is checked first, and the view tells the row from the override', async () => {
  const live = await liveConfig({ checkMinutes: 3 }, '.', storing({}, {}))
  await live.write({ checkMinutes: 4 })
  await expect(live.write({ checkMinute: 5 })).rejects.toThrow('Did you mean "checkMinutes"?')
  expect(await live.view()).toMatchObject({
    base: { settings: { checkMinutes: 3 } },
    override: { checkMinutes: 4 },
    current: { settings: { checkMinutes: 4 } },
    problem: null,
  })
})

test("a section that was stored for another row does not hold back the user's budget", async () => {
  const stored = storing({ profiles: { elsewhere: { maxDepth: 1 } } }, { budget: { usd: 1 } })
  const live = await liveConfig(undefined, '.', stored)
  expect(live.current().settings.budget).toEqual({ usd: 1 })
  expect((await live.view()).problem).toContain('elsewhere.description is missing')
})
