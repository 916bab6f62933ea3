// A user's project, the built CLI and a scripted model: all that an end-to-end test needs.
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { existsSync, readFileSync, writeFileSync } from 'node:fs'
import { join, resolve } from 'node:path'
import { expect, onTestFinished } from 'vitest'
import { spawnArguments } from '../../adapters/dsh/launcher/spawn-arguments.ts'
import { bash, call, say, startModel } from '../../tools/scripted-model.ts'
import { hostEnv } from './host.ts'
import { makeRepository } from './repository.ts'
import { scratch } from './scratch.ts'

export const cli = resolve(import.meta.dirname, '../../dist/muster.js')

export const submit = (summary = 'Done.', more = {}) => call('swarm_submit', { summary, ...more })
export const accept = (more = {}) =>
  call('swarm_verify', { verdict: 'accept', reason: 'It is right.', ...more })
export const reject = (reason) => call('swarm_verify', { verdict: 'reject', reason })

/** The reply for the request's step. Past the end of the list, the model only talks. */
export const steps = (request, ...replies) => replies[request.step] ?? say('I have nothing to add.')

/** An author writes `TASK.txt` and submits; a reviewer accepts; a primary only talks. */
export function diligent(request) {
  if (request.role === 'work')
    return steps(request, bash(`echo ${request.round} > ${request.task}.txt`), submit())
  return request.role === 'review' ? steps(request, accept()) : say('Noted.')
}

/** A task that `diligent` gets done. */
export const task = (id, more = {}) => ({
  id,
  objective: `Write ${id}.txt`,
  checks: [`test -f ${id}.txt`],
  ...more,
})

/** A reply that comes only when the host has hung up. */
export const hang = ({ signal }) => once(signal, 'abort').then(() => say('Too late.'))

/** Starts a program. `ended` gives its exit code and output, and `json` if that is what it printed. */
export function launch([program, ...args], options) {
  const child = spawn(...spawnArguments(program, args), { ...options, stdio: ['ignore', 'pipe', 'pipe'] })
  const output = { stdout: '', stderr: '' }
  for (const name of ['stdout', 'stderr'])
    child[name].setEncoding('utf8').on('data', (text) => (output[name] += text))
  const ended = once(child, 'close').then(([code]) => ({
    code,
    ...output,
    json: output.stdout.startsWith('{') ? JSON.parse(output.stdout) : undefined,
  }))
  return { child, output, ended }
}

/**
 * `script` may return nothing, which leaves the request to `diligent`. When the test ends, what it started
 * is ended, and every mission that it made must audit clean.
 */
export async function project({
  files = { 'README.md': '# Sample\n' },
  script = () => undefined,
  config,
  root = makeRepository(files),
  env: extra = {},
} = {}) {
  const model = await startModel(async (request) => (await script(request)) ?? diligent(request))
  const outside = scratch()
  const env = { ...hostEnv(model), ...extra }
  const running = []
  let saved = 0
  const save = (value) => {
    const path = join(outside, `document-${++saved}.yaml`)
    writeFileSync(path, typeof value === 'string' ? value : JSON.stringify(value))
    return path
  }
  const node = (...args) => running[running.push(launch(args, { cwd: root, env })) - 1]
  const start = (...args) => node(cli, ...args)
  const muster = (...args) => start(...args).ended
  const configured = config ? ['--config', save(config)] : []
  const begin = (plan, ...args) =>
    start(
      'run',
      '--json',
      '--plan',
      save(typeof plan === 'string' ? plan : { goal: 'Reach the goal', ...plan }),
      ...configured,
      ...args,
    )
  const status = async (...args) => (await muster('status', '--json', ...args)).json

  onTestFinished(async () => {
    for (const { child } of running) child.kill('SIGKILL')
    await Promise.all(running.map(({ ended }) => ended))
    await model.close()
    for (const { id } of (await muster('list', '--all', '--json')).json?.missions ?? []) {
      const { code, stdout, stderr } = await muster('audit', id)
      expect(code, stdout + stderr).toBe(0)
    }
  })

  return {
    root,
    env,
    model,
    home: join(env.DSH_HOME, 'muster'),
    save,
    node,
    start,
    muster,
    begin,
    status,
    run: (plan, ...args) => begin(plan, ...args).ended,
    resume: (...args) => muster('resume', '--json', ...args),
    decide: (action, { changes, ...options } = {}) =>
      muster(
        'decide',
        action,
        '--json',
        ...Object.entries({ ...options, ...(changes && { changes: JSON.stringify(changes) }) }).flatMap(
          ([key, value]) => [`--${key}`, value],
        ),
      ),
    read: (path) => (existsSync(join(root, path)) ? readFileSync(join(root, path), 'utf8') : undefined),
    /** The requests of one role, and of one task if named. */
    asked: (role, id) =>
      model.requests.filter((request) => request.role === role && (!id || request.task === id)),
  }
}
