import { chmod, mkdir } from 'node:fs/promises'
import { join } from 'node:path'
import type { WrittenChanges } from '../../actors/ports/repository.ts'
import { refusal } from '../../support/refusal.ts'
import { blockingParent, each, filesUnder, inspectInside, namesIn } from './disk.ts'
import { git, joinRaw, onDisk, records, shown, type GitContext } from './git.ts'
import {
  copyVersion,
  fingerprint,
  finishJournal,
  pendingFolder,
  publishJournal,
  readJournal,
  type FileVersions,
  type ApplyJournal,
} from './apply-journal.ts'
import type { MissionFiles } from './mission-files.ts'
import { openProject } from './project.ts'
import { stageProject } from './snapshot.ts'
import { addToIndex, listed } from './staging.ts'
import { submoduleMode, type Difference, type GitStore } from './store.ts'
import { mergeTrees } from './merge.ts'

/** How the working tree must change to take in a change. Names are raw. */
interface ApplyPlan {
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
async function obstacles(root: string, differences: readonly Difference[]): Promise<string[]> {
  const deleted = new Set(differences.filter(({ status }) => status === 'deleted').map(({ path }) => path))
  const found = await each(differences, async ({ path, status }) => {
    if (status === 'deleted') return []
    const parent = await blockingParent(root, path)
    if (parent) return deleted.has(parent) ? [] : [parent]
    return status === 'added' ? (await filesUnder(root, path)).filter((file) => !deleted.has(file)) : []
  })
  return found.flat()
}

/** Merges the change from `base` to `result` with the working tree, in the store alone. */
function withPlan<T>(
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
    const found = await each(unseen, ({ path }) => inspectInside(root, path))
    const hidden = unseen.filter((_, at) => found[at]?.isFile() || found[at]?.isSymbolicLink())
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
      ...(await obstacles(root, differences)),
    ])
    const submodules = all.filter(isSubmodule).map(({ path }) => path)
    return job({ context, now, merged, differences, conflicts: [...blocked].toSorted(), submodules })
  })
}

/** Puts the user's present version of a path into the pending journal, beside the new one. */
async function entryFor(store: GitStore, root: string, path: string): Promise<FileVersions> {
  const [old, next] = [join(pendingFolder(store), 'old'), join(pendingFolder(store), 'new')]
  if ((await fingerprint(root, path)) !== null) await copyVersion(onDisk(root, path), old, path)
  return { path, old: await fingerprint(old, path), new: await fingerprint(next, path) }
}

/** Renders the merged files as Git would check them out, into the pending journal. */
async function entriesFor(
  store: GitStore,
  root: string,
  plan: ApplyPlan,
  differences: readonly Difference[],
): Promise<FileVersions[]> {
  if (differences.length === 0) return []
  const written = differences.filter(({ status }) => status !== 'deleted')
  await store.withIndex(plan.merged, async (context) => {
    await git(context, ['checkout-index', '-z', '--stdin'], {
      input: joinRaw(written.map(({ path }) => path)),
    })
    await each(written, async ({ path, mode, oldMode }) => {
      const present = await inspectInside(root, path)
      if (present?.isFile() && mode.startsWith('100')) {
        // The user's permissions stay. Where a file becomes a program, whoever may read it may run it.
        const plain = present.mode & 0o666
        const changed = mode === '100755' ? plain | ((plain & 0o444) >> 2) : plain
        await chmod(onDisk(context.cwd, path), mode === oldMode ? present.mode : changed)
      }
      await copyVersion(onDisk(context.cwd, path), join(pendingFolder(store), 'new'), path)
    })
  })
  const entries = await each(differences, ({ path }) => entryFor(store, root, path))
  const edited = new Set(await records(plan.context, ['ls-files', '-z', '-m']))
  const raced = entries.filter(({ path, old }, at) =>
    differences[at]!.status === 'added' ? old !== null : edited.has(path),
  )
  if (raced.length > 0) {
    const what = `These files changed while Muster was reading them: ${listed(raced.map(({ path }) => path))}.`
    throw refusal('apply_interrupted', what, 'Nothing was written. Run the command again.')
  }
  return entries.filter((entry) => entry.old !== entry.new)
}

async function writeThroughJournal(
  store: GitStore,
  root: string,
  journal: ApplyJournal,
): Promise<WrittenChanges> {
  await mkdir(pendingFolder(store), { recursive: true })
  await publishJournal(store, journal)
  return (await finishJournal(store, root))!
}

const combined = (outcomes: readonly (WrittenChanges | undefined)[]): WrittenChanges => ({
  changes: [
    ...new Map(
      outcomes.flatMap((outcome) => outcome?.changes ?? []).map((change) => [change.path, change]),
    ).values(),
  ],
  skipped: [...new Set(outcomes.flatMap((outcome) => outcome?.skipped ?? []))],
})

const appliedFolder = (mission: MissionFiles): string => join(mission.directory, 'applied')

/** The numbers of the mission's applies, the latest first. */
const applies = async (mission: MissionFiles): Promise<number[]> =>
  (await namesIn(appliedFolder(mission))).map(Number).toSorted((a, b) => b - a)

/** Finishes what a crash left, and reports it if it was this mission's and of this kind. */
async function recover(
  mission: MissionFiles,
  root: string,
  kind: 'keepAs' | 'undoes',
): Promise<WrittenChanges | undefined> {
  const outcome = await finishJournal(mission.store, root)
  return outcome?.journal[kind]?.startsWith(`${appliedFolder(mission)}/`) ? outcome : undefined
}

export const conflictsOf = (store: GitStore, root: string, base: string, result: string): Promise<string[]> =>
  withPlan(store, root, base, result, async ({ conflicts }) => conflicts.map(shown))

export async function applyToWorkingTree(
  mission: MissionFiles,
  root: string,
  base: string,
  result: string,
): Promise<WrittenChanges> {
  const { store } = mission
  const recovered = await recover(mission, root, 'keepAs')
  return withPlan(store, root, base, result, async (plan) => {
    if (plan.conflicts.length > 0) {
      throw refusal(
        'apply_conflict',
        `The result conflicts with your files: ${listed(plan.conflicts)}. Nothing was written.`,
        'Move or revert those and apply again, or take the result with `muster apply --branch NAME`.',
      )
    }
    const untouched = { changes: [], skipped: plan.submodules.map(shown) }
    const entries = await entriesFor(store, root, plan, plan.differences)
    if (entries.length === 0) return combined([recovered, untouched])
    const before = await store.commit(plan.now, null, 'Before apply')
    const after = await store.commit(plan.merged, before.commit, 'After apply')
    const keepAs = join(appliedFolder(mission), String(((await applies(mission))[0] ?? 0) + 1))
    const done = await writeThroughJournal(store, root, {
      entries,
      before: before.commit,
      after: after.commit,
      keepAs,
    })
    return combined([recovered, done, untouched])
  })
}

/** A file that is as apply left it gets its old bytes back. In an edited one the change is merged out. */
async function undoOne(
  store: GitStore,
  root: string,
  folder: string,
  applied: ApplyJournal,
): Promise<WrittenChanges> {
  const now = await each(applied.entries, ({ path }) => fingerprint(root, path))
  const intact = applied.entries.filter((entry, at) => now[at] === entry.new)
  const edited = new Set(
    applied.entries
      .filter((entry, at) => now[at] !== entry.new && now[at] !== entry.old)
      .map(({ path }) => path),
  )
  const entries = await each(intact, async ({ path, old, new: next }) => {
    if (old) await copyVersion(onDisk(join(folder, 'old'), path), join(pendingFolder(store), 'new'), path)
    return { ...(await entryFor(store, root, path)), old: next }
  })
  if (edited.size > 0) {
    await withPlan(store, root, applied.after, applied.before, async (plan) => {
      const conflicts = new Set(plan.conflicts)
      const clean = plan.differences.filter(
        ({ path, status }) => edited.has(path) && status === 'modified' && !conflicts.has(path),
      )
      entries.push(...(await entriesFor(store, root, plan, clean)))
      for (const { path } of clean) edited.delete(path)
    })
  }
  const done = await writeThroughJournal(store, root, {
    entries,
    before: applied.after,
    after: applied.before,
    undoes: folder,
  })
  return combined([done, { changes: [], skipped: [...edited].map(shown) }])
}

export async function undo(mission: MissionFiles, root: string): Promise<WrittenChanges> {
  const outcomes = [await recover(mission, root, 'undoes')]
  for (const number of await applies(mission)) {
    const folder = join(appliedFolder(mission), String(number))
    const applied = await readJournal(folder)
    if (applied) outcomes.push(await undoOne(mission.store, root, folder, applied))
  }
  if (outcomes.some(Boolean)) return combined(outcomes)
  throw refusal(
    'nothing_to_undo',
    'This mission is not applied to the working tree.',
    'There is nothing to take back.',
  )
}
