import { diffRange, type DiffChoice, type DiffRange } from '../actors/delivery/diff-range.ts'
import { repositoryOf } from '../actors/mission/services.ts'
import type { Store } from '../actors/ports/store.ts'
import type { State } from '../actors/runtime/state.ts'
import { gitRepositories, patchOf } from '../adapters/git/index.ts'
import { musterHome } from '../app/home.ts'
import { counted, lines } from '../support/text.ts'
import { withState } from './lookup.ts'
import { printable } from '../support/printable.ts'
import { say, show, type GlobalOptions } from './output.ts'
import { requireTask } from './status.ts'

interface DiffOptions extends GlobalOptions, DiffChoice {
  task?: string
  stat?: boolean
}

async function workSoFar(state: State, store: Store, task: string): Promise<DiffRange | null> {
  const { work } = requireTask(state, task)
  if (!store.isLeased(state.row.id)) return work
  const [{ openRuntime }, { workOf }] = await Promise.all([
    import('../app/runtime.ts'),
    import('../actors/view/live.ts'),
  ])
  return workOf(openRuntime(store).missions, state, task)
}

export const diffCommand = (id: string | undefined, options: DiffOptions) =>
  withState(id, options, async (state, store) => {
    const repository = repositoryOf(gitRepositories(musterHome()), state)
    const range = await (options.task === undefined
      ? diffRange(state, repository, options)
      : workSoFar(state, store, options.task))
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
    const patch = range
      ? await patchOf(musterHome(), state.ledger.firstRoot ?? state.row.root, range.base, range.commit)
      : ''
    if (options.json) {
      const diff = patch.toString()
      return show(options, { id: state.row.id, changes: await listChanges(), diff }, () => diff)
    }
    if (patch.length === 0)
      say(options.task === undefined ? 'No accepted change yet.' : 'The task has no saved change.')
    // A pipe gets the exact bytes, so that "git apply" takes them.
    process.stdout.write(process.stdout.isTTY ? printable(patch.toString()) : patch)
  })
