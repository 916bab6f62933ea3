// Traces that the explorer once found, each with the outcome that is right.
import { expect, test } from 'vitest'
import { decide, newTask, ofMission } from '../../proof/moves.ts'
import { transcript } from '../../proof/trace.ts'

const launch = (team, ...tasks) => ofMission({ type: 'launch', team, criteria: 0, tasks: tasks.map(newTask) })
const dispatch = (id, kind, task, member = null) =>
  ofMission({ type: 'dispatch', job: { id, kind, task, member } })

test('a lone member writes an unreviewed task even if named as its reviewer', () => {
  expect(
    transcript([
      launch(1, { reviewed: false }),
      decide(0, { type: 'assignReviewer', member: 0 }),
      dispatch(1, 'work', 0, 0),
    ]).at(-1),
  ).toBe('dispatch id 1 kind work task 0 member 0 → task/0 working, attempt/1 working, run job 1')
})
