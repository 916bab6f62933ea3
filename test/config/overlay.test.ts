import { expect, test } from 'vitest'
import { parseConfig } from '../../schemas/config.ts'
import { overlayConfig } from '../../schemas/overlay.ts'

const under = (base, override) => parseConfig(overlayConfig(base, override))

test('settings change one built-in specialist and keep the rest', () => {
  const config = under(undefined, { specialists: { quick: { agentOptions: { model: 'small' } } } })
  expect(Object.keys(config.specialists)).toEqual(['quick', 'deep', 'review'])
  expect(config.defaultSpecialist).toBe('quick')
  expect(config.specialists.quick).toEqual({
    ...parseConfig({}).specialists.quick,
    agentOptions: { model: 'small' },
  })
})

test('settings do not revive what a layer disabled', () => {
  const base = { catalogLayers: [{ id: 'site', disable: { specialists: ['deep'] } }] }
  const config = under(base, { profiles: { mine: { description: 'd' } } })
  expect(Object.keys(config.specialists)).toEqual(['quick', 'review', 'mine'])
})

test('settings in one spelling reach a row in the other, and replace its lists', () => {
  const base = {
    defaultProfile: 'team',
    profiles: { team: { description: 'd', toolFilter: { deny: ['a', 'b'] } } },
  }
  const config = under(base, {
    defaultSpecialist: 'cohort',
    specialists: { team: { toolFilter: { deny: ['c'] } }, cohort: { description: 'e' } },
  })
  expect(config.defaultSpecialist).toBe('cohort')
  expect(config.specialists).toMatchObject({
    team: { description: 'd', toolFilter: { deny: ['c'] } },
    cohort: { description: 'e' },
  })
})
