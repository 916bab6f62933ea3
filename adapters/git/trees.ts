import { mkdir, writeFile } from 'node:fs/promises'
import { dirname, join } from 'node:path'
import type { Change, Merge, Revision } from '../../actors/ports/repository.ts'
import { each, within } from './disk.ts'
import { git, GitError, joinRaw, onDisk, raw, records, run, shown, splitRaw } from './git.ts'
import { attributeFiles, type Difference, type GitStore } from './store.ts'

const cutMark = '\n[The diff is cut here.]\n'

export const asChange = ({ path, status }: Pick<Difference, 'path' | 'status'>): Change => ({
  path: shown(path),
  status,
})

export async function diff(
  store: GitStore,
  from: string,
  to: string,
  { paths = [], maxBytes = Infinity }: { paths?: readonly string[]; maxBytes?: number } = {},
): Promise<string> {
  const pathspecs = paths.map((path) => `:(literal)${path}`)
  const args = ['diff-tree', '-p', '-M', '--end-of-options', from, to, '--', ...pathspecs]
  const { stdout } = await run(store.context, args, { maxBytes })
  if (stdout.length <= maxBytes) return stdout.toString()
  // Decoding as a stream drops a character that the cut has split.
  return (
    new TextDecoder().decode(stdout.subarray(0, Math.max(0, maxBytes - cutMark.length)), { stream: true }) +
    cutMark
  )
}

export async function readText(store: GitStore, commit: string, path: string): Promise<string | undefined> {
  const name = `${await store.treeOf(commit)}:${path.replace(/^(\.\/)+/, '')}`
  if (path.includes('\0') || path.startsWith('../')) return undefined
  const { stdout } = await run(store.context, ['cat-file', '--batch', '-z'], { input: `${name}\0` })
  const start = stdout.indexOf('\n') + 1
  return /^\w+ blob \d+\n/.test(stdout.toString('latin1', 0, start))
    ? stdout.subarray(start, -1).toString()
    : undefined
}

export async function files(store: GitStore, commit: string): Promise<string[]> {
  return (
    await records(store.context, ['ls-tree', '-r', '-z', '--name-only', '--end-of-options', commit])
  ).map(shown)
}

export async function overlayPaths(
  store: GitStore,
  onto: string,
  from: string,
  paths: readonly string[],
): Promise<Revision> {
  const wanted = within(paths.map(raw))
  const entries = (await store.differences(onto, from)).filter(({ path }) => wanted(path))
  const tree = await store.withIndex(onto, async (context) => {
    // A deleted path has mode 0, which removes the entry.
    const input = joinRaw(entries.map(({ mode, object, path }) => `${mode} ${object}\t${path}`))
    await git(context, ['update-index', '-z', '--index-info'], { input })
    return git(context, ['write-tree'])
  })
  return store.commit(tree, onto, 'Overlay')
}

/** Git reads merge attributes from a working tree only. */
async function writeAttributes(store: GitStore, tree: string, directory: string): Promise<void> {
  await each(await store.matching(tree, [attributeFiles]), async ({ path, object }) => {
    await mkdir(onDisk(directory, dirname(path)), { recursive: true })
    await writeFile(onDisk(directory, path), (await run(store.context, ['cat-file', 'blob', object])).stdout)
  })
}

/** Three-way merge of two trees over the commit `base`. The conflicts are raw names. */
export function mergeTrees(
  store: GitStore,
  base: string,
  ours: string,
  theirs: string,
): Promise<{ tree: string; conflicts: string[] }> {
  return store.withTemporary(async (directory) => {
    const attributes = join(directory, 'files')
    // Each side becomes a child of `base`, which forces the merge base. The sides get names in a Git
    // directory of their own, because commit ids in conflict markers would give each try another tree.
    const side = async (name: string, tree: string): Promise<void> =>
      writeFile(join(directory, name), `${(await store.commit(tree, base, name)).commit}\n`)
    await mkdir(attributes)
    await Promise.all([
      side('MISSION_HEAD', ours),
      side('TASK_HEAD', theirs),
      writeAttributes(store, ours, attributes),
      writeFile(join(directory, 'HEAD'), 'ref: refs/heads/main\n'),
      writeFile(join(directory, 'commondir'), store.gitDirectory),
    ])
    const { stdout, stderr, exitCode } = await run(
      { cwd: attributes, env: { GIT_DIR: directory, GIT_WORK_TREE: attributes } },
      ['merge-tree', '--write-tree', '-z', '--name-only', '--no-messages', 'MISSION_HEAD', 'TASK_HEAD'],
      { accept: [1] },
    )
    const [tree, ...conflicts] = splitRaw(stdout)
    if (!tree || (exitCode === 1 && conflicts.length === 0))
      throw new GitError(`git merge-tree failed: ${stderr}`)
    return { tree, conflicts }
  })
}

export async function merge(
  store: GitStore,
  { head, base, work, message }: { head: string; base: string; work: string; message: string },
): Promise<Merge> {
  const theirs = await store.treeOf(work)
  const { tree, conflicts } =
    head === base
      ? { tree: theirs, conflicts: [] }
      : await mergeTrees(store, base, await store.treeOf(head), theirs)
  return { ...(await store.commit(tree, head, message)), conflicts: conflicts.map(shown) }
}
