// The sample mission, from its goal to the applied result, against a scripted model in its rough mode.
import { execFile } from 'node:child_process'
import { join } from 'node:path'
import { promisify } from 'node:util'
import type { MissionView } from '../actors/view/mission.ts'
import { root } from './dev/checkout.ts'
import { rough, type MishapName } from './model/rough.ts'
import { makeSample, samplePlan, sampleScript } from './sample.ts'
import { call, startModel, type Script } from './scripted-model.ts'

const budget = { tokens: 1_000_000, steps: 60 }

const script: Script = (request) =>
  request.role === 'primary' && !request.messages.some(({ content }) => content.includes('is running'))
    ? call('swarm_launch', { ...samplePlan, budget })
    : sampleScript()(request)

/** `faults` is empty if it completed by itself, within its budget, with a result that works and a sound journal. */
export async function roughMission(seed: number, directory: string, hostEnv: NodeJS.ProcessEnv) {
  const met: Partial<Record<MishapName, number>> = {}
  const model = await startModel(rough(script, seed, met))
  const cwd = join(directory, 'shelf')
  makeSample(cwd)
  const env = {
    ...hostEnv,
    ...model.env,
    DSH_HOME: join(directory, 'dsh'),
    MUSTER_HOME: join(directory, 'muster'),
  }
  const node = (...args: string[]) =>
    promisify(execFile)(process.execPath, args, { cwd, env }).then(
      (output) => ({ ...output, ok: true }),
      ({ stdout, stderr }: { stdout: string; stderr: string }) => ({ stdout, stderr, ok: false }),
    )
  const muster = (...args: string[]) => node(join(root, 'dist/muster.js'), ...args)
  const { stdout, stderr } = await muster('run', samplePlan.goal, '--apply', '--json')
  await model.close()

  const { state, usage } = JSON.parse(stdout || '{}') as Partial<MissionView>
  const billed = model.requests
    .flatMap((request) => (request.role !== 'primary' && request.usage) || [])
    .reduce((sum, { input, output }) => sum + input + output, 0)
  const { tokens = 0, requests = 0 } = usage ?? {}
  const faults = {
    'it did not complete': state !== 'completed',
    'it needed a decision': stderr.includes('needs a decision'),
    'it overshot its budget': tokens > budget.tokens || requests > budget.steps,
    'it counted less than the provider billed': tokens < billed,
    'its result does not work': !(await node('--test', 'test/render.test.js', 'test/dedupe.test.js')).ok,
    'its journal fails the audit': !(await muster('audit')).ok,
  }
  return {
    faults: Object.entries(faults).flatMap(([fault, holds]) => (holds ? fault : [])),
    met,
    requests: model.requests.length,
    shareOfBudget: tokens / budget.tokens,
    log: stderr,
  }
}
