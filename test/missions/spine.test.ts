import { readdirSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { bash, call, say } from '../../tools/scripted-model.ts'
import { accept, hang, project, reject, steps, submit, task } from '../support/project.ts'
import { git, writeFiles } from '../support/repository.ts'

const statesOf = ({ tasks }) =>
  Object.fromEntries(tasks.map(({ id, state, reworks }) => [id, [state, reworks]]))

test('a plan runs in parallel, in order, through a red check and a rejection, and is applied', async () => {
  const bothStarted = Promise.withResolvers()
  const started = new Set()
  const p = await project({
    files: { 'kept.txt': 'committed\n', '.gitignore': 'secret\n' },
    async script(request) {
      const { role, task: id, round, step } = request
      if (role === 'work' && id !== 'c' && started.add(id).size === 2) bothStarted.resolve()
      await bothStarted.promise
      if (role === 'work' && id === 'a' && round === 1)
        return steps(request, bash('echo 1 > wrong.txt'), submit())
      if (role === 'work' && id === 'c' && step === 0)
        return bash('cat a.txt b.txt kept.txt new.txt > c.txt; ls secret')
      if (role === 'review' && id === 'b' && round === 1) return reject('Say 2, not 1.')
    },
  })
  writeFiles(p.root, { 'kept.txt': 'staged\n', secret: 'x' })
  git(p.root, 'add', 'kept.txt')
  writeFiles(p.root, { 'kept.txt': 'edited\n', 'new.txt': 'untracked\n' })
  const gitState = () =>
    ['status --porcelain', 'ls-files -s', 'for-each-ref', 'worktree list'].map((line) =>
      git(p.root, ...line.split(' ')),
    )
  const before = gitState()

  const { code, json, stderr } = await p.run({
    tasks: [task('a'), task('b'), task('c', { needs: ['a', 'b'] })],
  })
  expect(code, stderr).toBe(0)
  expect(json).toMatchObject({
    state: 'completed',
    notices: [],
    usage: { requests: p.model.requests.length },
  })
  expect(json.usage.tokens).toBe(
    p.model.requests.reduce((sum, { usage }) => sum + usage.input + usage.output, 0),
  )
  expect(statesOf(json)).toEqual({ a: ['accepted', 1], b: ['accepted', 1], c: ['accepted', 0] })
  for (const { author, reviewer } of json.tasks) expect(author).not.toBe(reviewer)
  expect(stderr).toMatch(/a: checks red[^]*mission: completed/)
  expect(gitState()).toEqual(before)

  // Rework goes on in the author's conversation, with the reason. Red work is never reviewed.
  for (const id of ['a', 'b']) expect(new Set(p.asked('work', id).map(({ session }) => session)).size).toBe(1)
  expect(p.asked('work', 'a').at(-1).assignment).toContain('The check `test -f a.txt` failed')
  expect(p.asked('work', 'b').at(-1).assignment).toMatch(/Say 2, not 1\.[^]*describe the whole task/)
  expect(p.asked('review', 'a')).toHaveLength(1)
  expect(p.asked('review', 'c')[0].assignment).toContain('+untracked')
  expect(p.asked('work', 'c')[1].lastResult).toContain('No such file')
  expect(
    new Set(p.model.requests.map(({ toolSpecs, system }) => JSON.stringify([toolSpecs, system]))).size,
  ).toBe(1)

  expect((await p.muster('diff')).stdout).toMatch(/^\+\+\+ b\/c\.txt$/m)
  writeFiles(p.root, { 'kept.txt': 'edited again\n' })
  expect((await p.muster('apply')).code).toBe(0)
  expect([p.read('c.txt'), p.read('kept.txt')]).toEqual(['2\n2\nedited\nuntracked\n', 'edited again\n'])
  expect(gitState().slice(1)).toEqual(before.slice(1))
  expect((await p.muster('undo')).code).toBe(0)
  expect([p.read('c.txt'), p.read('kept.txt')]).toEqual([undefined, 'edited again\n'])
  expect((await p.muster('list', '--json')).json.missions).toMatchObject([
    { id: json.id, state: 'completed' },
  ])
})

test('a goal costs the primary no request after its launch, and each attempt one coordination call', async () => {
  const plan = { goal: 'Two files', criteria: null, tasks: [task('a', { needs: null }), task('b')] }
  const p = await project({
    script: ({ role, lastMessage }) =>
      role === 'primary' && lastMessage.includes('Make two files') ? call('swarm_launch', plan) : undefined,
  })
  const { code, json, stderr } = await p.muster('run', 'Make two files', '--apply', '--json')
  expect(code, stderr).toBe(0)
  expect(p.model.requests.map(({ role }) => role === 'primary')).toEqual([true, ...Array(6).fill(false)])
  expect(stderr).toContain('What the authors wrote when they submitted:')
  expect(json).toMatchObject({
    usage: { requests: 6 },
    primaryUsage: { requests: 1 },
    delivery: { how: 'applied' },
  })
  expect([p.read('a.txt'), p.read('b.txt')]).toEqual(['1\n', '1\n'])
})

test('a task that keeps failing blocks with one notice, and its result cannot be applied', async () => {
  const p = await project({ script: ({ role }) => (role === 'review' ? reject('Still wrong.') : undefined) })
  const { code, json } = await p.run({ tasks: [task('a'), task('b', { needs: ['a'] })] })
  expect(code).toBe(1)
  expect(json.state).toBe('blocked')
  expect(statesOf(json)).toEqual({ a: ['blocked', 2], b: ['waiting', 0] })
  expect(json.notices).toMatchObject([
    { code: 'rework_exhausted', message: expect.stringContaining('Still wrong.') },
  ])
  expect(await p.muster('apply')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('[not_completed]'),
  })
  expect((await p.muster('diff', '--task', 'a')).stdout).toContain('+3')
})

test('apply names the files in conflict and writes nothing', async () => {
  const p = await project()
  await p.run({ tasks: [task('a'), task('b')] })
  writeFiles(p.root, { 'a.txt': 'mine\n' })
  const { code, stderr } = await p.muster('apply')
  expect([code, p.read('a.txt'), p.read('b.txt')]).toEqual([1, 'mine\n', undefined])
  expect(stderr).toMatch(/\[apply_conflict\].*a\.txt/)
})

test("a member can write neither in the project nor in another member's directory", async () => {
  const p = await project({
    script: (request) =>
      request.role === 'work'
        ? steps(
            request,
            call('write', { file_path: join(p.root, 'a.txt'), content: 'x' }),
            bash(`touch ${p.root}/b.txt; mkdir ../intruder; echo 1 > a.txt`),
            submit(),
          )
        : undefined,
  })
  expect((await p.run({ tasks: [task('a')] })).code).toBe(0)
  const [first, second, third] = p.asked('work')
  const own = /Your directory: (.*)/.exec(first.assignment)[1]
  expect(second.lastResult).toContain(own)
  expect(third.lastResult.match(/Permission denied|Read-only/g)).toHaveLength(2)
  expect(readdirSync(p.root).sort()).toEqual(['.git', 'README.md'])
})

test.each([
  ['Ctrl-C', (run) => run.child.kill('SIGINT'), 'paused'],
  ['pause from a second terminal', (_, p) => p.muster('pause'), 'paused'],
  ['kill -9', (run) => run.child.kill('SIGKILL'), 'running'],
])('after %s, resume goes on with the unsubmitted edits', async (_, interrupt, state) => {
  const p = await project({
    script(request) {
      if (request.role !== 'work') return accept()
      if (request.round === 1) return request.step === 0 ? bash('echo half > a.txt') : hang(request)
      return steps(request, bash('echo whole >> a.txt'), submit())
    },
  })
  const run = p.begin({ tasks: [task('a')] })
  await expect.poll(() => p.model.requests.length).toBe(2)
  expect(await p.status()).toMatchObject({ state: 'running', driven: true, tasks: [{ state: 'working' }] })
  await interrupt(run, p)
  expect((await run.ended).code).not.toBe(0)
  expect(await p.status()).toMatchObject({ state, driven: false })

  const { code, json, stderr } = await p.resume('--apply')
  expect(code, stderr).toBe(0)
  expect(p.read('a.txt')).toBe('half\nwhole\n')
  expect(json.usage).toMatchObject({ requests: 5, unknown: 1 })
})

test('stop ends a mission for good and keeps its work', async () => {
  const p = await project({
    script: (request) => steps(request, bash("echo half > a.txt; trap '' TERM INT; sleep 600"), say('Late.')),
  })
  const run = p.begin({ tasks: [task('a')] })
  await expect.poll(() => p.model.requests.length).toBe(1)
  const directory = /Your directory: (.*)/.exec(p.model.requests[0].assignment)[1]
  await expect.poll(() => readdirSync(directory)).toContain('a.txt')
  expect((await p.muster('stop')).code).toBe(0)
  expect(await run.ended).toMatchObject({ code: 1, json: { state: 'stopped' } })
  expect((await p.muster('diff', '--task', 'a')).stdout).toContain('+half')
  expect(await p.resume()).toMatchObject({ code: 1, json: { state: 'stopped' } })
  expect(p.model.requests).toHaveLength(1)
})
