// Throughput with one remote worker and with four, through a real Temporal server, with a scripted model.
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { writeFileSync } from 'node:fs'
import { availableParallelism } from 'node:os'
import { join } from 'node:path'
import type { MissionView } from '../actors/view/mission.ts'
import { hostEnvironment } from '../adapters/dsh/launcher/pinned.ts'
import { root } from '../tools/dev/checkout.ts'
import { selectedHost } from '../tools/hosts.ts'
import { makeSample } from '../tools/sample.ts'
import { bash, call, startModel, type Script } from '../tools/scripted-model.ts'
import { startTemporal } from '../tools/temporal-server.ts'
import { atLeast, exec, inScratch, median, repeat, spread, range, type Row } from './measure.ts'

const cli = join(root, 'dist/muster.js')
const delayMs = 4000
/** Both missions then last about as long, and their start and end weigh the same. */
const tasksPerWorker = 2

const script: Script = ({ role, task, step }) => {
  if (role === 'review') return call('swarm_verify', { verdict: 'accept', reason: 'Read.' }, { delayMs })
  return step === 0
    ? bash(`echo done > ${task}.txt`, { delayMs })
    : call('swarm_submit', { summary: 'Done.' }, { delayMs })
}

function startWorker(queue: string, env: NodeJS.ProcessEnv) {
  const args = [cli, 'worker', '--queue', queue, '--concurrency', '1']
  const child = spawn(process.execPath, args, { env, stdio: ['ignore', 'ignore', 'pipe'] })
  const exited = once(child, 'exit')
  let said = ''
  const ready = new Promise<void>((resolve, reject) => {
    child.stderr.on('data', (text) => (said += text).includes('takes work') && resolve())
    void exited.then(() => reject(new Error(`A worker ended: ${said}`)))
  })
  return { ready, stop: () => (child.kill('SIGTERM'), exited) }
}

/** The seconds from the mission's first job to its last. */
async function measure(directory: string, count: number, env: NodeJS.ProcessEnv): Promise<number> {
  const place = (name: string) => join(directory, `${count}-${name}`)
  const envOf = (name: string) => ({
    ...env,
    DSH_HOME: place(name),
    MUSTER_HOME: join(place(name), 'muster'),
  })
  const queue = `of-${count}`
  const workers = range(count).map((number) => startWorker(queue, envOf(`worker-${number}`)))
  try {
    const tasks = range(count * tasksPerWorker).map((number) => ({
      id: `t${number}`,
      objective: `Write t${number}.txt`,
      checks: [`test -f t${number}.txt`],
    }))
    makeSample(place('project'))
    await exec('git', ['init', '--quiet', '--bare', place('hub')])
    writeFileSync(place('plan.json'), JSON.stringify({ goal: 'Write files', members: 8, tasks }))
    writeFileSync(place('config.json'), JSON.stringify({ remote: { git: place('hub'), queue } }))
    await Promise.all(workers.map(({ ready }) => ready))
    const args = [cli, 'run', '--json', '--plan', place('plan.json'), '--config', place('config.json')]
    // It rejects unless the mission completes.
    const { stdout } = await exec(process.execPath, args, {
      cwd: place('project'),
      env: envOf('coordinator'),
    })
    return (JSON.parse(stdout) as MissionView).minutes * 60
  } finally {
    await Promise.all(workers.map(({ stop }) => stop()))
  }
}

export const workerRows = (): Promise<Row[]> =>
  inScratch(async (directory) => {
    const MUSTER_DSH = await selectedHost()
    const [server, model] = await Promise.all([startTemporal(directory), startModel(script)])
    const env = { ...hostEnvironment(), ...model.env, ...server.env, MUSTER_DSH }
    try {
      const pairs = await repeat(3, async () => ({
        one: await inScratch((own) => measure(own, 1, env)),
        four: await inScratch((own) => measure(own, 4, env)),
      }))
      const ratios = pairs.map(({ one, four }) => (4 * one) / four)
      const seconds = (side: 'one' | 'four') =>
        spread(
          pairs.map((pair) => pair[side]),
          1,
        )
      const detail = [
        `${spread(ratios, 2)} in 3 pairs of runs.`,
        `1 worker: ${tasksPerWorker} tasks in ${seconds('one')} s; 4 workers: ${4 * tasksPerWorker} tasks in ${seconds('four')} s.`,
        `Each runs one assignment at a time; a task is 3 requests of ${delayMs / 1000} s.`,
        `All share ${availableParallelism()} cores with the server and the coordinator.`,
      ].join(' ')
      return [atLeast('Throughput of four remote workers', median(ratios), 3.2, 'times that of one', detail)]
    } finally {
      await Promise.all([server.kill(), model.close()])
    }
  })
