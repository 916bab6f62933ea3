import type { Transfer } from '../../actors/ports/repository.ts'
import { each } from './disk.ts'
import { FileTree } from './file-tree.ts'
import { git, type GitContext } from './git.ts'
import { mergeBase } from './merge-base.ts'
import { mergeTrees } from './merge.ts'
import { openProject } from './project.ts'
import { stageProject } from './snapshot.ts'
import { addToIndex } from './staging.ts'
import { submoduleMode, type Difference, type GitStore } from './store.ts'

/** How the working tree must change to take in a change. Names are raw. */
export interface ApplyPlan {
  /** The working tree with an index of how it was read. */
  context: GitContext
  now: string
  merged: string
  differences: Difference[]
  conflicts: string[]
  /** These are left to the user, because Muster does not move submodules. */
  submodules: string[]
}

/** Paths that cannot be written without destroying something that the merge did not see. */
async function obstacles(tree: FileTree, differences: readonly Difference[]): Promise<string[]> {
  const deleted = new Set(differences.filter(({ status }) => status === 'deleted').map(({ path }) => path))
  const found = await tree.map(differences, ({ path, status }) => {
    if (status === 'deleted') return []
    const gap = tree.gapAbove(path)
    if (gap) return gap.isTaken && !deleted.has(gap.parent) ? [gap.parent] : []
    return status === 'added' ? tree.filesUnder(path).filter((file) => !deleted.has(file)) : []
  })
  return found.flat()
}

/** Merges the change with the working tree, in the store alone. */
export function withPlan<T>(
  store: GitStore,
  root: string,
  change: Transfer,
  job: (plan: ApplyPlan) => Promise<T>,
): Promise<T> {
  return store.withTemporary(async (directory) => {
    const { context, files } = await stageProject(store, await openProject(root), directory)
    // Ignored files take part where the change names them, so that one which is already right is no conflict.
    const staged = new Set(files)
    const { base, result, given = [] } = change
    const named = await each(new Set([result, ...given]), (version) => store.differences(base, version))
    const unseen = named.flat().filter(({ path }) => !staged.has(path))
    const tree = new FileTree(root)
    const hidden = await tree.filter(unseen, ({ path }) => {
      const found = tree.inspect(path)
      return found !== undefined && (found.isFile() || found.isSymbolicLink())
    })
    await addToIndex(
      context,
      hidden.map(({ path }) => path),
    )
    const now = await git(context, ['write-tree', '--missing-ok'])
    // To apply the same result again brings back whatever of it is missing.
    const from = await mergeBase(store, { base, given: given.filter((version) => version !== result) }, now)
    const { tree: merged, conflicts } = await mergeTrees(store, from, now, await store.treeOf(result))
    const all = await store.differences(now, merged)
    const isSubmodule = ({ mode, oldMode }: Difference): boolean => [mode, oldMode].includes(submoduleMode)
    const differences = all.filter((difference) => !isSubmodule(difference))
    const applied = new Set(
      from === base ? [] : (await store.differences(base, from)).map(({ path }) => path),
    )
    const foreign = new Set(
      hidden.flatMap(({ status, path }) => (status === 'added' && !applied.has(path) ? path : [])),
    )
    const blocked = new Set([
      // Git moves a file that collides with a directory aside, under the name of its side.
      ...conflicts.map((path) => path.replace(/~(MISSION|TASK)_HEAD$/, '')),
      ...differences.map(({ path }) => path).filter((path) => foreign.has(path)),
      ...(await obstacles(tree, differences)),
    ])
    const submodules = all.filter(isSubmodule).map(({ path }) => path)
    return job({ context, now, merged, differences, conflicts: [...blocked].toSorted(), submodules })
  })
}
