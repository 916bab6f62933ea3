// The commands that change a mission. They reach its driver wherever that runs, and start a host only for checks.
import { realpathSync } from 'node:fs'
import { relative, resolve } from 'node:path'
import { isRunId } from '../actors/runtime/run-facts.ts'
import { order, type MissionCommand } from '../actors/mission/commands.ts'
import { openRuntime } from '../app/runtime.ts'
import { parseDocument } from '../schemas/document.ts'
import { refusal, Refusal } from '../support/refusal.ts'
import { findRepositoryRoot, idAndText, missionIdOf, withStore } from './lookup.ts'
import type { GlobalOptions } from './output.ts'
import type { LaunchOptions } from './run.ts'
import { controlRun } from './runs.ts'
import { showOutcome } from './status.ts'

const controlMission = (given: string | undefined, options: GlobalOptions, command: MissionCommand) =>
  withStore(async (store) => {
    const id = await missionIdOf(store, given, options)
    const { missions } = openRuntime(store)
    try {
      const outcome = await order(missions, id, { ...command, at: findRepositoryRoot(options) })
      await missions.rested(id)
      showOutcome(store, id, outcome, options)
    } finally {
      await missions.close()
    }
  })

interface DecideOptions extends GlobalOptions {
  task?: string
  reason?: string
  changes?: string
}

export function decideCommand(action: string, id: string | undefined, options: DecideOptions) {
  const { task, reason, changes } = options
  const control = { action, task, reason, changes: changes && parseDocument(changes, '--changes') }
  return controlMission(id, options, { type: 'decide', control, by: 'user' })
}

export const haltCommand = (action: 'pause' | 'stop') => (id: string | undefined, options: DecideOptions) =>
  isRunId(id)
    ? controlRun(id, { action: action === 'stop' ? 'cancel' : action }, options)
    : decideCommand(action, id, options)

export function steerCommand(words: string[], options: DecideOptions) {
  const [id, text] = idAndText(words)
  return isRunId(id)
    ? controlRun(id, { action: 'steer', message: text }, options)
    : decideCommand('steer', id, { ...options, reason: text })
}

interface ApplyOptions extends LaunchOptions {
  branch?: string
  task?: string[]
  include?: string[]
  result?: number
  check: boolean
}

export async function applyCommand(given: string | undefined, options: ApplyOptions) {
  const { branch: name, task: tasks, result, check } = options
  const at = findRepositoryRoot(options)
  if (options.include && name === undefined)
    throw refusal('usage', '--include is for a branch.', 'Add --branch NAME.')
  const include = options.include?.map((path) =>
    at ? relative(at, resolve(realpathSync(options.repo ?? '.'), path)) || '.' : path,
  )
  const request = { tasks, result, check, at }
  const command: MissionCommand =
    name === undefined ? { type: 'apply', ...request } : { type: 'branch', name, include, ...request }
  const id = await withStore((store) => missionIdOf(store, given, options))
  await controlMission(id, options, command).catch(async (error: unknown) => {
    if (!(error instanceof Refusal) || error.code !== 'needs_host') throw error
    await (await import('./run.ts')).inHost({ type: 'order', id, command }, options)
  })
}

export const undoCommand = (id: string | undefined, options: GlobalOptions) =>
  controlMission(id, options, { type: 'undo' })
