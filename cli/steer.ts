// The commands that change a mission. They reach its driver wherever that runs, and need no host.
import { order, type Command } from '../actors/mission/commands.ts'
import { openRuntime } from '../app/runtime.ts'
import { parseDocument } from '../schemas/document.ts'
import { lines } from '../support/text.ts'
import { idOf, withStore } from './lookup.ts'
import { show, type Options } from './output.ts'

export const steer = (given: string | undefined, options: Options, command: Command) =>
  withStore(async (store) => {
    const id = idOf(store, given, options)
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

export interface DecideOptions extends Options {
  task?: string
  reason?: string
  changes?: string
}

export function decide(action: string, id: string | undefined, options: DecideOptions) {
  const { task, reason, changes } = options
  const control = { action, task, reason, changes: changes && parseDocument(changes, '--changes') }
  return steer(id, options, { type: 'decide', control, by: 'user' })
}
