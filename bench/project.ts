// A scratch project with the built CLI, the real host and a scripted model.
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import type { MissionView } from '../actors/view/mission.ts'
import { hostEnvironment } from '../adapters/dsh/launcher/pinned.ts'
import { spawnArguments } from '../adapters/dsh/launcher/spawn-arguments.ts'
import { root } from '../tools/dev/checkout.ts'
import { selectedHost } from '../tools/hosts.ts'
import { makeSample } from '../tools/sample.ts'
import { bash, call, startModel, type Exchange, type Script } from '../tools/scripted-model.ts'
import { exec, inScratch } from './measure.ts'

export interface Project {
  /** Holds the project and both homes. */
  directory: string
  cwd: string
  home: string
  dshHome: string
  requests: Exchange[]
  dsh: (...args: string[]) => Promise<string>
  muster: (...args: string[]) => Promise<string>
  /** Runs a goal or a plan. Rejects unless the mission completes. */
  run(job: string | object): Promise<MissionView>
}

export interface Workload {
  script: Script
  /** Makes the repository. Default: the demo's sample. */
  make?: (directory: string) => unknown
  /** The user's config. */
  config?: object
}

/** Members who run one command and submit, and reviewers who accept. `delays` are for each request. */
export const diligentTeam =
  (
    command: (task: string, assignment: string) => string,
    delays: (task: string) => [work: number, review: number] = () => [0, 0],
  ): Script =>
  ({ role, task, step, assignment }) => {
    const [work, review] = delays(task)
    if (role === 'review')
      return call('swarm_verify', { verdict: 'accept', reason: 'Read.' }, { delayMs: review })
    return step === 0
      ? bash(command(task, assignment), { delayMs: work })
      : call('swarm_submit', { summary: 'Done.' }, { delayMs: work })
  }

export const withProject = <Value>(
  { script, make = makeSample, config }: Workload,
  use: (project: Project) => Promise<Value>,
): Promise<Value> =>
  inScratch(async (directory) => {
    const [cwd, home, dshHome] = ['project', 'muster', 'dsh'].map((name) => join(directory, name)) as [
      string,
      string,
      string,
    ]
    await make(cwd)
    const saved = (name: string, document: object) => {
      writeFileSync(join(directory, name), JSON.stringify(document))
      return join(directory, name)
    }
    const model = await startModel(script)
    const homes = { DSH_HOME: dshHome, MUSTER_HOME: home, MUSTER_DSH: await selectedHost() }
    const env = { ...hostEnvironment(), ...model.env, ...homes }
    const output = async (program: string, args: string[]) =>
      (await exec(...spawnArguments(program, args), { cwd, env, maxBuffer: Infinity })).stdout
    const muster = (...args: string[]) => output(join(root, 'dist/muster.js'), args)
    async function run(job: string | object) {
      const args = typeof job === 'object' ? ['--plan', saved('plan.json', job)] : [job]
      if (config) args.push('--config', saved('config.json', config))
      return JSON.parse(await muster('run', ...args, '--json')) as MissionView
    }
    const dsh = (...args: string[]) => output(homes.MUSTER_DSH, args)
    return use({ directory, cwd, home, dshHome, requests: model.requests, run, dsh, muster }).finally(() =>
      model.close(),
    )
  })
