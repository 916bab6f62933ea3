import { describe, expect, test } from 'vitest'
import { turnOf } from '../../machines/messages.ts'
import { stateOf } from '../../machines/snapshot.ts'
import { machines } from '../../machines/step.ts'
import { kinds, tracing } from '../../proof/coverage.ts'
import { generatePaths } from '../../proof/paths.ts'
import { scenario } from '../../proof/scenarios.ts'
import { renamer } from '../../proof/trace.ts'
import { expectAudited } from '../support/audit.ts'
import { scratch } from '../support/scratch.ts'
import { Lockstep } from './runtime.ts'

const { paths, coverage } = generatePaths()

test('the generated paths take every transition of every machine', () => {
  expect(coverage.map(({ machine, unreachable }) => [machine, unreachable])).toEqual(
    kinds.map((kind) => [kind, []]),
  )
})

test('a transition that no path can take is listed', () => {
  const [attempt] = generatePaths(['attempt'], [scenario('one task', 'success', [])]).coverage
  expect(attempt).toMatchObject({
    covered: 2,
    unreachable: expect.arrayContaining(['attempt live: fail → abandoned']),
  })
})

describe('the runtime, restarted after each step', () => {
  const home = scratch()

  test.each(paths.map((path, index) => ({ ...path, id: `path-${index}` })))(
    'follows $id of "$scenario"',
    async ({ id, inputs, covers }) => {
      const fired = new Set()
      const run = new Lockstep(home, id, tracing(machines, fired))
      const rename = renamer()
      const pathJobs = new Map()
      const send = (input) => {
        const renamed = rename(input)
        if (input.event.type === 'dispatch') pathJobs.set(renamed.event.job.id, input)
        run.send(renamed)
      }
      for (const input of inputs) {
        send(input)
        await run.compare()

        // A restart empties the merge queue, and what was found out about a group cannot be brought back.
        const hasGroups = inputs.some(({ event }) => event.job?.ahead)
        if (hasGroups && run.driver.state.queue?.context.line.length > 0) continue
        // A restart ends the jobs. Bring them back to where they were, so that the path can go on.
        const again = run.mission.running.flatMap((job) => {
          const dispatch = pathJobs.get(job.id)
          const turn = run.model.world(turnOf(job))
          const silent = { to: turnOf(dispatch.event.job), event: { type: 'silent', worked: true } }
          const nudges = ['nudged', 'nudgedTwice', 'nudgedThrice'].indexOf(turn && stateOf(turn.snapshot)) + 1
          return [dispatch, ...Array(nudges).fill(silent)]
        })
        if (run.model.cells.size > 0) run.restart()
        again.forEach(send)
        await run.compare()
      }
      run.store.close()
      expect([...fired]).toEqual(expect.arrayContaining(covers))
    },
  )

  test('leaves journals that pass the audit', () => expectAudited(home))
})
