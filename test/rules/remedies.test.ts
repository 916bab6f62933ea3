import { once } from 'node:events'
import { expect, test } from 'vitest'
import { taskRemedies } from '../../machines/remedies.ts'
import { task } from '../support/project.ts'
import { diligent, rig, said } from '../support/rig.ts'

const rejects = async ({ kind, call }) =>
  kind === 'review'
    ? said((await call('swarm_verify', { verdict: 'reject', reason: 'No.' })).text)
    : undefined

/** How a task comes to wait for each cause: what its members do, and what its plan says. */
const ways = {
  question: [({ call }) => call('swarm_message', { kind: 'escalate', text: 'Which?' }).then(() => said())],
  provider_failed: [() => ({ type: 'failed', code: 'AUTH', message: 'Bad key', lasting: true })],
  member_failed: [() => said('Hm.')],
  task_budget_exhausted: [() => undefined, { budget: { steps: 1 } }],
  rework_exhausted: [rejects, { maxRework: 0 }],
  check_faulted: [() => undefined, { checks: ['no-such-program'] }],
}
const changesOf = { amend: { checks: ['test -f README.md'] }, raise_budget: { steps: 9 } }
const cases = Object.keys(ways).flatMap((cause) =>
  taskRemedies[cause].offered.map((action) => [cause, action]),
)

test.each(cases)('a notice of %s offers %s, which closes it', async (cause, action) => {
  let [script] = ways[cause]
  const r = await rig((turn) => script(turn))
  const id = await r.launch({ tasks: [task('a', ways[cause][1])] })
  const isAsking = ({ actions }) => actions.length > 0
  const [notice] = (await r.rested(id)).notices.filter(isAsking)
  expect(notice).toMatchObject({ code: cause, actions: taskRemedies[cause].offered })
  expect(r.told).toEqual([expect.stringContaining(`[${cause}]`)])

  script = diligent
  await r.decide(id, { action, task: 'a', reason: 'Go on.', changes: changesOf[action] })
  expect(r.status(id).notices.map((each) => each.id)).not.toContain(notice.id)
})

test('new mission checks give another try to work that a check turned down, but not a reviewer', async () => {
  const r = await rig((turn) => (turn.task === 'disputed' ? rejects(turn) : undefined))
  const id = await r.launch({
    checks: ['test ! -f red.txt'],
    tasks: [task('red', { maxRework: 0 }), task('disputed', { maxRework: 0 })],
  })
  expect((await r.rested(id)).tasks).toMatchObject([{ state: 'blocked' }, { state: 'blocked' }])
  await r.decide(id, { action: 'amend', changes: { checks: ['test -f README.md'] } })
  expect((await r.rested(id)).tasks).toMatchObject([{ state: 'accepted' }, { state: 'blocked' }])
})

test('a submission that comes after a pause is refused, and its files are kept', async () => {
  let reply
  const r = await rig(async ({ write, signal, call }) => {
    if (reply) return undefined
    write('early.txt')
    reply = once(signal, 'abort').then(() => call('swarm_submit', { summary: 'Late.' }))
    return reply.then(() => ({ type: 'aborted' }))
  })
  const id = await r.launch({ tasks: [task('a', { checks: ['test -f early.txt'] })] })
  await expect.poll(() => Boolean(reply)).toBe(true)
  await r.decide(id, { action: 'pause' })
  expect((await reply).text).toContain('[assignment_over]')
  expect(await r.rested(id)).toMatchObject({ state: 'paused', tasks: [{ state: 'ready' }] })
  await r.decide(id, { action: 'resume' })
  expect(await r.rested(id)).toMatchObject({ state: 'completed', tasks: [{ reworks: 0 }] })
})
