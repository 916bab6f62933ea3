import { rm } from 'node:fs/promises'
import { join } from 'node:path'
import { captureTree } from './capture.ts'
import { digest, inspectInside } from './disk.ts'
import { checkOut } from './checkout.ts'
import { git, raw, type GitContext } from './git.ts'
import { submoduleMode, type GitStore } from './store.ts'
import type { WorkspaceInputs } from './workspace-inputs.ts'

// In a workspace, a submodule is a plain folder with an index of its own.

type Submodules = WorkspaceInputs['submodules']

function contextOf({ cwd, env }: GitContext, path: string): GitContext {
  const directory = join(cwd, path)
  return {
    cwd: directory,
    env: { ...env, GIT_WORK_TREE: directory, GIT_INDEX_FILE: `${env!.GIT_INDEX_FILE}-${digest(path)}` },
  }
}

/** Checks out those of the snapshot's submodules that `commit` still has, and returns them. */
export async function checkOutSubmodules(
  store: GitStore,
  context: GitContext,
  commit: string,
  submodules: Submodules,
): Promise<Submodules> {
  const pathspecs = submodules.map(({ path }) => `:(literal)${path}`)
  const entries = submodules.length > 0 ? await store.matching(commit, pathspecs) : []
  const present: Submodules = []
  for (const submodule of submodules) {
    const { path } = submodule
    const isInner = present.some((outer) => path.startsWith(`${outer.path}/`))
    if (isInner || entries.some((entry) => entry.path === raw(path) && entry.mode === submoduleMode)) {
      await rm(join(context.cwd, path, '.git'), { recursive: true, force: true })
      await checkOut(contextOf(context, path), submodule.commit, true, [])
      present.push(submodule)
    } else {
      // Git leaves the files of a submodule that the commit has dropped.
      await git(context, ['clean', '-ffdxq', '--', `:(literal)${path}`])
    }
  }
  return present
}

export async function editedSubmodules(
  store: GitStore,
  context: GitContext,
  submodules: Submodules,
): Promise<(Submodules[number] & { tree: string })[]> {
  const edited = []
  for (const { path, commit } of submodules) {
    if (!(await inspectInside(context.cwd, raw(path)))?.isDirectory()) continue
    const { tree } = await captureTree(store, { context: contextOf(context, path), commit })
    if (tree !== (await store.treeOf(commit))) edited.push({ path, commit, tree })
  }
  return edited
}
