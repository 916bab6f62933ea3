import { existsSync, readdirSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { bash, call, say } from '../../tools/scripted-model.ts'
import { accept, hang, reject, steps, submit, task } from '../support/project.ts'
import { commit, git, writeFiles } from '../support/repository.ts'
import { scratch } from '../support/scratch.ts'
import { cluster, runningActivities } from './cluster.ts'

const tokensOf = (model) =>
  model.requests.reduce((sum, { usage }) => sum + (usage ? usage.input + usage.output : 0), 0)

test('a mission runs on workers that have only what the repository and its setup give them', async () => {
  const outside = join(scratch(), 'escaped')
  const seen = Promise.withResolvers()
  const survey = `echo "$WORKER|$(cat deps/tool)|$(cat .env local.cfg 2>/dev/null)|$TEMPORAL_ADDRESS" > a.txt; touch ${outside}`
  const team = await cluster({
    files: { '.gitignore': '.env\ndeps\n', '.worktreeinclude': '.env\nlocal.cfg\n' },
    config: { specialists: { cuda: { description: 'Has a GPU', queue: 'gpu' } } },
    async script(request) {
      const { role, task: id, round, step } = request
      if (id === 'a' && role === 'review') return round === 1 ? reject('Sign it.') : accept()
      if (id === 'a' && round === 2) return steps(request, bash('echo signed >> a.txt'), submit())
      // It stops short, and is reminded.
      if (id === 'a') return steps(request, bash(survey), say('I am done.'), submit())
      if (role === 'work' && step === 0) return seen.promise.then(() => bash(`echo $WORKER > ${id}.txt`))
    },
  })
  writeFiles(team.root, { '.env': 'KEY=dummy-secret', 'local.cfg': 'dummy-secret' })
  const [plain] = await Promise.all([team.worker('plain'), team.worker('graphic', { on: 'gpu' })])
  const mission = team.begin({
    setup: 'mkdir -p deps && echo installed > deps/tool',
    members: [{ name: 'Ada' }, { name: 'Bo' }, { name: 'Cy', specialist: 'cuda' }],
    tasks: [
      task('a', { author: 'Ada', reviewer: 'Bo' }),
      task('by-specialist', { author: 'Cy', reviewer: 'Bo' }),
      task('by-task', {
        queue: 'gpu',
        needs: ['by-specialist'],
        checks: ['test "$WORKER" = graphic'],
        author: 'Ada',
      }),
    ],
  })
  await expect.poll(() => team.asked('work', 'by-specialist')).toHaveLength(1)
  await expect.poll(async () => (await team.muster('status')).stdout).toMatch(/Cy.* on graphic/)
  expect(git(team.hub, 'log', '--all', '--patch')).not.toContain('dummy-secret')
  expect(team.refs().filter((ref) => !/^refs\/muster\/m-\w+\//.test(ref))).toEqual([])
  seen.resolve()

  const end = await mission.ended
  const result = await team.expectOneResultEach(end)
  expect(result('a.txt')).toBe('plain|installed||\nsigned')
  expect([result('by-specialist.txt'), result('by-task.txt')]).toEqual(['graphic', 'graphic'])
  expect(existsSync(outside)).toBe(false)
  expect(team.asked('work', 'a')[2].lastMessage).toContain('ended without swarm_submit')
  expect(end.json.usage).toMatchObject({ tokens: tokensOf(team.model), requests: team.model.requests.length })
  expect(end.json.notices).toEqual([])
  await expect.poll(() => runningActivities(end.json.id)).toEqual([])

  const repositories = join(plain.home, 'muster/workers/1/repositories')
  const directories = () => readdirSync(join(repositories, readdirSync(repositories)[0], 'work'))
  expect(directories()).toEqual([end.json.id])
  plain.child.kill('SIGTERM')
  expect((await plain.ended).code).toBe(0)
  expect(directories()).toEqual([])
})

test('a revision and a sync run on the workers too', async () => {
  const team = await cluster({
    script: (request) =>
      request.role === 'work' && request.task === 'sync-1'
        ? steps(request, bash('echo $WORKER > a.txt'), submit())
        : undefined,
  })
  await team.worker('far')
  await team.run({ tasks: [task('a')] })
  expect((await team.muster('revise', '--json', 'One more')).json).toMatchObject({ results: 2 })
  commit(team.root, { 'a.txt': 'mine\n' })
  expect((await team.muster('sync', '--json')).json).toMatchObject({ results: 3 })
  await team.muster('apply')
  expect([team.read('a.txt'), team.read('revision-1.txt')]).toEqual(['far\n', '1\n'])
  await expect.poll(team.refs).toEqual([])
})

test('messages, questions, a pause and a stop reach remote members', async () => {
  const bothWork = Promise.withResolvers()
  const message = (kind, to, text) => call('swarm_message', { kind, to, text })
  const team = await cluster({
    async script(request) {
      const { task: id, assignment, round, raw } = request
      if (id === 'b' && round > 1) return hang(request)
      if (id === 'b' && request.lastResult.includes('will read it')) return hang(request)
      if (id === 'b' && raw.includes('Which port?')) return message('note', 'Ada', 'Port 81.')
      if (id === 'b' && request.step === 1) bothWork.resolve()
      if (id === 'b') return bash('echo draft > b.txt', { delayMs: 200 })
      if (assignment.includes('Use blue.'))
        return request.step === 0 ? bash('echo blue > a.txt') : hang(request)
      await bothWork.promise
      return steps(
        request,
        message('ask', 'Bo', 'Which port?'),
        message('escalate', undefined, 'Which colour?'),
      )
    },
  })
  await team.worker('one', { concurrency: 2 })
  const first = team.begin({ members: 3, tasks: [task('a', { author: 'Ada' }), task('b', { author: 'Bo' })] })
  await expect.poll(() => first.output.stderr).toContain('Which colour?')
  expect(team.asked('work', 'a')[1].lastResult).toContain('Port 81.')
  await expect.poll(() => team.asked('work', 'b').at(-1).lastResult).toContain('will read it')

  await team.muster('pause')
  expect((await first.ended).json.state).toBe('paused')
  await expect.poll(() => team.asked('work', 'b').at(-1).signal.aborted).toBe(true)
  expect((await team.muster('diff', '--task', 'b')).stdout).toContain('+draft')

  await team.decide('answer', { task: 'a', reason: 'Use blue.' })
  const second = team.start('resume', '--json')
  await expect.poll(() => team.asked('work', 'a')).toHaveLength(4)
  await team.muster('stop')
  const { json } = await second.ended
  expect(json.state).toBe('stopped')
  expect((await team.muster('diff', '--task', 'a')).stdout).toContain('+blue')
  await expect.poll(team.refs).toEqual([])
  await expect.poll(() => runningActivities(json.id)).toEqual([])
})

test('workers spend no more than the budget', async () => {
  const team = await cluster({ script: () => bash('true', { usage: { output: 1500 } }) })
  await team.worker('one', { concurrency: 2 })
  const budget = { tokens: 30_000 }
  const { json } = await team.run({ budget, tasks: [task('a', { budget }), task('b', { budget })] })

  expect(json.notices.map(({ code }) => code)).toContain('budget_exhausted')
  expect(team.model.requests.length).toBeGreaterThan(3)
  expect(tokensOf(team.model)).toBeLessThanOrEqual(json.usage.tokens)
  expect(json.usage.tokens).toBeLessThanOrEqual(budget.tokens)
})

test('on SIGTERM a worker finishes what it has and takes no more, beside another in its home', async () => {
  const told = Promise.withResolvers()
  const team = await cluster({
    script: ({ role, step }) => (role === 'work' && step === 1 ? told.promise : undefined),
  })
  const leaving = await team.worker('leaving')
  const mission = team.begin({ tasks: [task('a')] })
  await expect.poll(() => team.asked('work')).toHaveLength(2)
  await team.worker('staying', { home: leaving.home })
  leaving.child.kill('SIGTERM')
  await expect.poll(() => leaving.output.stderr).toContain('Taking no more work')
  told.resolve(submit())

  const { code, stderr } = await leaving.ended
  expect(code).toBe(0)
  expect(stderr).not.toContain('review a')
  await team.expectOneResultEach(await mission.ended)
  expect(team.asked('work')).toHaveLength(2)
})

test('a worker gives up a job whose coordinator is gone, and a stop still collects its files', async () => {
  const team = await cluster({
    remote: { lostAfterSeconds: 8 },
    script: (request) => (request.step === 0 ? bash('echo draft > a.txt') : hang(request)),
  })
  const worker = await team.worker('one')
  const mission = team.begin({ tasks: [task('a')] })
  await expect.poll(() => team.asked('work')).toHaveLength(2)
  mission.child.kill('SIGKILL')
  await expect.poll(() => worker.output.stderr).toContain('work a: halted')

  expect((await team.muster('stop')).code).toBe(0)
  expect((await team.muster('diff', '--task', 'a')).stdout).toContain('+draft')
  expect(team.refs()).toEqual([])
})
