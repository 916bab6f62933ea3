import { expect, test } from 'vitest'
import { stateOf } from '../../machines/snapshot.ts'
import { randomScenario, simulate } from '../../proof/simulate.ts'
import { describeViolation } from '../../proof/trace.ts'
import { expectAudited } from '../support/audit.ts'
import { scratch } from '../support/scratch.ts'
import { Lockstep } from './runtime.ts'

const sizes = [2, 3, 5, 8, 13, 21, 34, 50, 50, 50]

test.each(sizes.map((size, index) => ({ size, seed: index + 1 })))(
  'a mission of $size tasks completes under faults, in the model and in the runtime (seed $seed)',
  async ({ size, seed }) => {
    const { trace, violation } = simulate(randomScenario(seed, size), seed)
    expect(violation && describeViolation(violation)).toBeUndefined()

    const home = scratch()
    const run = new Lockstep(home, 'simulated')
    for (const input of trace) {
      if (input.event.type !== 'restart') run.send(input)
      await run.compare({ snapshots: input.event.type === 'restart' })
      if (input.event.type === 'restart') run.restart()
    }
    await run.compare()
    run.store.close()
    expect(stateOf(run.driver.state.mission)).toBe('completed')
    expectAudited(home)
  },
)

test('a long run meets every kind of mishap', () => {
  const seen = new Set(
    [1, 2, 3]
      .flatMap((seed) => simulate(randomScenario(seed, 50), seed).trace)
      .map(({ event }) => event.result?.type ?? event.type),
  )
  const mishaps = 'red reject conflict fault fail silent raise restart pause exhaust challenge replace'.split(
    ' ',
  )
  expect([...seen]).toEqual(expect.arrayContaining(mishaps))
})
