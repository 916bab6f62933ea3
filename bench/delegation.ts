import { execFile } from 'node:child_process'
import { mkdirSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { pathToFileURL } from 'node:url'
import { promisify } from 'node:util'
import { cacheDirectory, hostEnvironment } from '../adapters/dsh/launcher/pinned.ts'
import { spawnArguments } from '../adapters/dsh/launcher/spawn-arguments.ts'
import { remove, scratchDirectory } from '../support/scratch.ts'
import { selectedHost } from '../tools/hosts.ts'
import { call, say, startModel } from '../tools/scripted-model.ts'
import { median } from './measure.ts'

const warmUp = 5
const targetRatio = 1.1
const tools = ['subagent', 'legion']
const answer = 'The job is done.'
const job = { description: 'Say done', prompt: 'Say done.', run_in_background: false }

/**
 * One conversation of the stock headless host calls the two tools in turn. A call is timed at the model:
 * from the reply that makes it to the request that carries its result. From 0.2 the host's tool only starts
 * the subagent, so the conversation ends its turn, and the result comes as a notice.
 */
async function timeCalls(pairs: number, delayMs: number): Promise<number[][]> {
  const times = tools.map((): number[] => [])
  let [calls, calledAt] = [0, 0]
  const model = await startModel(({ tools: offered, lastMessage }) => {
    if (!offered.includes('legion')) return say(answer, { delayMs })
    if (lastMessage.startsWith('started subagent')) return say('Waiting.')
    if (calls > 0 && !lastMessage.includes(answer)) throw new Error(`A call failed: ${lastMessage}`)
    if (calls > 2 * warmUp) times[(calls - 1) % 2]?.push(performance.now() - calledAt)
    calledAt = performance.now()
    return calls < 2 * (warmUp + pairs)
      ? call(tools[calls++ % 2]!, { ...job, description: `Job ${calls}` })
      : say('Finished.')
  })
  const root = await scratchDirectory(cacheDirectory(), 'bench')
  try {
    const [patch, cwd] = [join(root, 'patch.yml'), join(root, 'project')]
    const name = pathToFileURL(join(import.meta.dirname, '../dist/plugin.js')).href
    mkdirSync(cwd)
    writeFileSync(patch, JSON.stringify([{ insert: [{ id: 'muster', name }] }]))
    const homes = { DSH_HOME: join(root, 'dsh'), MUSTER_HOME: join(root, 'muster') }
    const args = ['--profile', 'headless', '--patch', patch, 'Delegate.']
    await promisify(execFile)(...spawnArguments(await selectedHost(), args), {
      cwd,
      env: { ...hostEnvironment(), ...model.env, ...homes },
    })
    if (times.some(({ length }) => length < pairs)) throw new Error('The host ended before the last call.')
    return times
  } finally {
    await remove(root)
    await model.close()
  }
}

async function row(name: string, pairs: number, delayMs: number) {
  const [host = NaN, muster = NaN] = (await timeCalls(pairs, delayMs)).map(median)
  const value = Number((muster / host).toFixed(2))
  const detail =
    `${muster.toFixed(1)} ms against ${host.toFixed(1)} ms: medians of ${pairs} calls each, in turn. ` +
    `The subagent's scripted model answers after ${delayMs} ms.`
  return { name, value, target: targetRatio, met: value <= targetRatio, unit: 'times as long', detail }
}

export async function delegationRows(): Promise<Awaited<ReturnType<typeof row>>[]> {
  return [
    await row("One delegation against the host's subagent tool, instant model", 50, 0),
    await row('The same with a model that takes 200 ms', 15, 200),
  ]
}
