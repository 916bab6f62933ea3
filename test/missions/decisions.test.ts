import { expect, test } from 'vitest'
import { bash, call, say } from '../../tools/scripted-model.ts'
import { accept, hang, project, reject, submit, task } from '../support/project.ts'
import { by, byId, codesIn, decisionsDue, does, reportOf, resultsOf, rounds, writes } from './support.ts'

const escalate = (text) => call('swarm_message', { kind: 'escalate', text })

/** Every task but the dependents gets stuck in its own way. */
const plan = {
  goal: 'Get unstuck',
  criteria: ['It is replaced'],
  tasks: [
    task('asks'),
    task('rejected', { maxRework: 0 }),
    task('miswritten', { maxRework: 0, checks: ['test -f typo.txt'] }),
    task('doomed', {
      maxRework: 0,
      covers: ['c1'],
      acceptance: ['It stays small'],
      checks: ['test -f never.txt'],
    }),
    task('follower', { needs: ['doomed'] }),
    task('needless', { maxRework: 0, checks: ['test -f never.txt'] }),
    task('orphan', { needs: ['needless'] }),
    task('mute', { author: 'Ada' }),
    task('costly', { budget: { steps: 1 } }),
  ],
}
const stuck = [
  'asks question',
  'costly task_budget_exhausted',
  'doomed rework_exhausted',
  'miswritten rework_exhausted',
  'mute member_failed',
  'needless rework_exhausted',
  'rejected rework_exhausted',
]
const members = {
  'work asks': rounds(does([bash('echo half > asks.txt'), escalate('Tabs or spaces?')]), does(submit())),
  'review rejected': rounds(does(reject('Say 2.')), does(accept())),
  'work mute': (request) =>
    request.assignment.includes('You are Dee')
      ? does(submit())(request)
      : does(bash('touch mute.txt'))(request),
}
const decisions = [
  { action: 'pause' },
  { action: 'answer', task: 'asks', reason: 'Spaces.' },
  { action: 'raise_rework', task: 'rejected' },
  { action: 'amend', task: 'miswritten', changes: { checks: ['test -f miswritten.txt'] } },
  {
    action: 'replace',
    task: 'doomed',
    changes: { id: 'heir', checks: ['test -f heir.txt'], acceptance: [] },
  },
  { action: 'cancel', task: 'needless' },
  { action: 'retry', task: 'orphan' },
  { action: 'add_member', changes: { name: 'Dee' } },
  { action: 'reassign', task: 'mute', changes: { author: 'Dee' } },
  { action: 'raise_budget', task: 'costly', changes: { steps: 10 } },
  { action: 'add', changes: { tasks: [task('added', { kind: 'research' })] } }, // Its answer wakes the primary.
  { action: 'resume' },
].map((decision) => ({ reason: `Because of ${decision.action}`, ...decision }))

async function expectUnstuck(p, by) {
  const report = await reportOf(p)
  const tasks = byId(report)
  expect(report).toMatchObject({
    state: 'completed',
    accepted: 9,
    criteria: [{ tasks: ['heir'], met: true }],
  })
  expect(report.decisions).toMatchObject(decisions.map(({ action, reason }) => ({ action, reason, by })))
  expect(tasks).toMatchObject({
    doomed: { state: 'retired', replacedBy: 'heir' },
    needless: { state: 'cancelled' },
    follower: { needs: ['heir'] },
    mute: { author: 'Dee', rounds: [{ changes: [{ path: 'mute.txt' }] }] },
    asks: { rounds: [{ changes: [{ path: 'asks.txt' }] }] },
    miswritten: { reworks: 0, droppedChecks: ['test -f typo.txt'] },
  })
  const [first, second] = tasks.rejected.rounds
  expect(first.verdict).toMatchObject({ verdict: 'reject', reason: 'Say 2.' })
  expect([second.author, second.verdict.by]).toEqual([first.author, first.verdict.by])
  expect(p.asked('work', 'asks').at(-1).assignment).toMatch(/Tabs or spaces\?\s+The owner answers: Spaces\./)
  expect(p.asked('review', 'heir')[0].assignment).toMatch(
    /It is replaced\n- It stays small[^]*check dropped: test -f never\.txt/,
  )
  expect(p.asked('work', 'follower')[0].assignment).toContain('heir: Done.')
}

test('each decision works from the command line', async () => {
  const p = await project({ script: by(members) })
  expect(decisionsDue((await p.run(plan)).json)).toEqual(stuck)
  for (const { action, ...options } of decisions) {
    const { code, stderr } = await p.decide(action, options)
    expect(code, stderr).toBe(0)
  }
  await p.resume()
  await expectUnstuck(p, 'user')
})

test('each decision works from the primary, which hears of each fact once and is refused what does not apply', async () => {
  const wakes = ({ messages }) =>
    messages.filter(({ content }) => content.startsWith('Muster mission')).map(({ content }) => content)
  const told = (request) =>
    [
      ...wakes(request)
        .join('\n')
        .matchAll(/^\[(\w+)\] Task "(\w+)" (?!has used)/gm),
    ]
      .map(([, code, id]) => `${id} ${code}`)
      .sort()
  const mistakes = [
    [{ action: 'retry', task: 'doomed' }, 'decision_refused'],
    [{ action: 'answer', task: 'mute', reason: 'Yes.' }, 'decision_refused'],
    [{ action: 'cancel', task: 'nobody' }, 'unknown_task'],
    [{ action: 'amend', task: 'doomed', changes: { checks: ['npm test || true'] } }, 'noop_check'],
    [{ action: 'amend', task: 'doomed', changes: { checks: [] } }, 'check_required'],
    [{ action: 'replace', task: 'doomed', changes: { needs: ['follower'] } }, 'cyclic_needs'],
    [{ action: 'reassign', task: 'mute', changes: { reviewer: 'Ada' } }, 'review_path_missing'],
    [{ action: 'raise_budget', task: 'costly', changes: { steps: 1 } }, 'not_a_raise'],
    [{ action: 'add_member', changes: { name: 'ada' } }, 'duplicate_member'],
  ]
  let decided = false
  const p = await project({
    script: by({
      ...members,
      primary(request) {
        if (request.lastMessage.includes('The user wants')) return call('swarm_launch', plan)
        if (decided || told(request).length < stuck.length) return say('Noted.')
        decided = true
        return [...mistakes.map(([control]) => control), ...decisions].map((control) =>
          call('swarm_control', control),
        )
      },
    }),
  })
  const { code, stderr } = await p.muster('run', 'Get unstuck')
  expect(code, stderr).toBe(0)
  await expectUnstuck(p, 'primary')
  const last = p.asked('primary').at(-1)
  // The orphan's notice may be resolved before it is sent.
  expect(told(last).filter((notice) => !notice.startsWith('orphan'))).toEqual(stuck)
  expect(
    resultsOf([last])
      .slice(1, mistakes.length + 1)
      .flatMap(codesIn),
  ).toEqual(mistakes.map(([, refused]) => refused))
  for (const wake of wakes(last).slice(0, -1))
    expect(wake).toMatch(/^Muster mission m-\w+ \("Get unstuck"\)[^]*Actions for task[^]*swarm_control/)
})

test('submitted work answers to what is added to its task, and an empty queue completes nothing', async () => {
  const p = await project({
    script: by({
      'work a': rounds(writes('touch a.txt'), writes('touch more.txt notes.md')),
      'review a': rounds(hang, does(accept())),
      'work b': does(escalate('Is this needed?')),
    }),
  })
  const run = p.begin({
    members: 2,
    criteria: ['B is there'],
    tasks: [task('a'), task('b', { covers: ['c1'] })],
  })
  await expect.poll(() => p.asked('review', 'a').length).toBe(1)
  await p.decide('cancel', { task: 'b' })
  await p.decide('amend', {
    task: 'a',
    changes: { checks: ['test -f a.txt', 'test -f more.txt'], outputs: ['notes.md'] },
  })
  const { json } = await run.ended
  expect(p.asked('work', 'a').at(-1).assignment).toMatch(
    /\[output_missing\].*notes\.md[^]*`test -f more\.txt` failed/,
  )
  expect(json).toMatchObject({
    accepted: 1,
    criteria: [{ tasks: [], met: false }],
    notices: [{ code: 'criteria_uncovered' }],
  })

  await p.decide('amend', { task: 'a', changes: { checks: ['test -f a.txt'] } })
  await p.decide('add', { changes: task('c', { covers: ['c1'] }) })
  expect((await p.resume()).code).toBe(0)
  expect((await p.muster('report')).stdout).toContain('a: check dropped: `test -f more.txt`')
})

test('an answer can overrule a rejection, and a team whose members all wrote needs one more', async () => {
  const p = await project({
    script: by({
      'work a': rounds(writes('touch a.txt'), does(escalate('The objection is wrong.')), does(submit())),
      'review a': rounds(does(reject('Use tabs.')), does(accept())),
      'work b': (request) =>
        request.assignment.includes('You are Ada')
          ? does([bash('touch b.txt'), escalate('Too hard.')])(request)
          : submit(),
    }),
  })
  await p.run({ members: 2, tasks: [task('a'), task('b', { author: 'Ada' })] })
  await p.decide('answer', { task: 'a', reason: 'You are right.' })
  await p.decide('reassign', { task: 'b', changes: { author: 'Bo' } })
  expect(decisionsDue((await p.resume()).json)).toEqual(['b review_path_missing'])
  await p.decide('add_member')
  expect((await p.resume()).json).toMatchObject({
    state: 'completed',
    tasks: [{ reworks: 1 }, { author: 'Bo', reviewer: 'Cy' }],
  })
})

test('a draft is saved with its faults, repaired and launched from the command line', async () => {
  const p = await project()
  const saved = await p.run({ draft: true, tasks: [task('a', { checks: [] })] })
  expect(saved).toMatchObject({
    code: 0,
    json: { state: 'draft', draft: { faults: [{ code: 'check_required' }] } },
  })
  expect((await p.decide('amend', { task: 'a', changes: { checks: ['test -f a.txt'] } })).code).toBe(0)
  expect(p.model.requests).toEqual([])
  expect((await p.resume()).json).toMatchObject({ id: saved.json.id, state: 'completed' })
})

test('notices wait while the primary is offline, and then reach it together and once', async () => {
  const tasks = [task('a'), task('b', { needs: ['a'] }), task('c', { needs: ['a'] })]
  const p = await project({
    script: by({
      primary: ({ lastMessage }) =>
        lastMessage.includes('The user wants') ? call('swarm_launch', { goal: 'Wait', tasks }) : undefined,
      work: hang,
    }),
  })
  const run = p.start('run', 'Wait')
  await expect.poll(() => p.asked('work').length).toBe(1)
  run.child.kill('SIGINT')
  await run.ended
  await p.decide('cancel', { task: 'a' })
  expect(p.asked('primary')).toHaveLength(1)
  for (const _ of ['told', 'not told again']) expect((await p.resume()).json.state).toBe('blocked')
  expect(
    p
      .asked('primary')
      .slice(1)
      .map(({ lastMessage }) => codesIn(lastMessage)),
  ).toEqual([['prerequisite_cancelled', 'prerequisite_cancelled']])
})
