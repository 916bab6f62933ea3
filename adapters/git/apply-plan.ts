import { FileTree } from './file-tree.ts'
import { git, type GitContext } from './git.ts'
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

/** Merges the change from `base` to `result` with the working tree, in the store alone. */
export function withPlan<T>(
  store: GitStore,
  root: string,
  base: string,
  result: string,
  job: (plan: ApplyPlan) => Promise<T>,
): Promise<T> {
  return store.withTemporary(async (directory) => {
    const { context, files } = await stageProject(store, await openProject(root), directory)
    // Ignored files take part where the change names them, so that one which is already right is no conflict.
    const staged = new Set(files)
    const unseen = (await store.differences(base, result)).filter(({ path }) => !staged.has(path))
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
    const { tree: merged, conflicts } = await mergeTrees(store, base, now, await store.treeOf(result))
    const all = await store.differences(now, merged)
    const isSubmodule = ({ mode, oldMode }: Difference): boolean => [mode, oldMode].includes(submoduleMode)
    const differences = all.filter((difference) => !isSubmodule(difference))
    const foreign = new Set(hidden.filter(({ status }) => status === 'added').map(({ path }) => path))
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
