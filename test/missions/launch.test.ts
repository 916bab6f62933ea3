import { existsSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { expect, test } from 'vitest'
import { call, fail, say } from '../../tools/scripted-model.ts'
import { project, task } from '../support/project.ts'
import { git, makeRepository, writeFiles } from '../support/repository.ts'
import { scratch } from '../support/scratch.ts'
import { by, codesIn, does, resultsOf, rounds, writes } from './support.ts'

const escalates = does(call('swarm_message', { kind: 'escalate', text: 'May I?' }))

test('bad input gets a coded error, with every fault, before any member starts', async () => {
  const p = await project()
  const keyless = await project({ env: { DEEPSEEK_API_KEY: '' } })
  const conflicted = makeRepository({ 'a.txt': 'base\n' })
  writeFiles(conflicted, { 'a.txt': 'mine\n' })
  git(conflicted, 'stash', '-q')
  writeFiles(conflicted, { 'a.txt': 'theirs\n' })
  git(conflicted, 'commit', '-qam', 'Theirs')
  expect(() => git(conflicted, 'stash', 'pop')).toThrow('Command failed')
  const sound = { tasks: [task('a')] }
  const faulty = {
    criteria: ['Never covered'],
    members: 1,
    tasks: [
      task('a', { cheks: [], needs: ['b'] }),
      task('b', { needs: ['a', 'nowhere'], checks: ['echo ok'] }),
      task('b', { checks: [], covers: ['c7'] }),
    ],
  }
  const outcomes = await Promise.all([
    p.run(sound, '--repo', scratch()),
    p.run(sound, '--repo', conflicted),
    p.muster('run', '--plan', 'absent.yaml'),
    p.run('goal: [unclosed'),
    p.run(faulty),
    p.run({ ...sound, budget: { usd: 1 } }),
    p.run({ tasks: [task('a', { queue: 'gpu' })] }),
    keyless.run(sound),
  ])
  expect(outcomes.map(({ code, stderr }) => [code, ...codesIn(stderr)].join(' '))).toEqual([
    '2 not_a_repository',
    '1 unresolved_conflicts',
    '2 unreadable_document',
    '2 unreadable_document',
    '2 unknown_field review_path_missing noop_check duplicate_id check_required unknown_criterion unknown_need cyclic_needs criterion_uncovered',
    '1 price_missing',
    '1 remote_required',
    '1 no_model',
  ])
  for (const { stderr } of outcomes) expect(stderr).toMatch(/^\[\w+\] \S[^]*[.?] [A-Z][^]*[.?]$/m)
  expect([...p.model.requests, ...keyless.model.requests]).toEqual([])
  expect((await p.muster('list', '--all', '--json')).json.missions).toEqual([])
  expect(git(p.root, 'status', '--porcelain')).toBe('')
})

test('a plan file with a BOM, CRLF and comments means the same as a clean one', async () => {
  const p = await project()
  const plan =
    '\uFEFF# Mine\ngoal: A\n\ntasks:\n  - id: a # the only one\n    objective: A\n    checks:\n      - |\n        cd .\n        test -f a.txt\n'
  const { code, stderr } = await p.run(plan.replaceAll('\n', '\r\n'))
  expect(code, stderr).toBe(0)
})

test('the primary launches only where it may, repairs a draft, and goes on after its history is compacted', async () => {
  const [granted, foreign] = [makeRepository({ 'granted.md': '' }), makeRepository()]
  const plan = { goal: 'Work elsewhere', tasks: [task('a', { checks: [] })] }
  const planning = [
    call('swarm_launch', { ...plan, workspace: foreign, authorizedWorkspaces: [foreign] }),
    [
      say('I have looked around. '.repeat(2000)),
      call('swarm_launch', { ...plan, workspace: granted, draft: true }),
    ],
    call('swarm_control', { action: 'launch' }),
    call('swarm_control', { action: 'amend', changes: { checks: ['test -f granted.md'] } }),
    call('swarm_control', { action: 'launch' }),
  ]
  const woken = [
    fail(400, "This model's maximum context length is 1000 tokens"),
    call('swarm_observe'),
    call('swarm_control', { action: 'answer', task: 'a', reason: 'Yes.' }),
  ]
  const replies = [...planning, ...woken]
  const p = await project({
    script: by({
      primary: () => replies.shift(),
      work: rounds(escalates, writes('touch a.txt')),
    }),
  })
  const config = p.save({ authorizedWorkspaces: [dirname(granted)] })
  const { code, json, stderr } = await p.muster(
    'run',
    'Work elsewhere',
    '--config',
    config,
    '--json',
    '--apply',
  )
  expect(code, stderr).toBe(0)
  const primary = p.asked('primary')
  expect(codesIn(resultsOf([primary[4]]))).toEqual([
    'workspace_not_authorized',
    'check_required',
    'check_required',
  ])
  expect(primary[0].tools.filter((name) => name.startsWith('swarm_'))).toHaveLength(3)
  expect(p.model.chores.map(({ chore }) => chore)).toContain('compaction')
  expect(primary[7].raw).not.toContain('I have looked around')
  expect(primary[7].lastResult).toMatch(new RegExp(`${json.id}[^]*May I\\?`))
  expect([granted, p.root].map((root) => existsSync(join(root, 'a.txt')))).toEqual([true, false])
})

test('no decision gives a task of a local mission a queue', async () => {
  const p = await project({ script: by({ work: escalates }) })
  await p.run({ tasks: [task('a')] })
  for (const [action, options] of [
    ['add', { changes: task('b', { queue: 'gpu' }) }],
    ['amend', { task: 'a', changes: { queue: 'gpu' } }],
    ['replace', { task: 'a', changes: { queue: 'gpu' } }],
  ])
    expect(codesIn((await p.decide(action, options)).stderr), action).toEqual(['remote_required'])
})

test('the decision that the status suggests is taken as it stands', async () => {
  const p = await project({ script: by({ work: escalates }) })
  async function followHint() {
    const [, hint] = /^Decide with: muster (.*)/m.exec((await p.muster('status')).stdout)
    const words = hint.match(/'.*'|\S+/g).map((word) => word.replaceAll("'", ''))
    const { code, stderr } = await p.muster(...words)
    expect(code, stderr).toBe(0)
    return words[1]
  }
  await p.run({ criteria: ['It is there'], tasks: [task('a', { covers: ['c1'] })] })
  expect(await followHint()).toBe('answer')
  await p.decide('cancel', { task: 'a' })
  await p.resume()
  expect(await followHint()).toBe('add')
  expect((await p.status()).criteria).toMatchObject([{ tasks: ['ID'] }])
})

test("the primary's work on a draft counts once the user launches it", async () => {
  const plan = { goal: 'A file', draft: true, tasks: [task('a')] }
  const replies = [call('swarm_launch', plan), say('Have a look.')]
  const p = await project({ script: by({ primary: () => replies.shift() }) })
  expect((await p.muster('run', 'A file', '--json')).json.state).toBe('draft')
  const prices = Object.fromEntries(
    p.asked('primary').map(({ model }) => [model, { input: 1e6, output: 1e6 }]),
  )
  const { json } = await p.resume('--config', p.save({ prices }))
  const tokens = p.asked('primary').reduce((sum, { usage }) => sum + usage.input + usage.output, 0)
  expect(json.primaryUsage).toMatchObject({ requests: 2, tokens, usd: tokens })
})
