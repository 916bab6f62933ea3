// A real Temporal server, a bare Git remote, and workers that are processes with homes of their own.
import { readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { Client, Connection } from '@temporalio/client'
import { afterAll, expect, onTestFailed, onTestFinished } from 'vitest'
import { startTemporal } from '../../tools/temporal-server.ts'
import { hostEnv } from '../support/host.ts'
import { cli, launch, project } from '../support/project.ts'
import { git } from '../support/repository.ts'
import { scratch } from '../support/scratch.ts'

export const server = await startTemporal(scratch())
const connection = Connection.lazy({ address: server.address })
const client = new Client({ connection })
afterAll(async () => {
  await connection.close()
  await server.kill()
})

/** The ids of a mission's activities that the server still takes for running. */
export const runningActivities = (mission) =>
  Array.fromAsync(
    client.activity.list(`ActivityId STARTS_WITH "muster/${mission}/" AND ExecutionStatus = "Running"`),
    ({ activityId }) => activityId,
  )

let queues = 0

/** A project whose missions run on a queue of their own. The coordinator has no key for the model. */
export async function cluster({ remote = {}, config = {}, env = {}, ...options } = {}) {
  const hub = scratch()
  git(hub, 'init', '-q', '--bare')
  const queue = `queue-${++queues}`
  const coordinator = await project({
    ...options,
    config: { ...config, remote: { git: hub, queue, ...remote } },
    env: { ...server.env, DEEPSEEK_API_KEY: undefined, ...env },
  })
  const refs = () => git(hub, 'for-each-ref', '--format=%(refname)').split('\n').filter(Boolean)

  async function worker(
    name,
    { concurrency = 1, on = queue, home = join(scratch(), 'dsh'), program = cli } = {},
  ) {
    const own = { ...hostEnv(coordinator.model, home), ...server.env, WORKER: name }
    const args = ['worker', '--name', name, '--queue', on, '--concurrency', String(concurrency)]
    const started = launch([program, ...args], { cwd: scratch(), env: own })
    onTestFailed(() => console.error(`Worker ${name}:\n${started.output.stderr}`))
    onTestFinished(() => started.child.kill('SIGKILL') && started.ended)
    await expect.poll(() => started.output.stderr).toContain('takes work')
    // The work is done by the command's DSH host, which names itself in the folder that it claims.
    const folders = join(home, 'muster', 'workers')
    const host = Number(readFileSync(join(folders, readdirSync(folders).at(-1), 'pid'), 'utf8'))
    const signal = (which) => process.kill(host, which)
    // A frozen host cannot notice that its command has ended.
    onTestFinished(() => started.child.exitCode === null && signal('SIGKILL'))
    return { ...started, home, signal }
  }

  return {
    ...coordinator,
    hub,
    queue,
    refs,
    worker,
    /** A file as a worker has saved it to the remote. */
    savedFile(path) {
      const saved = refs().filter((ref) => ref.includes('/progress-'))
      const holder = saved.find((ref) => git(hub, 'ls-tree', ref, path))
      return holder && git(hub, 'show', `${holder}:${path}`)
    },
    /** The mission completed with one merge for each task, and left nothing behind. `project` audits it. */
    async expectOneResultEach({ code, json, stderr }) {
      expect({ code, state: json?.state }, stderr).toEqual({ code: 0, state: 'completed' })
      const { code: applied } = await coordinator.muster('apply', '--branch', 'result')
      expect(applied).toBe(0)
      const merges = git(coordinator.root, 'log', '--format=%s', 'main..result').split('\n')
      expect(merges.sort()).toEqual(json.tasks.map(({ title }) => title).sort())
      expect(json.tasks.filter(({ state }) => state !== 'accepted')).toEqual([])
      await expect.poll(refs).toEqual([])
      return (path) => git(coordinator.root, 'show', `result:${path}`)
    },
  }
}
