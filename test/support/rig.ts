// Muster's runtime in this process, on real SQLite and Git, with a fake host port. It is for rules and
// races, where a real host adds only time.
import { spawn } from 'node:child_process'
import { text as textOf } from 'node:stream/consumers'
import { once } from 'node:events'
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { onTestFinished, vi } from 'vitest'
import { Runs } from '../../actors/delegation/runs.ts'
import { delegationTool } from '../../actors/delegation/tool.ts'
import { order } from '../../actors/mission/commands.ts'
import { startMission } from '../../actors/mission/start.ts'
import { missionView } from '../../actors/view/mission.ts'
import { openRuntime } from '../../app/runtime.ts'
import { openUpgradedStore } from '../../persistence/store.ts'
import { parseConfig } from '../../schemas/config.ts'
import { providers } from '../config/fixtures.ts'
import { expectAudited } from './audit.ts'
import { makeRepository } from './repository.ts'
import { scratch } from './scratch.ts'

const route = { provider: 'fake', model: 'fake' }

export const said = (text = '') => ({ type: 'ended', text })

/** An author writes `TASK.txt` and submits, a reviewer accepts, and a delegate says that it is done. */
export async function diligent({ kind, task, write, call }) {
  if (kind === 'work') {
    write(`${task}.txt`)
    await call('swarm_submit', { summary: 'Done.' })
  }
  if (kind === 'review') await call('swarm_verify', { verdict: 'accept', reason: 'It is right.' })
  return said('Done.')
}

/** Lets a test answer commands itself. It gives nothing for those that the shell should run. */
export function intercept({ host: { shell } }, answer) {
  const run = shell.run
  shell.run = async (command, signal) => (await answer(command, signal)) || run(command, signal)
}

/** `script` plays each turn, and gives its end. If it gives nothing, `diligent` plays the turn. */
export async function rig(
  script = () => undefined,
  { config = {}, home = scratch(), root = makeRepository({ 'README.md': '# Sample\n' }) } = {},
) {
  const turns = []
  const told = []
  const tell = async (_, text) => void told.push(text)
  const host = {
    releaseFault: async () => undefined,
    agents: {
      defaultRoute: async () => route,
      checkRoutes: async () => [],
      missingTools: () => [],
      async turn({ directory, label }, message, session, signal) {
        const [, kind = 'delegate', task] = /: (work|review) (\S+)$/.exec(label) ?? []
        const write = (name, text = `${turns.length}\n`) => writeFileSync(join(directory, name), text)
        const turn = {
          kind,
          task,
          message,
          signal,
          directory,
          write,
          call: (...args) => session.call(...args),
        }
        turns.push(turn)
        const grant = await session.reserve({ route, inputBound: 100, maxOutput: 100, flexible: false })
        if (!grant) return { type: 'aborted' }
        await session.settle(grant.id, { input: 10, cached: 0, output: 10 })
        const played = Promise.resolve(script(turn)).then((end) => end ?? diligent(turn))
        return Promise.race([played, once(signal, 'abort').then(() => ({ type: 'aborted' }))])
      },
    },
    shell: {
      confinementFault: async () => undefined,
      environment: () => '',
      release: async () => {},
      async run({ line, directory: cwd, env }) {
        const child = spawn('bash', ['--norc', '-c', `exec 2>&1\n${line}`], {
          cwd,
          env: { ...process.env, ...env },
        })
        const [output, [exitCode]] = await Promise.all([textOf(child.stdout), once(child, 'exit')])
        return { exitCode, timedOut: false, output }
      },
    },
    owners: { keepOpen: () => () => {}, wake: tell, inform: tell },
    backends: { registered: () => ({ providers }), facts: async () => ({ providers }) },
  }
  vi.stubEnv('MUSTER_HOME', home)
  const loaded = { ...parseConfig(config), prompts: {} }
  const store = await openUpgradedStore(home)
  const { missions, services } = openRuntime(store, host, () => loaded)
  const runs = new Runs(missions, host)
  const tool = delegationTool(runs, () => loaded)
  onTestFinished(async () => {
    await missions.close()
    store.close()
    vi.unstubAllEnvs()
    expectAudited(home)
  })

  const status = (id) => missionView(missions.stateOf(id))
  const caller = {
    conversation: 'owner',
    directory: root,
    inherited: { sandbox: 'workspace-write', depth: 1 },
  }
  return {
    host,
    missions,
    runs,
    root,
    turns,
    told,
    status,
    launch: (plan) =>
      startMission(missions, services, { root, owner: 'owner', plan: { goal: 'Reach the goal', ...plan } }),
    /** The mission's status once nothing more happens by itself. */
    rested: (id) => missions.rested(id).then(() => status(id)),
    decide: (id, control) => order(missions, id, { type: 'decide', control, by: 'user' }),
    apply: (id) => order(missions, id, { type: 'apply' }),
    legion: async (args) => (await tool.call(args, caller, new AbortController().signal)).text,
  }
}
