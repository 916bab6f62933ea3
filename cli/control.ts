// The commands that change a mission. They reach its driver wherever that runs, and need no host.
import { order, type Command } from '../actors/mission/commands.ts'
import { openRuntime } from '../app/runtime.ts'
import { parseDocument } from '../schemas/document.ts'
import { lines } from '../support/text.ts'
import { missionIdOf, withStore } from './lookup.ts'
import { show, type GlobalOptions } from './output.ts'

export const controlMission = (given: string | undefined, options: GlobalOptions, command: Command) =>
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

export interface DecideOptions extends GlobalOptions {
  task?: string
  reason?: string
  changes?: string
}

export function decideCommand(action: string, id: string | undefined, options: DecideOptions) {
  const { task, reason, changes } = options
  const control = { action, task, reason, changes: changes && parseDocument(changes, '--changes') }
  return controlMission(id, options, { type: 'decide', control, by: 'user' })
}
