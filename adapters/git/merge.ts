import { mkdir, writeFile } from 'node:fs/promises'
import { dirname, join } from 'node:path'
import type { Choice, Merge } from '../../actors/ports/repository.ts'
import { conflictMarkers } from '../../support/text.ts'
import { each } from './disk.ts'
import { GitError, onDisk, run, shown, splitRaw } from './git.ts'
import { attributeFiles, type GitStore } from './store.ts'
import { readText, withEntries } from './trees.ts'

/** One version of a conflicting file: stage 1 is the base's, 2 ours and 3 theirs. */
type Version = Record<'mode' | 'object' | 'stage' | 'path', string>

interface MergedTree {
  tree: string
  conflicts: string[]
  versions: Version[]
}

/** Git reads merge attributes from a working tree only. */
async function writeAttributes(store: GitStore, tree: string, directory: string): Promise<void> {
  await each(await store.matching(tree, [attributeFiles]), async ({ path, object }) => {
    await mkdir(onDisk(directory, dirname(path)), { recursive: true })
    await writeFile(onDisk(directory, path), (await run(store.context, ['cat-file', 'blob', object])).stdout)
  })
}

/** Three-way merge of two trees over the commit `base`. The conflicts are raw names. */
export async function mergeTrees(store: GitStore, base: string, ours: string, theirs: string) {
  // Each side becomes a child of `base`, which forces the merge base.
  const made = await Promise.all([store.commit(ours, base, 'ours'), store.commit(theirs, base, 'theirs')])
  return mergeCommits(store, made[0].commit, made[1].commit)
}

function mergeCommits(store: GitStore, ours: string, theirs: string): Promise<MergedTree> {
  return store.withTemporary(async (directory) => {
    const attributes = join(directory, 'files')
    // The sides get names in a Git directory of their own, because commit ids in conflict markers would give
    // each try another tree.
    const side = (name: string, commit: string) => writeFile(join(directory, name), `${commit}\n`)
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
      ['merge-tree', '--write-tree', '-z', '--no-messages', 'MISSION_HEAD', 'TASK_HEAD'],
      { accept: [1] },
    )
    const [tree, ...staged] = splitRaw(stdout)
    const versions = staged.map((record) => {
      const [, mode = '', object = '', stage = '', path = ''] = /^(\d+) (\w+) (\d)\t(.*)$/s.exec(record)!
      return { mode, object, stage, path }
    })
    const conflicts = [...new Set(versions.map(({ path }) => path))]
    if (!tree || (exitCode === 1 && conflicts.length === 0))
      throw new GitError(`git merge-tree failed: ${stderr}`)
    return { tree, conflicts, versions }
  })
}

const sides = { 2: 'accepted', 3: 'submitted' } as const

/**
 * Git leaves one side of a binary file, a deletion, a rename or a mode in place, and marks nothing. So each side's
 * version is put beside such a file, where the author must deal with it.
 */
export async function withChoices(store: GitStore, { tree, conflicts, versions }: MergedTree) {
  const choices: Choice[] = []
  const copies: Version[] = []
  for (const [path, all] of Map.groupBy(versions, (version) => version.path)) {
    const both = all.filter(({ stage }) => stage in sides)
    const isMarked =
      both.length === 2 &&
      both[0]!.mode === both[1]!.mode &&
      conflictMarkers.test((await readText(store, tree, shown(path))) ?? '')
    if (isMarked || both.length === 0) continue
    const choice: Choice = { path: shown(path) }
    for (const version of both) {
      const side = sides[version.stage as '2' | '3']
      copies.push({ ...version, path: `${path}.muster-${side}` })
      choice[side] = `${choice.path}.muster-${side}`
    }
    choices.push(choice)
  }
  return {
    choices,
    conflicts: conflicts.map(shown),
    tree: copies.length > 0 ? await withEntries(store, tree, copies) : tree,
  }
}

export async function merge(
  store: GitStore,
  { head, base, work, message }: { head: string; base: string; work: string; message: string },
): Promise<Merge> {
  const merged =
    head === base
      ? { tree: await store.treeOf(work), conflicts: [], versions: [] }
      : await mergeCommits(store, head, work)
  const { tree, ...conflicts } = await withChoices(store, merged)
  return { ...(await store.commit(tree, head, message)), ...conflicts }
}
