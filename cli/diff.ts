import { repositoryOf, headOf } from '../actors/mission/services.ts'
import type { State } from '../actors/runtime/state.ts'
import { gitRepositories, patchOf } from '../adapters/git/index.ts'
import { musterHome } from '../app/home.ts'
import { counted, lines } from '../support/text.ts'
import { withState } from './lookup.ts'
import { printable } from '../support/printable.ts'
import { say, show, type GlobalOptions } from './output.ts'
import { requireTask } from './status.ts'

function rangeOf(state: State, task: string | undefined) {
  if (task !== undefined) return requireTask(state, task).work
  const base = state.ledger.launched && state.ledger.missionSpec.base
  return base ? { base: base.commit, commit: headOf(state).commit } : null
}

export const diffCommand = (
  id: string | undefined,
  options: GlobalOptions & { task?: string; stat?: boolean },
) =>
  withState(id, options, async (state) => {
    const repository = repositoryOf(gitRepositories(musterHome()), state)
    const range = rangeOf(state, options.task)
    const listChanges = async () => (range ? repository.changes(range.base, range.commit) : [])
    if (options.stat) {
      const changes = await listChanges()
      return show(options, { id: state.row.id, changes }, () =>
        lines(
          changes.map(({ status, path }) => `${status.padEnd(9)} ${path}`).join('\n'),
          `${counted(changes.length, 'file')} changed.`,
        ),
      )
    }
    const patch = range ? await patchOf(musterHome(), state.row.root, range.base, range.commit) : ''
    if (options.json) {
      const diff = patch.toString()
      return show(options, { id: state.row.id, changes: await listChanges(), diff }, () => diff)
    }
    if (patch.length === 0)
      say(options.task === undefined ? 'No accepted change yet.' : 'The task has no saved change.')
    // A pipe gets the exact bytes, so that "git apply" takes them.
    process.stdout.write(process.stdout.isTTY ? printable(patch.toString()) : patch)
  })
