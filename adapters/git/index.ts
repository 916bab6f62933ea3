import { existsSync, realpathSync } from 'node:fs'
import { rmdir } from 'node:fs/promises'
import { basename, dirname, join, resolve } from 'node:path'
import type { MissionRepository, Repositories, WorkerRepository } from '../../actors/ports/repository.ts'
import { messageOf, type Fault } from '../../support/refusal.ts'
import { applyToWorkingTree, conflictsOf, undo } from './apply.ts'
import { branch } from './branch.ts'
import { each, namesIn, removeTree, slug } from './disk.ts'
import { requireGit } from './doctor.ts'
import { explain } from './failures.ts'
import { finishJournal } from './apply-journal.ts'
import { MissionFiles } from './mission-files.ts'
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

function openRepository(mission: MissionFiles, root: string): MissionRepository {
  const { store } = mission
  const locked = <T>(job: () => Promise<T>): Promise<T> => withWorkingTreeLock(store, job).catch(explain)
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
    conflicts: (base, result) => locked(() => conflictsOf(store, root, base, result)),
    apply: (base, result) => locked(() => applyToWorkingTree(mission, root, base, result)),
    undo: () => locked(() => undo(mission, root)),
    branch: (name, base, result) => locked(() => branch(store, root, name, base, result)),
  }
}

const storeOf = (home: string, root: string): GitStore => new GitStore(real(resolve(home)), root)

/** The diff between two commits of a project's missions, as Git prints it. */
export const patchOf = (home: string, root: string, from: string, to: string): Promise<Buffer> =>
  diffBytes(storeOf(home, root), from, to).catch(explain)

/** `home` is $MUSTER_HOME. */
export function gitRepositories(home: string): Repositories {
  const missionIn = (root: string, mission: string): MissionFiles =>
    new MissionFiles(storeOf(home, root), mission)
  return {
    rootOf,
    repository: (root, mission) => openRepository(missionIn(root, mission), root),
    // All of a worker's missions share one store, so a project's history is fetched once.
    workerRepository: (mission) => openStore(missionIn('worker', mission), null),
  }
}
