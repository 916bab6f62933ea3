import { expect, onTestFinished, test, vi } from 'vitest'
import { entryOf } from '../../actors/runtime/state.ts'
import { feedLine, feedOf } from '../../actors/view/feed.ts'
import { task } from '../support/project.ts'
import { intercept, rig, said } from '../support/rig.ts'

function feed({ missions }, id) {
  const { ledger } = missions.stateOf(id)
  return missions.store.journal(id).flatMap((row) => feedOf(entryOf(row), ledger).map(feedLine))
}

test('ten hours of sleep count toward no budget, and a check that they broke runs again', async () => {
  const now = Date.now
  let slept = 0
  const clock = vi.spyOn(Date, 'now').mockImplementation(() => now() + slept)
  onTestFinished(() => clock.mockRestore())
  const sleep = () => void (slept += 10 * 3_600_000)
  const r = await rig(({ kind }) => (kind === 'work' ? sleep() : undefined))
  const failures = [{ exitCode: 1, timedOut: false, output: 'Exceeded timeout of 5000 ms' }]
  intercept(r, () => failures.length > 0 && (sleep(), failures.pop()))
  const id = await r.launch({ budget: { minutes: 150 }, tasks: [task('a', { budget: { minutes: 60 } })] })
  const { state, minutes, notices, tasks } = await r.rested(id)
  expect([state, notices, tasks[0].reworks, minutes < 30]).toEqual(['completed', [], 0, true])
  expect(feed(r, id).filter((line) => /after a sleep: (599|600) minutes/.test(line))).toHaveLength(2)
})

test('a primary that could not be woken is tried again, and the cause is logged', async () => {
  const r = await rig(({ call }) =>
    call('swarm_message', { kind: 'escalate', text: 'Which?' }).then(() => said()),
  )
  vi.spyOn(r.host.owners, 'wake').mockRejectedValueOnce(new Error('The log is locked'))
  const id = await r.launch({ tasks: [task('a')] })
  await r.rested(id)
  expect(r.told).toEqual([expect.stringContaining('Which?')])
  expect(feed(r, id).at(-1)).toMatch(/could not be told.*The log is locked/)
})
