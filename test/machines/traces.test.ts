// Traces with the outcome that is right. The first was once a dead end.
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
      decide(0, { type: 'reassign', reviewer: 0 }),
      dispatch(1, 'work', 0, 0),
    ]).at(-1),
  ).toBe('dispatch id 1 kind work task 0 member 0 → task/0 working, attempt/1 working, run job 1')
})

// The rest is policy, which no invariant fixes.
const to = (address, type, more) => ({ to: address, event: { type, ...more } })
const finish = (job, type, more) => ofMission({ type: 'finish', job, result: { type, ...more } })
const checkedWork = (job, member, submission) => [
  dispatch(job, 'work', 0, member),
  to(`attempt/${job}`, 'submit', { submission }),
  dispatch(job + 1, 'check', 0),
  finish(job + 1, 'green', { checked: true }),
]
const story = (...inputs) => `\n${transcript(inputs.flat()).slice(1).join('\n')}\n`

test('a silent author or reviewer is nudged once, and then another may take over', () => {
  expect(
    story(
      launch(4, {}),
      [dispatch(1, 'work', 0, 0), to('attempt/1', 'silent'), to('attempt/1', 'silent')],
      checkedWork(2, 1, 'a'),
      [dispatch(4, 'review', 0, 2), to('review/4', 'silent'), to('review/4', 'silent')],
      dispatch(5, 'review', 0, 3),
    ),
  ).toMatchInlineSnapshot(`
    "
    dispatch id 1 kind work task 0 member 0 → task/0 working, attempt/1 working, run job 1
    attempt/1 silent → attempt/1 nudged, nudge job 1
    attempt/1 silent → attempt/1 abandoned, task/0 ready, halt job 1
    dispatch id 2 kind work task 0 member 1 → task/0 working, attempt/2 working, run job 2
    attempt/2 submit submission a → attempt/2 submitted, task/0 submitted
    dispatch id 3 kind check task 0 → task/0 checking, run job 3
    finish job 3 green checked true → task/0 checked
    dispatch id 4 kind review task 0 member 2 → task/0 reviewing, review/4 reading, run job 4
    review/4 silent → review/4 nudged, nudge job 4
    review/4 silent → review/4 abandoned, task/0 checked, halt job 4
    dispatch id 5 kind review task 0 member 3 → task/0 reviewing, review/5 reading, run job 5
    "
  `)
})

test('rework stays with its author and reviewer until the owner reassigns it, and settles a challenge', () => {
  expect(
    story(
      launch(4, { allowance: 1 }),
      checkedWork(1, 0, 'a'),
      [dispatch(3, 'review', 0, 1), ofMission({ type: 'challenge', task: 0 }), to('review/3', 'reject')],
      [dispatch(4, 'work', 0, 2), decide(0, { type: 'reassign', author: 2 })],
      checkedWork(4, 2, 'b'),
      [dispatch(6, 'review', 0, 3), decide(0, { type: 'reassign', reviewer: 3 })],
      [dispatch(6, 'review', 0, 3), to('review/6', 'accept', { backed: false })],
    ),
  ).toMatchInlineSnapshot(`
    "
    dispatch id 1 kind work task 0 member 0 → task/0 working, attempt/1 working, run job 1
    attempt/1 submit submission a → attempt/1 submitted, task/0 submitted
    dispatch id 2 kind check task 0 → task/0 checking, run job 2
    finish job 2 green checked true → task/0 checked
    dispatch id 3 kind review task 0 member 1 → task/0 reviewing, review/3 reading, run job 3
    challenge task 0 → taken
    review/3 reject → review/3 rejected, task/0 ready
    dispatch id 4 kind work task 0 member 2 → not taken
    decide task 0 reassign author 2 → taken
    dispatch id 4 kind work task 0 member 2 → task/0 working, attempt/4 working, run job 4
    attempt/4 submit submission b → attempt/4 submitted, task/0 submitted
    dispatch id 5 kind check task 0 → task/0 checking, run job 5
    finish job 5 green checked true → task/0 checked
    dispatch id 6 kind review task 0 member 3 → not taken
    decide task 0 reassign reviewer 3 → taken
    dispatch id 6 kind review task 0 member 3 → task/0 reviewing, review/6 reading, run job 6
    review/6 accept backed false → review/6 accepted, task/0 approved
    "
  `)
})
