import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { pathToFileURL } from 'node:url'
import { giveWayMs } from '../support/give-way.ts'
import { root } from '../tools/dev/checkout.ts'
import { call, say, type Script } from '../tools/scripted-model.ts'
import { atMost, median, spread, type Row } from './measure.ts'
import { withProject } from './project.ts'

const warmUp = 5
const tools = ['subagent', 'legion']
const answer = 'The job is done.'
const job = { description: 'Say done', prompt: 'Say done.', run_in_background: false }
/** Between calls, so that neither tool is timed with what the other has left to tidy up. */
const pauseMs = 2 * giveWayMs

/**
 * One conversation of the stock headless host calls the two tools in turn. A call is timed at the model:
 * from the reply that makes it to the request that carries its result. From 0.2 the host's tool only starts
 * the subagent, so the conversation ends its turn, and the result comes as a notice.
 */
async function timeCalls(pairs: number, delayMs: number): Promise<number[][]> {
  const times = tools.map((): number[] => [])
  let [calls, calledAt] = [0, 0]
  const script: Script = async ({ tools: offered, lastMessage }) => {
    if (!offered.includes('legion')) return say(answer, { delayMs })
    if (lastMessage.startsWith('started subagent')) return say('Waiting.')
    if (calls > 0 && !lastMessage.includes(answer)) throw new Error(`A call failed: ${lastMessage}`)
    if (calls > 2 * warmUp) times[(calls - 1) % 2]?.push(performance.now() - calledAt)
    await sleep(pauseMs)
    calledAt = performance.now()
    return calls < 2 * (warmUp + pairs)
      ? call(tools[calls++ % 2]!, { ...job, description: `Job ${calls}` })
      : say('Finished.')
  }
  await withProject({ script }, ({ directory, dsh }) => {
    const patch = join(directory, 'patch.yml')
    const name = pathToFileURL(join(root, 'dist/plugin.js')).href
    writeFileSync(patch, JSON.stringify([{ insert: [{ id: 'muster', name }] }]))
    return dsh('--profile', 'headless', '--patch', patch, 'Delegate.')
  })
  if (times.some(({ length }) => length < pairs)) throw new Error('The host ended before the last call.')
  return times
}

async function row(name: string, pairs: number, delayMs: number): Promise<Row> {
  const [host = [], muster = []] = await timeCalls(pairs, delayMs)
  const detail =
    `${spread(muster, 1)} ms against ${spread(host, 1)} ms, for ${pairs} calls each, in turn and ${pauseMs} ms apart. ` +
    `The subagent's scripted model answers after ${delayMs} ms.`
  return atMost(name, median(muster) / median(host), 1.1, 'times as long', detail)
}

export const delegationRows = async (): Promise<Row[]> => [
  await row("One delegation against the host's subagent tool, instant model", 50, 0),
  await row('The same with a model that takes 200 ms', 15, 200),
]
