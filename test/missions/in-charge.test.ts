// The commands with which a person reads the plan, watches, steers, revises and takes a result, in the real host.
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { existsSync, readFileSync, renameSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { quote } from 'shell-quote'
import { expect, onTestFinished, test } from 'vitest'
import { bash, call, say } from '../../tools/scripted-model.ts'
import { cli, project, steps, submit, task } from '../support/project.ts'
import { commit, git } from '../support/repository.ts'
import { scratch } from '../support/scratch.ts'

const plan = {
  goal: 'Write a',
  checks: ['test -f README.md'],
  tasks: [task('a'), task('b', { needs: ['a'] })],
}

/** Runs the CLI in a pseudo-terminal. `answer` waits for a text to show, and then types a line. */
function terminal({ root, env }, args, more = {}) {
  const line = quote([process.execPath, cli, ...args])
  const flags =
    process.platform === 'darwin' ? ['-q', '/dev/null', 'sh', '-c', line] : ['-qec', line, '/dev/null']
  const child = spawn('script', flags, { cwd: root, env: { ...env, SHELL: '/bin/sh', ...more } })
  onTestFinished(() => child.kill('SIGKILL'))
  let screen = ''
  child.stdout.setEncoding('utf8').on('data', (text) => (screen += text))
  return {
    async answer(pattern, text) {
      await expect.poll(() => screen).toMatch(pattern)
      screen = ''
      child.stdin.write(`${text}\r`)
    },
    ended: once(child, 'close').then(([code]) => ({ code, screen })),
  }
}

test('--draft prints the plan and starts nothing, whatever the planner does', async () => {
  const p = await project({
    script: ({ role }) => (role === 'primary' ? call('swarm_launch', plan) : undefined),
  })
  const { code, stdout } = await p.muster('run', '--draft', 'Write a')
  expect([code, p.asked('work').length, p.asked('primary').length]).toEqual([0, 0, 1])
  expect(stdout).toMatch(
    /is a draft.*b, after a: Write b.txt.*`test -f README.md`.*Ada, Bo, Cy on \S+deepseek.*tokens.*muster resume/s,
  )
  expect((await p.resume()).json).toMatchObject({ state: 'completed', primaryUsage: { requests: 1 } })
})

test('in a terminal the user answers the planner, comments on the plan, edits it and answers again', async () => {
  const p = await project({
    script({ role, task: id, lastMessage, raw }) {
      if (role === 'work' && id === 'c' && !raw.includes('blue'))
        return call('swarm_message', { kind: 'escalate', text: 'Which colour?' })
      if (role !== 'primary') return undefined
      if (lastMessage.includes('The user answers'))
        return call('swarm_control', { action: 'answer', task: 'c', reason: 'blue' })
      if (lastMessage.includes('needs a decision')) return say('What colour should it be?')
      if (lastMessage.includes('Leave b out')) return call('swarm_launch', { ...plan, tasks: [task('a')] })
      return lastMessage.includes('Short ones') ? call('swarm_launch', plan) : say('Short or long files?')
    },
  })
  const t = terminal(p, ['run', 'Write a'], {
    VISUAL: "sed -i.old -e 's/id: a/id: c/' -e 's/a\\.txt/c.txt/'",
  })
  await t.answer(/Short or long files\?.*Your answer/s, 'Short ones')
  await t.answer(/b, after a.*comment for the planner/s, 'Leave b out')
  await t.answer(/- a: Write a.txt.*comment for the planner/s, 'edit')
  expect(p.asked('work')).toEqual([])
  await t.answer(/- c: Write c.txt.*comment for the planner/s, 'go')
  await t.answer(/What colour should it be\?.*Your answer/s, 'Make it blue')
  expect((await t.ended).code).toBe(0)
  expect((await p.muster('list', '--json')).json.missions).toMatchObject([{ state: 'completed', tasks: 1 }])
})

test('watch shows tool calls, check output and the diff so far; steer reaches the author; the run is never silent', async () => {
  const gate = join(scratch(), 'gate')
  const [edited, steered] = [Promise.withResolvers(), Promise.withResolvers()]
  const p = await project({
    async script(request) {
      if (request.role !== 'work') return undefined
      if (request.step === 1) await (edited.resolve(), steered.promise)
      return steps(request, bash('echo first > a.txt'), bash('true'), submit())
    },
  })
  const check = `echo "step $((1 + 1))"; until [ -f ${gate} ]; do sleep 0.1; done; test -f a.txt`
  const run = p.begin({ tasks: [task('a', { checks: [check] })] })
  await edited.promise
  expect((await p.muster('diff', '--task', 'a')).stdout).toContain('+first')
  const watch = p.start('watch', '--task', 'a')
  await expect.poll(() => watch.output.stdout).toMatch(/a: Ada: bash .*echo first.*\+first/s)
  expect((await p.muster('steer', 'Keep numeric strings')).stdout).toContain('criterion c1')
  steered.resolve()
  await expect.poll(() => watch.output.stdout).toContain('| step 2')
  await expect.poll(() => run.output.stderr).toMatch(/runs, \d+ s so far: step 2/)
  writeFileSync(gate, '')
  expect((await run.ended).json.criteria).toMatchObject([{ text: 'Keep numeric strings', met: true }])
  expect([p.asked('work').at(-1).raw, p.asked('review')[0].raw]).toEqual(
    Array(2).fill(expect.stringContaining('Keep numeric strings')),
  )
  expect(await watch.ended).toMatchObject({ code: 0, stdout: expect.stringContaining('is completed') })
})

test('notify runs once for a decision and once for the end, with the view; its failure is a warning', async () => {
  const log = join(scratch(), 'log')
  const p = await project({
    config: { notify: `cat >> ${log}; exit 7` },
    script: ({ role }) =>
      role === 'work' ? call('swarm_message', { kind: 'escalate', text: 'How?' }) : undefined,
  })
  await p.run({ tasks: [task('a')] })
  await p.resume()
  await p.muster('stop')
  const views = readFileSync(log, 'utf8')
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line))
  expect(views).toMatchObject([{ state: 'blocked', notices: [{ code: 'question' }] }, { state: 'stopped' }])
  expect((await p.status()).notices).toMatchObject([
    { code: 'notify_failed', message: expect.stringContaining('with 7') },
  ])
})

test('revise, try, a check before apply, sync, and a branch that fast-forwards', async () => {
  const work = { 'revision-1': 'echo revised > a.txt', 'sync-1': 'echo both > b.txt' }
  const p = await project({
    script: (request) =>
      request.role === 'work' && request.task in work
        ? steps(request, bash(work[request.task]), submit('Changes the text'))
        : undefined,
  })
  await p.run({ ...plan, checks: ['test ! -f broken'] })
  expect(await p.muster('revise', '--json', 'Say revised')).toMatchObject({
    code: 0,
    json: { state: 'completed', results: 2 },
  })
  const files = async (...flags) =>
    (await p.muster('diff', '--stat', '--json', ...flags)).json.changes.map(({ path }) => path)
  expect([await files(), await files('--last'), p.asked('primary'), p.read('a.txt')]).toEqual([
    ['a.txt', 'b.txt'],
    ['a.txt'],
    [],
    undefined,
  ])

  const tried = await p.muster('try', '--', 'sh', '-c', 'cat a.txt; echo mine > b.txt; exit 4')
  expect(tried).toMatchObject({ code: 4, stdout: 'revised\n' })
  expect(readFileSync(/\S+\.patch/.exec(tried.stderr)[0], 'utf8')).toContain('+mine')
  expect((await p.muster('try', '--result', '1', '--', 'cat a.txt')).stdout).toBe('1\n')

  commit(p.root, { broken: '' })
  expect(await p.muster('apply', '--json')).toMatchObject({
    code: 1,
    json: { error: { code: 'apply_check_failed' } },
  })
  commit(p.root, { broken: null, other: '' })
  expect(await p.muster('apply', '--task', 'a')).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('checked first'),
  })
  await p.muster('undo')
  commit(p.root, { 'b.txt': 'mine\n' })
  expect(await p.muster('sync', '--json')).toMatchObject({ code: 0, json: { results: 3 } })
  expect(git(p.root, 'status', '--short')).toBe('')
  await p.muster('apply', '--branch', 'result')
  git(p.root, 'merge', '--ff-only', 'result')
  expect([p.read('a.txt'), p.read('b.txt')]).toEqual(['revised\n', 'both\n'])
  expect((await p.muster('report', '--short')).stdout).toMatch(
    /^Write a\n\n## Changes.*Changes the text.*`test ! -f broken`: green/s,
  )
})

test('a mission is found from a linked worktree, and after its folder has moved', async () => {
  const p = await project()
  const { id } = (await p.run({ tasks: [task('a')] })).json
  const [linked, moved] = [`${p.root}-linked`, `${p.root}-moved`]
  git(p.root, 'worktree', 'add', '-q', linked)
  expect((await p.muster('list', '--repo', linked)).stdout).toContain(id)
  expect((await p.muster('diff', '--repo', linked)).stdout).toContain('a.txt')
  renameSync(p.root, moved)
  onTestFinished(() => existsSync(moved) && renameSync(moved, p.root))
  const there = (...args) => spawn(process.execPath, [cli, ...args, '--repo', moved], { env: p.env })
  expect(await once(there('apply'), 'close')).toEqual([0, null])
  expect(git(moved, 'status', '--short')).toBe('?? a.txt')
})
