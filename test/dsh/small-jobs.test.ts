// A task with no planner, and the end of a mission with no request of the primary's.
import { describe, expect, test } from 'vitest'
import { bash, call, say } from '../../tools/scripted-model.ts'
import { by, does, rounds } from '../missions/support.ts'
import { dsh, musterPatch } from '../support/host.ts'
import { project, submit, task } from '../support/project.ts'

const files = { 'muster.yaml': 'checks: [test -f change.txt]' }
const asks = does(call('swarm_message', { kind: 'escalate', text: 'May I?' }))
const headless = (p, line) => p.node(dsh, '--profile', 'headless', '--patch', p.save(musterPatch), line).ended

describe('muster run --direct', () => {
  test("runs the task with the project's checks and a review, and leaves its notices to the user", async () => {
    const work = rounds(asks, does(bash('touch change.txt'), submit('Made the file.')))
    const p = await project({ files, script: by({ work }) })
    const { code, json } = await p.muster('run', '--direct', 'Make a file', '--json')
    expect([code, json.state, json.notices[0].code]).toEqual([1, 'blocked', 'question'])
    await p.decide('answer', { task: 'change', reason: 'Yes.' })
    const resumed = await p.resume('--apply')
    expect(resumed.json.checks).toMatchObject([{ command: 'test -f change.txt', after: 'green' }])
    expect(resumed.stderr).toContain('- change: Made the file.')
    expect(p.asked('work')[0].assignment).toContain('Make a file')
    expect([p.asked('review').length, p.asked('primary').length, p.read('change.txt')]).toEqual([1, 0, ''])
  })

  test.each([
    ['no muster.yaml', undefined, ['Make a file'], /\[check_required\].*muster init/],
    ['no checks in it', { 'muster.yaml': 'setup: make' }, ['Make a file'], /\[check_required\]/],
    ['no task', files, [' '], /\[usage\]/],
    ['a plan too', files, ['Make a file', '--plan', 'plan.yaml'], /cannot be used with/],
  ])('is refused with %s', async (_, given, args, message) => {
    const p = await project({ files: given })
    const { code, stderr } = await p.muster('run', '--direct', ...args)
    expect([code, stderr]).toEqual([2, expect.stringMatching(message)])
  })
})

test('/agent-swarm --direct asks the primary only to decide, and prints the result as text', async () => {
  const p = await project({
    files,
    script: by({
      primary: () => call('swarm_control', { action: 'answer', task: 'change', reason: 'Yes.' }),
      work: rounds(asks, does(bash('touch change.txt'), submit('Made \u001b[2J it.'))),
    }),
  })
  const { code, stdout, stderr } = await headless(p, '/agent-swarm --direct Make\na file')
  expect(code, stderr).toBe(0)
  expect(stdout).toMatch(/is running.*is complete.*change: Made \\u001b\[2J it/s)
  expect(p.asked('primary').map(({ lastMessage }) => lastMessage)).toEqual([
    expect.stringContaining('May I?'),
  ])
  expect(await p.status()).toMatchObject({ state: 'completed', goal: 'Make\na file' })
})

test('the primary still gives the answer of research', async () => {
  const plan = { goal: 'Count', tasks: [task('a', { kind: 'research' })] }
  const primary = ({ lastMessage }) =>
    lastMessage.includes('a: There are 42.') ? say('The answer is 42.') : call('swarm_launch', plan)
  const work = does(bash('touch a.txt'), submit('There are 42.'))
  const p = await project({ script: by({ primary, work }) })
  const { code, stderr } = await p.muster('run', 'Count')
  expect([code, stderr]).toEqual([0, expect.stringContaining('The answer is 42.')])
})
