// The proof assumes that a job which may start does start. This holds the real scheduler to that.
import { expect, test } from 'vitest'
import { Scheduler } from '../../actors/runtime/scheduler.ts'
import { numberOf } from '../../machines/messages.ts'
import { checkedStep } from '../../proof/checked-step.ts'
import { inputsIn } from '../../proof/library-graph.ts'
import { ofMission } from '../../proof/moves.ts'
import { randomScenario, simulate } from '../../proof/simulate.ts'
import { scratch } from '../support/scratch.ts'
import { Lockstep } from './runtime.ts'

test.each([1, 2, 3, 4, 5, 6])(
  'in each state of a simulation the scheduler proposes a job that is allowed, and rests only if it must (seed %i)',
  async (seed) => {
    const scenario = randomScenario(seed, 12)
    const run = new Lockstep(scratch(), 'scheduled')
    const scheduler = new Scheduler(run.driver.state)
    const { world } = run.model
    const isTaken = (input) => checkedStep(world, input) !== undefined
    const faultAfter = (input) => {
      for (const address of run.send(input).changed.keys())
        if (address.startsWith('task/')) scheduler.update(numberOf(address))
      const job = scheduler.next(Infinity)
      if (job)
        return isTaken(ofMission({ type: 'dispatch', job: { id: -2, ...job } }))
          ? []
          : { input, refused: job }
      // It may hold a task for a better member who is busy, but never while nothing runs.
      if (run.mission.running.length > 0) return []
      const missed = inputsIn(scenario, world).find((each) => each.event.type === 'dispatch' && isTaken(each))
      return missed ? { input, missed } : []
    }
    const faults = []
    for (const input of simulate(scenario, seed).trace) {
      faults.push(...[faultAfter(input)].flat())
      await run.compare({ snapshots: false })
    }
    run.store.close()
    expect(faults).toEqual([])
  },
)
