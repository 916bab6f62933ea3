// A mission belongs to its repository: to each of its worktrees, and wherever its folder moves.
import { existsSync } from 'node:fs'
import { join } from 'node:path'
import type { Repositories } from '../ports/repository.ts'
import type { MissionRow, Store } from '../ports/store.ts'
import type { Driver } from '../runtime/driver.ts'
import { loadState, type State } from '../runtime/state.ts'
import { repositoryOf } from './services.ts'

type Identity = Pick<Repositories, 'isSame'>

const commitOf = ({ ledger }: State) => (ledger.launched ? ledger.missionSpec.base!.head : null)

export const belongsTo = async (repositories: Identity, state: State, root: string): Promise<boolean> =>
  state.row.root === root ||
  // A draft stands on no commit yet.
  (!state.ledger.launched && !existsSync(state.row.root)) ||
  repositories.isSame(root, state.row.root, () => commitOf(state))

/** The missions of the repository at `root`: newest first, but those of its other worktrees last. */
export async function missionsOf(store: Store, repositories: Identity, root: string): Promise<MissionRow[]> {
  const others: MissionRow[] = []
  for (const other of store.roots().filter((each) => each !== root)) {
    const rows = () => store.missions({ kind: 'mission', root: other })
    const commitThere = () => {
      const row = rows().find(({ tasks }) => tasks > 0)
      try {
        return row ? commitOf(loadState(store, row.id).state) : null
      } catch {
        return null // Another project's damaged mission is no reason to fail.
      }
    }
    if (await repositories.isSame(root, other, commitThere)) others.push(...rows())
  }
  const isElsewhere = (row: MissionRow) => Number(row.root !== root && existsSync(row.root))
  return [...store.missions({ kind: 'mission', root }), ...others].sort(
    (a, b) => isElsewhere(a) - isElsewhere(b) || b.createdAt - a.createdAt,
  )
}

export async function latestOf(
  store: Store,
  repositories: Identity,
  root: string,
): Promise<MissionRow | undefined> {
  const [own] = store.missions({ kind: 'mission', root, limit: 1 })
  // One that has come here from a folder that moved may have left later ones behind.
  return own && store.firstRoot(own.id) === undefined ? own : (await missionsOf(store, repositories, root))[0]
}

/** The working tree that a command acts on. The mission itself goes there only with a sync, or if its own is gone. */
export async function follow(
  driver: Driver,
  repositories: Repositories,
  at: string | undefined,
  isSync: boolean,
) {
  const { state } = driver
  const { root: from, id } = state.row
  if (at === undefined || at === from || !(await belongsTo(repositories, state, at)))
    return repositoryOf(repositories, state)
  const repository = repositories.repository(at, id, state.ledger.firstRoot ?? from)
  const isGone = !existsSync(join(from, '.git'))
  if (isGone) await repository.movedFrom(from)
  if (isGone || isSync) {
    driver.record({ type: 'moved', from, to: at })
    state.row.root = at
  }
  return repository
}
