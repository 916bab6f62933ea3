import { mkdirSync, renameSync, unlinkSync } from 'node:fs'
import { dirname } from 'node:path'
import { digest } from './disk.ts'
import { FileTree, foldersOf } from './file-tree.ts'
import { contentAt, isSame, type Pack, type Version } from './versions.ts'

// The only code that writes to the user's files.

/** One raw path, with its two versions. Null is no file. */
export interface FileVersions {
  path: string
  old: Version | null
  new: Version | null
}

export const reversed = ({ path, old, new: next }: FileVersions): FileVersions => ({
  path,
  old: next,
  new: old,
})

const pathsOf = (entries: readonly { path: string }[]): string[] => entries.map(({ path }) => path)
const siblingOf = (path: string): string =>
  `${path.slice(0, path.lastIndexOf('/') + 1)}.muster-${digest(path)}`

function removeIfPresent(tree: FileTree, path: string): void {
  if (tree.inspect(path)) unlinkSync(tree.at(path))
}

function removeIfEmpty(tree: FileTree, folder: string): void {
  try {
    if (!tree.gapAbove(folder)) tree.removeFolder(folder)
  } catch {
    // It still holds something.
  }
}

/** Makes the folders above a path, and clears empty ones from its place. False if something else is in the way. */
function makeRoom(tree: FileTree, path: string): boolean {
  const gap = tree.gapAbove(path)
  if (gap?.isTaken) return false
  if (gap) mkdirSync(tree.at(dirname(path)), { recursive: true })
  else if (tree.inspect(path)?.isDirectory()) {
    if (tree.filesUnder(path).length > 0) return false
    tree.removeFolder(path, { recursive: true })
  }
  return true
}

/**
 * Brings each path from its old version to its new one, whose bytes are in `pack`. Returns the paths
 * that hold neither, and are left alone. After an earlier try, `isRepeat` clears up and passes over what is done.
 */
export async function replay(
  root: string,
  entries: readonly FileVersions[],
  pack: Pack,
  isRepeat: boolean,
): Promise<Set<string>> {
  const tree = new FileTree(root)
  const skipped = new Set<string>()
  const skip = (path: string): false => !skipped.add(path)
  const isDue = ({ path, old, new: next }: FileVersions): boolean => {
    const now = contentAt(tree, path)
    return isSame(now, old) || (!isSame(now, next) && skip(path))
  }
  const all = entries.map((entry) => ({ ...entry, sibling: siblingOf(entry.path) }))
  if (isRepeat) await tree.map(all, ({ sibling }) => removeIfPresent(tree, sibling))

  // Deletions come first, to make room where a file and a directory swap places.
  const [deleted, written] = [all.filter((entry) => !entry.new), all.filter((entry) => entry.new)]
  await tree.map(deleted, (entry) => isDue(entry) && unlinkSync(tree.at(entry.path)))
  const needed = new Set(foldersOf(pathsOf(written)))
  const emptied = foldersOf(pathsOf(deleted)).filter((folder) => !needed.has(folder))
  await tree.map(emptied.toReversed(), (folder) => removeIfEmpty(tree, folder))

  // A file takes its name only once it is on disk, so that a power cut leaves one whole version.
  const ready = await tree.filter(written, (entry) => {
    if (isRepeat && !isDue(entry)) return false
    if (entry.old ? tree.gapAbove(entry.path) : !makeRoom(tree, entry.path)) return skip(entry.path)
    pack.extract(entry.new!, tree.at(entry.sibling))
    return true
  })
  await tree.flush(ready.filter((entry) => entry.new!.kind !== 'link').map(({ sibling }) => sibling))
  await tree.map(ready, (entry) => {
    // The file is compared at the last moment, because an editor may have saved it meanwhile.
    if (tree.gapAbove(entry.path)) skip(entry.path)
    else if (isDue(entry)) renameSync(tree.at(entry.sibling), tree.at(entry.path))
    else removeIfPresent(tree, entry.sibling)
  })

  // In this version of the files, a parent may be a file or a link.
  const isFolder = (path: string): boolean => tree.inspect(path)?.isDirectory() ?? false
  const folders = await tree.filter(foldersOf(pathsOf(entries)), isFolder)
  await tree.flush(folders.map((folder) => `${folder}/`))
  return skipped
}
