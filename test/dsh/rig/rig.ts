import { spawn } from 'node:child_process'
import { randomInt, randomUUID } from 'node:crypto'
import { once } from 'node:events'
import { writeFileSync } from 'node:fs'
import { createServer } from 'node:net'
import { join } from 'node:path'
import { createInterface } from 'node:readline'
import { text } from 'node:stream/consumers'
import { pathToFileURL } from 'node:url'
import { afterAll } from 'vitest'
import { say, startModel } from '../../../tools/scripted-model.ts'
import { dsh } from '../../support/host.ts'
import { launch } from '../../support/project.ts'
import { scratch } from '../../support/scratch.ts'

const plugin = join(import.meta.dirname, 'plugin.ts')

const running = new Set()
afterAll(() => Promise.all([...running].map((stop) => stop())))

/** A model that gives each conversation the replies that were queued for it, and then says "Done.". */
export async function queuedModel() {
  const queues = new Map()
  const model = await startModel((request) => {
    const reply = queues.get(request.session)?.shift() ?? say('Done.')
    return typeof reply === 'function' ? reply(request) : reply
  })
  afterAll(() => model.close())
  return {
    ...model,
    queue: (session, ...replies) => queues.set(session, replies),
    of: (session) => model.requests.filter((request) => request.session === session),
    /** A new member, for `rig.turn`. */
    member(replies, options = {}) {
      const id = randomUUID()
      queues.set(id, replies)
      return { id, directory: scratch(), message: 'Assignment: work t1', ...options }
    },
  }
}

/** Arguments for `dsh` that add the rig's plugin, and any other rows, to a stock profile. */
export function stockProfile(name, rows = []) {
  const patch = join(scratch(), 'patch.yml')
  writeFileSync(
    patch,
    JSON.stringify([...rows, { insert: [{ id: 'muster', name: pathToFileURL(plugin).href }] }]),
  )
  return [dsh, '--profile', name, '--patch', patch]
}

export function start(args, env) {
  const { child, output, ended } = launch(args, { env, cwd: scratch(), detached: true })
  const kill = () => (child.kill('SIGKILL'), ended)
  running.add(kill)
  return { child, output, ended, kill }
}

/** Starts a host, by default through `runInHost`. `run(fn, input)` calls `fn(rig, input)` inside it. */
export async function startRig(env, { request = {}, args } = {}) {
  const server = createServer()
  await once(server.listen(0, '127.0.0.1'), 'listening')
  const cli = [join(import.meta.dirname, 'cli.ts'), plugin, JSON.stringify(request)]
  const host = start(args ?? cli, { ...env, RIG_PORT: String(server.address().port) })
  const died = host.ended.then(({ stderr }) => Promise.reject(new Error(`The host has ended. ${stderr}`)))
  const [socket] = await Promise.race([once(server, 'connection'), died]).finally(() => server.close())
  const waiting = []
  createInterface(socket)
    .on('error', () => {})
    .on('line', (line) => waiting[JSON.parse(line).id](JSON.parse(line)))

  async function run(fn, input) {
    const answer = new Promise((resolve) => waiting.push(resolve))
    socket.write(`${JSON.stringify({ id: waiting.length - 1, source: `(${fn})`, input })}\n`)
    const { value, error } = await Promise.race([answer, died])
    if (error !== undefined) throw new Error(error)
    return value
  }
  return {
    ...host,
    run,
    turn: (member) => run((rig, member) => rig.turn(member), member),
    abort: ({ id }) => run((rig, id) => rig.aborts[id].abort(), id),
  }
}

/** Whether a process has this text in its command line. A sandbox may hide its id. One that is killed has none. */
export async function isRunning(mark) {
  return (await text(spawn('ps', ['-ww', '-eo', 'args=']).stdout)).includes(mark)
}

/** A command that sleeps, and that no other process has. */
export const longSleep = () => `sleep 600.${randomInt(1e9, 2e9)}`

/** The tools that a member of the rig is offered unless its policy says otherwise. */
export const defaultTools = [
  'bash',
  'edit',
  'glob',
  'grep',
  'read',
  'read_image',
  'skill',
  'swarm_submit',
  'write',
]
