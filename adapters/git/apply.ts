import { copyFile, link, mkdir } from 'node:fs/promises'
import { join } from 'node:path'
import type { ResultDelivery, Transfer, WrittenChanges } from '../../actors/ports/repository.ts'
import { allOf } from '../../support/concurrency.ts'
import { refusal } from '../../support/refusal.ts'
import {
  finishJournal,
  pendingFolder,
  publish,
  readJournal,
  writeThroughJournal,
  type ApplyJournal,
} from './apply-journal.ts'
import { withPlan, type ApplyPlan } from './apply-plan.ts'
import { namesIn } from './disk.ts'
import { FileTree } from './file-tree.ts'
import { records, shown } from './git.ts'
import type { MissionFiles } from './mission-files.ts'
import { render } from './render.ts'
import type { FileVersions } from './replay.ts'
import { listed } from './staging.ts'
import type { Difference, GitStore } from './store.ts'
import { contentAt, isSame, kindFor, Pack, packIn, type Version } from './versions.ts'

/** The user's permissions stay. Where a file becomes a program, whoever may read it may run it. */
function withPermissions(version: Version, old: Version | null, { mode, oldMode }: Difference): Version {
  if (old?.mode === undefined || !mode.startsWith('100')) return version
  const plain = old.mode & 0o666
  const changed = mode === '100755' ? plain | ((plain & 0o444) >> 2) : plain
  const kept = mode === oldMode ? old.mode : changed
  return { ...version, kind: kindFor(kept), mode: kept }
}

/** Adds the user's present files to a pack. Refuses if they are not as the plan saw them. */
async function savePresent(root: string, plan: ApplyPlan, differences: readonly Difference[], pack: Pack) {
  const paths = differences.map(({ path }) => path)
  const versions = await pack.add(new FileTree(root), paths)
  const edited = new Set(await records(plan.context, ['ls-files', '-z', '-m']))
  const raced = paths.filter((path, at) =>
    differences[at]!.status === 'added' ? versions[at] !== null : edited.has(path),
  )
  if (raced.length === 0) return new Map(paths.map((path, at) => [path, versions[at]!]))
  const what = `These files changed while Muster was reading them: ${listed(raced)}.`
  throw refusal('apply_interrupted', what, 'Nothing was written. Run the command again.')
}

/** Adds both versions of each file to the pending journal's packs. */
async function entriesFor(
  store: GitStore,
  root: string,
  plan: ApplyPlan,
  differences: readonly Difference[],
): Promise<FileVersions[]> {
  if (differences.length === 0) return []
  const folder = pendingFolder(store)
  await mkdir(folder, { recursive: true })
  const written = differences.filter(({ status }) => status !== 'deleted')
  const [present, merged] = await allOf([
    Pack.with(packIn(folder, 'old'), (pack) => savePresent(root, plan, differences, pack)),
    Pack.with(packIn(folder, 'new'), (pack) => render(store, plan.merged, written, pack)),
  ])
  return differences
    .map((difference) => {
      const { path } = difference
      const [old = null, next] = [present!.get(path), merged!.get(path)]
      return { path, old, new: next ? withPermissions(next, old, difference) : null }
    })
    .filter((entry) => !isSame(entry.old, entry.new))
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

export const conflictsOf = (store: GitStore, root: string, change: Transfer): Promise<string[]> =>
  withPlan(store, root, change, async ({ conflicts }) => conflicts.map(shown))

export async function applyToWorkingTree(
  mission: MissionFiles,
  root: string,
  change: Transfer,
  checked?: readonly string[],
): ReturnType<ResultDelivery['apply']> {
  const { store } = mission
  const recovered = await recover(mission, root, 'keepAs')
  return withPlan(store, root, change, async (plan) => {
    if (plan.conflicts.length > 0) {
      throw refusal(
        'apply_conflict',
        `The result conflicts with your files: ${listed(plan.conflicts)}. Nothing was written.`,
        'Have the team resolve that with `muster sync`, or move or revert those files and apply again.',
      )
    }
    const untouched = { changes: [], skipped: plan.submodules.map(shown) }
    if (plan.differences.length > 0 && checked?.includes(plan.merged) === false)
      return { ...untouched, unchecked: await store.commit(plan.merged, change.result, 'With your files') }
    const entries = await entriesFor(store, root, plan, plan.differences)
    if (entries.length === 0) return combined([recovered, untouched])
    const before = await store.commit(plan.now, null, 'Before apply')
    const after = await store.commit(plan.merged, before.commit, 'After apply')
    const keepAs = join(appliedFolder(mission), String(((await applies(mission))[0] ?? 0) + 1))
    const done = await writeThroughJournal(store, root, {
      root,
      entries,
      before: before.commit,
      after: after.commit,
      keepAs,
    })
    return combined([recovered, done, untouched])
  })
}

/** An undo's packs are those of its apply, the other way round. */
async function sharePacks(applied: string, pending: string): Promise<void> {
  const share = (from: string, to: string) => link(from, to).catch(() => copyFile(from, to))
  await mkdir(pending, { recursive: true })
  await share(packIn(applied, 'old'), packIn(pending, 'new'))
  await share(packIn(applied, 'new'), packIn(pending, 'old'))
}

/** A file that is as apply left it gets its old bytes back. In an edited one the change is merged out. */
async function undoOne(
  store: GitStore,
  root: string,
  folder: string,
  applied: ApplyJournal,
): Promise<WrittenChanges> {
  const tree = new FileTree(root)
  const entries: FileVersions[] = []
  const edited = new Set<string>()
  await tree.map(applied.entries, ({ path, old, new: next }) => {
    const now = contentAt(tree, path)
    if (isSame(now, next)) entries.push({ path, old: next && { ...next, ...now }, new: old })
    else if (!isSame(now, old)) edited.add(path)
  })
  await sharePacks(folder, pendingFolder(store))
  if (edited.size > 0) {
    await withPlan(store, root, { base: applied.after, result: applied.before }, async (plan) => {
      const conflicts = new Set(plan.conflicts)
      const clean = plan.differences.filter(
        ({ path, status }) => edited.has(path) && status === 'modified' && !conflicts.has(path),
      )
      for (const entry of await entriesFor(store, root, plan, clean)) entries.push(entry)
      const unsettled = new Set([...conflicts, ...plan.differences.map(({ path }) => path)])
      for (const { path } of clean) unsettled.delete(path)
      // The user may have taken the change out themselves, and kept their other edits.
      for (const { path, old, new: next } of applied.entries)
        if (!unsettled.has(path) && old && next) edited.delete(path)
    })
  }
  const done = await writeThroughJournal(store, root, {
    root,
    entries,
    before: applied.after,
    after: applied.before,
    undoes: folder,
    left: [...edited],
  })
  return combined([done, { changes: [], skipped: [...edited].map(shown) }])
}

export async function moveApplies(mission: MissionFiles, from: string, root: string): Promise<void> {
  await finishJournal(mission.store, root)
  for (const number of await applies(mission)) {
    const folder = join(appliedFolder(mission), String(number))
    const applied = await readJournal(folder)
    if (applied && (applied.root ?? mission.store.firstRoot) === from)
      await publish(folder, { ...applied, root })
  }
}

export async function undo(mission: MissionFiles, root: string): Promise<WrittenChanges> {
  const outcomes = [await recover(mission, root, 'undoes')]
  for (const number of await applies(mission)) {
    const folder = join(appliedFolder(mission), String(number))
    const applied = await readJournal(folder)
    // What was applied in another worktree is undone there.
    if (applied && (applied.root ?? mission.store.firstRoot) === root)
      outcomes.push(await undoOne(mission.store, root, folder, applied))
  }
  if (outcomes.some(Boolean)) return combined(outcomes)
  throw refusal(
    'nothing_to_undo',
    'This mission is not applied to the working tree.',
    'There is nothing to take back.',
  )
}
