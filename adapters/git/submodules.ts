import { rm } from 'node:fs/promises'
import { join } from 'node:path'
import { captureTree } from './capture.ts'
import { digest, inspectInside } from './disk.ts'
import { fill } from './fill.ts'
import { git, raw, type Place } from './git.ts'
import { submoduleMode, type Store } from './store.ts'
import type { Supplies } from './dependencies.ts'

// In a workspace, a submodule is a plain folder with an index of its own.

type Submodules = Supplies['submodules']

function placeOf({ cwd, env }: Place, path: string): Place {
  const directory = join(cwd, path)
  return {
    cwd: directory,
    env: { ...env, GIT_WORK_TREE: directory, GIT_INDEX_FILE: `${env!.GIT_INDEX_FILE}-${digest(path)}` },
  }
}

/** Fills those of the snapshot's submodules that `commit` still has, and returns them. */
export async function fillSubmodules(
  store: Store,
  place: Place,
  commit: string,
  submodules: Submodules,
): Promise<Submodules> {
  const pathspecs = submodules.map(({ path }) => `:(literal)${path}`)
  const entries = submodules.length > 0 ? await store.matching(commit, pathspecs) : []
  const filled: Submodules = []
  for (const submodule of submodules) {
    const { path } = submodule
    const isInner = filled.some((outer) => path.startsWith(`${outer.path}/`))
    if (isInner || entries.some((entry) => entry.path === raw(path) && entry.mode === submoduleMode)) {
      await rm(join(place.cwd, path, '.git'), { recursive: true, force: true })
      await fill(placeOf(place, path), submodule.commit, true, [])
      filled.push(submodule)
    } else {
      // Git leaves the files of a submodule that the commit has dropped.
      await git(place, ['clean', '-ffdxq', '--', `:(literal)${path}`])
    }
  }
  return filled
}

export async function editedSubmodules(
  store: Store,
  place: Place,
  submodules: Submodules,
): Promise<(Submodules[number] & { tree: string })[]> {
  const edited = []
  for (const { path, commit } of submodules) {
    if (!(await inspectInside(place.cwd, raw(path)))?.isDirectory()) continue
    const { tree } = await captureTree(store, { place: placeOf(place, path), commit })
    if (tree !== (await store.treeOf(commit))) edited.push({ path, commit, tree })
  }
  return edited
}
