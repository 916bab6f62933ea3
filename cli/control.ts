// The commands that change a mission. They reach its driver wherever that runs, and need no host.
import { isRunId } from '../actors/runtime/run-facts.ts'
import { order, type MissionCommand } from '../actors/mission/commands.ts'
import { openRuntime } from '../app/runtime.ts'
import { parseDocument } from '../schemas/document.ts'
import { lines } from '../support/text.ts'
import { missionIdOf, withStore } from './lookup.ts'
import { show, type GlobalOptions } from './output.ts'
import { controlRun } from './runs.ts'

const controlMission = (given: string | undefined, options: GlobalOptions, command: MissionCommand) =>
  withStore(async (store) => {
    const id = missionIdOf(store, given, options)
    const { missions } = openRuntime(store)
    try {
      const outcome = await order(missions, id, command)
      await missions.rested(id)
      const { state } = store.mission(id)!
      const undriven = state === 'running' && !store.isLeased(id)
      show(options, { id, state, ...outcome }, () =>
        lines(outcome.text, undriven && `Go on with: muster resume ${id}`),
      )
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

export const applyCommand = (id: string | undefined, options: GlobalOptions & { branch?: string }) =>
  controlMission(
    id,
    options,
    options.branch === undefined ? { type: 'apply' } : { type: 'branch', name: options.branch },
  )

export const undoCommand = (id: string | undefined, options: GlobalOptions) =>
  controlMission(id, options, { type: 'undo' })
