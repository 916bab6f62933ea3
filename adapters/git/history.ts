// Moves a mission's work between commits: onto the user's present files, or onto a branch.
import type { History, ProjectSnapshot, Revision } from '../../actors/ports/repository.ts'
import { git, raw } from './git.ts'
import { mergeTrees, withChoices } from './merge.ts'
import { emptyTreeLike, type GitStore } from './store.ts'
import { mergeBase } from './merge-base.ts'
import { withEntries } from './trees.ts'

async function without(store: GitStore, snapshot: ProjectSnapshot, base: string, given: readonly string[]) {
  const from = await mergeBase(store, { base, given }, snapshot.tree)
  if (from === base) return snapshot
  const { tree, conflicts } = await mergeTrees(store, from, snapshot.tree, await store.treeOf(base))
  const changes = await store.differences(snapshot.tree, tree)
  const clean = changes.filter(({ path }) => !conflicts.includes(path))
  const rest = await withEntries(store, snapshot.tree, clean)
  const { head } = snapshot
  if (head !== null && rest === (await store.treeOf(head)))
    return { ...snapshot, commit: head, tree: rest, dirty: false }
  return {
    ...snapshot,
    ...(await store.commit(rest, head, 'Uncommitted edits before the mission')),
    dirty: true,
  }
}

async function committed(
  store: GitStore,
  snapshot: ProjectSnapshot,
  paths: readonly string[],
  message: string,
) {
  const { head, commit } = snapshot
  const start = head ?? emptyTreeLike(commit)
  const wanted = new Set(paths.map(raw))
  const entries =
    paths.length > 0 ? (await store.differences(start, commit)).filter(({ path }) => wanted.has(path)) : []
  if (head !== null && entries.length === 0)
    return { commit: head, tree: await store.treeOf(head) } satisfies Revision
  return store.commit(await withEntries(store, start, entries), head, message)
}

export const historyOf = (store: GitStore): History => ({
  async graft(change, onto, commit) {
    const { message, parents = [onto] } = commit ?? {
      message: await git(store.context, [
        'rev-list',
        '--no-commit-header',
        '--format=%B',
        '-n1',
        change.result,
      ]),
    }
    const [ours, theirs] = await Promise.all([store.treeOf(onto), store.treeOf(change.result)])
    const base = await mergeBase(store, change, ours)
    const merged =
      ours === (await store.treeOf(base))
        ? { tree: theirs, conflicts: [], versions: [] }
        : await mergeTrees(store, base, ours, theirs)
    const { tree, ...conflicts } = await withChoices(store, merged)
    return { ...(await store.commit(tree, parents, message)), ...conflicts }
  },
  without: (snapshot, base, given) => without(store, snapshot, base, given),
  committed: (snapshot, paths, message) => committed(store, snapshot, paths, message),
  commonAncestor: async (one, other) =>
    (await git(store.context, ['merge-base', one, other], { accept: [1] })) || undefined,
})
