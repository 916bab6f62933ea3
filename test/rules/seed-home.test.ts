// Who waits for the directory that made a seed, on a clock and cores that the test sets.
import { expect, test, vi } from 'vitest'
import { SeedHome } from '../../actors/runtime/warm-builds.ts'
import { gate } from '../missions/support.ts'

const machine = vi.hoisted(() => ({ now: 0, idle: 0 }))
vi.mock('../../support/clock.ts', () => ({ awakeTime: () => machine.now }))
vi.mock('node:os', async (original) => ({
  ...(await original()),
  cpus: () => [{ times: { idle: machine.idle } }],
}))

const coldMs = 600_000
const { signal } = new AbortController()

async function seedHome() {
  const home = new SeedHome(
    'check-warm-1',
    'cargo test',
    ['cargo'],
    Promise.resolve({ ms: coldMs, seed: {} }),
  )
  await home.built
  return home
}

/** A run that takes this share of a cold one's time, with this share of the cores idle. */
const taking = (share, idle, held?) => async (start) => {
  start()
  machine.now += share * coldMs
  machine.idle += idle * share * coldMs
  await held
  return 'at home'
}

test.for([
  ['waits if warm runs are quick', 0.2, 0.9, 'at home'],
  ['goes elsewhere if the tests take the time', 0.9, 0.9, undefined],
  ['waits if no core is free', 0.9, 0, 'at home'],
])('a check %s', async ([, share, idle, third]) => {
  const home = await seedHome()
  const visits = [1, 2, 3].map(() => home.visit(taking(share, idle), signal))
  expect(await Promise.all(visits)).toEqual(['at home', 'at home', third])
})

test('a run that hangs holds nobody up', async () => {
  const [home, { open, opened }] = [await seedHome(), gate()]
  const hanging = home.visit(taking(5, 0, opened), signal)
  expect(await home.visit(taking(0, 0), signal)).toBeUndefined()
  open()
  await hanging
})

test('an aborted check leaves the line or the directory to the next', async () => {
  const [home, { open, opened }, waiter] = [await seedHome(), gate(), new AbortController()]
  const running = home.visit(() => opened.then(() => Promise.reject(new Error('Aborted'))), signal)
  const [waiting, next] = [waiter.signal, signal].map((each) => home.visit(taking(0, 0), each))
  waiter.abort()
  await expect(waiting).rejects.toThrow(/abort/)
  open()
  await expect(running).rejects.toThrow('Aborted')
  expect(await next).toBe('at home')
})
