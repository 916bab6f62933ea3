import { existsSync, realpathSync } from 'node:fs'
import { rmdir } from 'node:fs/promises'
import { basename, dirname, join, resolve } from 'node:path'
import type { MissionRepository, Repositories, WorkerRepository } from '../../actors/ports/repository.ts'
import { messageOf, type Fault } from '../../support/refusal.ts'
import { scratchDirectory } from '../../support/scratch.ts'
import { applyToWorkingTree, conflictsOf, moveApplies, undo } from './apply.ts'
import { branchTip, setBranch } from './branch.ts'
import { each, namesIn, removeTree, slug } from './disk.ts'
import { requireGit } from './doctor.ts'
import { explain } from './failures.ts'
import { finishJournal } from './apply-journal.ts'
import { historyOf } from './history.ts'
import { isSameRepository } from './identity.ts'
import { MissionFiles } from './mission-files.ts'
import { dueInstall } from './package-managers.ts'
import { manifestsOf } from './workspace-inputs.ts'
import { rootOf } from './project.ts'
import { openRemote } from './remote.ts'
import { toolchainsOf } from './seeds/detection.ts'
import { takeSnapshot } from './snapshot.ts'
import { GitStore } from './store.ts'
import { asChange, diff, diffBytes, files, filesWith, overlayPaths, readText } from './trees.ts'
import { merge } from './merge.ts'
import { withWorkingTreeLock } from './working-tree-lock.ts'
import { GitWorkspace } from './workspace.ts'

export { gitFaults } from './doctor.ts'

/** A sandbox and Python compare real paths, and the home need not exist yet. */
const real = (path: string): string =>
  existsSync(path) ? realpathSync(path) : join(real(dirname(path)), basename(path))

async function release(mission: MissionFiles, measure: boolean) {
  const kept: Fault[] = []
  const sizes = await each(await namesIn(mission.workspaces), (folder) => {
    const workspace = new GitWorkspace(mission, folder)
    return workspace.release(measure).catch((error: unknown) => {
      const what = `${workspace.path} could not be saved and removed, so it stays (${messageOf(error)}).`
      const next = 'Remove the cause and run "muster clean", or take what you need from it and delete it.'
      kept.push({ code: 'workspace_kept', what, next })
      return 0
    })
  })
  await each([mission.dependencies, mission.seeds], removeTree)
  await rmdir(mission.workspaces).catch(() => 'It is gone already, or holds a directory that was kept.')
  return { freedBytes: measure ? sizes.reduce((sum, size) => sum + size, 0) : null, kept }
}

function openStore(mission: MissionFiles, root: string | null): WorkerRepository {
  const { store } = mission
  return {
    workspace: (name) => new GitWorkspace(mission, slug(name)),
    toolchains: (commit, line) => toolchainsOf(store, commit, line).catch(explain),
    changes: async (from, to) => (await store.differences(from, to).catch(explain)).map(asChange),
    diff: (from, to, options) => diff(store, from, to, options).catch(explain),
    read: (commit, path) => readText(store, commit, path).catch(explain),
    files: (commit) => files(store, commit).catch(explain),
    filesWith: (commit, word, options) => filesWith(store, commit, word, options).catch(explain),
    overlay: (onto, from, paths) => overlayPaths(store, onto, from, paths).catch(explain),
    merge: (request) => merge(store, request).catch(explain),
    hasDirectories: async () => (await namesIn(mission.workspaces)).length > 0,
    release: ({ measure = true } = {}) => release(mission, measure).catch(explain),
    remote: (remote, signal) => openRemote(mission, root, remote, signal),
  }
}

/** A scratch mission is named after the folder of its records. */
async function withScratch<Value>(
  store: GitStore,
  root: string,
  use: Parameters<MissionRepository['withScratch']>[0],
) {
  const missionAt = (folder: string) => new MissionFiles(store, basename(folder))
  const discard = async (folder: string) => {
    const mission = missionAt(folder)
    if ((await release(mission, false)).kept.length === 0) await each([folder, mission.directory], removeTree)
  }
  const folder = await scratchDirectory(join(store.directory, 'missions'), 'scratch', discard)
  try {
    const repository = openRepository(missionAt(folder), root)
    return (await use(repository, await repository.snapshot())) as Value
  } finally {
    await discard(folder)
  }
}

function openRepository(mission: MissionFiles, root: string): MissionRepository {
  const { store } = mission
  async function locked<T>(job: () => Promise<T>): Promise<T> {
    // In a folder that is gone, every file would look restored, and the record of an apply would be dropped.
    if (!existsSync(join(root, '.git'))) await rootOf(root)
    return withWorkingTreeLock(store, job).catch(explain)
  }
  return {
    ...openStore(mission, root),
    snapshot: () =>
      locked(async () => {
        await requireGit()
        await finishJournal(store, root)
        const { snapshot, inputs } = await takeSnapshot(store, root)
        const pinning = store.pin(`${mission.refs}/snapshots`, snapshot.commit)
        await Promise.all([pinning, mission.saveInputs(inputs)])
        return snapshot
      }),
    withScratch: (use) => withScratch(store, root, use),
    ...historyOf(store),
    conflicts: (base, result, given) => locked(() => conflictsOf(store, root, { base, result, given })),
    apply: (base, result, { given, checked } = {}) =>
      locked(() => applyToWorkingTree(mission, root, { base, result, given }, checked)),
    undo: () => locked(() => undo(mission, root)),
    movedFrom: (from) => locked(() => moveApplies(mission, from, root)),
    installer: async (commit) =>
      (await dueInstall(store, mission.inputs, commit, (await manifestsOf(store, commit)).manifests))
        .installer,
    branchTip: (name) => locked(() => branchTip(store, root, name)),
    setBranch: (name, commit, was) => locked(() => setBranch(store, root, name, commit, was)),
  }
}

const storeOf = (home: string, root: string): GitStore => new GitStore(real(resolve(home)), root)

/** The diff between two commits of a project's missions, as Git prints it. */
export const patchOf = (home: string, root: string, from: string, to: string): Promise<Buffer> =>
  diffBytes(storeOf(home, root), from, to).catch(explain)

/** `home` is $MUSTER_HOME. */
export function gitRepositories(home: string): Repositories {
  return {
    rootOf,
    isSame: isSameRepository,
    repository: (root, mission, firstRoot = root) =>
      openRepository(new MissionFiles(storeOf(home, firstRoot), mission, root), root),
    // All of a worker's missions share one store, so a project's history is fetched once.
    workerRepository: (mission) => openStore(new MissionFiles(storeOf(home, 'worker'), mission), null),
  }
}
