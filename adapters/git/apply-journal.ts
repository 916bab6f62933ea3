import { createHash } from 'node:crypto'
import { createReadStream } from 'node:fs'
import { copyFile, mkdir, readdir, readFile, readlink, rename, rm, rmdir, symlink } from 'node:fs/promises'
import { dirname, join } from 'node:path'
import { pipeline } from 'node:stream/promises'
import type { WrittenChanges } from '../../actors/ports/repository.ts'
import { messageOf, refusal } from '../../support/refusal.ts'
import {
  blockingParent,
  digest,
  each,
  filesUnder,
  flush,
  inspect,
  inspectInside,
  parentsOf,
  writeDurably,
  readJson,
} from './disk.ts'
import { onDisk, shown } from './git.ts'
import type { GitStore } from './store.ts'
import { asChange } from './trees.ts'

// The only code that writes to the user's files. A journal is a folder with both versions of each
// file, under `old/` and `new/`, and a list that is published once they are safely on disk.

/** One raw path, with the fingerprints of its two versions. Null is no file. */
export interface FileVersions {
  path: string
  old: string | null
  new: string | null
}

export interface ApplyJournal {
  entries: FileVersions[]
  /** The working tree before and after, as commits. */
  before: string
  after: string
  /** An apply's folder moves here when it is done. */
  keepAs?: string
  /** An undo removes this folder of an apply when it is done. */
  undoes?: string
}

export const pendingFolder = (store: GitStore): string => join(store.directory, 'journal')
export const readJournal = (folder: string): Promise<ApplyJournal | undefined> =>
  readJson(join(folder, 'journal.json'))

export async function fingerprint(directory: string, path: string): Promise<string | null> {
  const found = await inspectInside(directory, path)
  if (!found || found.isDirectory()) return null
  if (found.isSymbolicLink()) return `link ${await readlink(onDisk(directory, path), 'latin1')}`
  if (!found.isFile()) return 'special'
  const hash = createHash('sha256')
  const file = onDisk(directory, path)
  // Setting up a stream costs more than reading a small file.
  if (found.size < 2 ** 20) hash.update(await readFile(file))
  else await pipeline(createReadStream(file), hash)
  return `${found.mode & 0o100 ? 'program' : 'file'} ${hash.digest('hex')}`
}

/** Copies a file with its permissions, or a link, and waits until it is on disk. */
export async function copyVersion(from: Buffer, directory: string, path: string): Promise<void> {
  const to = onDisk(directory, path)
  await mkdir(onDisk(directory, dirname(path)), { recursive: true })
  if ((await inspect(from))?.isSymbolicLink()) return symlink(await readlink(from, 'buffer'), to)
  await copyFile(from, to)
  await flush(to)
}

async function flushFolders(directory: string, entries: readonly FileVersions[]): Promise<void> {
  const folders = new Set(['', ...entries.flatMap(({ path }) => parentsOf(path))])
  await each(folders, async (folder) => {
    // In this version of the files, a parent may be a file or a link.
    if ((await inspectInside(directory, folder))?.isDirectory()) await flush(onDisk(directory, folder))
  })
}

/** Fails unless the folder holds nothing but folders. */
async function removeEmpty(root: string, path: string): Promise<void> {
  for (const name of await readdir(onDisk(root, path), 'latin1')) await removeEmpty(root, `${path}/${name}`)
  await rmdir(onDisk(root, path))
}

/** Brings each path to one of its versions, and returns those that hold neither. Safe to repeat. */
async function replay(
  root: string,
  folder: string,
  entries: readonly FileVersions[],
  to: 'old' | 'new',
): Promise<Set<string>> {
  const from = to === 'new' ? 'old' : 'new'
  const skipped = new Set<string>()
  const isDue = async (entry: FileVersions): Promise<boolean> => {
    const now = await fingerprint(root, entry.path)
    if (now !== entry[from] && now !== entry[to]) skipped.add(entry.path)
    return now === entry[from]
  }
  const siblingOf = (path: string): string => join(dirname(path), `.muster-${digest(path)}`)
  await each(entries, async ({ path }) => {
    if (await inspectInside(root, siblingOf(path))) await rm(onDisk(root, siblingOf(path)))
  })
  // Deletions come first, to make room where a file and a directory swap places.
  const deleted = entries.filter((entry) => entry[to] === null)
  await each(deleted, async (entry) => (await isDue(entry)) && rm(onDisk(root, entry.path)))
  const written = entries.filter((entry) => entry[to] !== null)
  const needed = new Set(written.flatMap(({ path }) => parentsOf(path)))
  for (const parent of [...new Set(deleted.flatMap(({ path }) => parentsOf(path)))].toSorted().toReversed()) {
    if (needed.has(parent) || (await blockingParent(root, parent))) continue
    await rmdir(onDisk(root, parent)).catch(() => 'It still holds something.')
  }
  await each(written, async (entry) => {
    const { path } = entry
    if (!(await isDue(entry))) return
    const isFolder = (await inspectInside(root, path))?.isDirectory()
    if ((await blockingParent(root, path)) || (isFolder && (await filesUnder(root, path)).length > 0)) {
      skipped.add(path)
      return
    }
    if (isFolder) await removeEmpty(root, path)
    const sibling = onDisk(root, siblingOf(path))
    await copyVersion(onDisk(join(folder, to), path), root, siblingOf(path))
    // The file is checked again at the last moment, because an editor may have saved it during the copy.
    await ((await isDue(entry)) ? rename(sibling, onDisk(root, path)) : rm(sibling))
  })
  await flushFolders(root, entries)
  return skipped
}

/** Removes the list first, so that a crash leaves no journal with files missing. */
async function discard(folder: string): Promise<void> {
  await rm(join(folder, 'journal.json'), { force: true })
  await rm(folder, { recursive: true, force: true })
}

/** Carries out the pending journal, if there is one. If a write fails, the others are taken back. */
export async function finishJournal(
  store: GitStore,
  root: string,
): Promise<(WrittenChanges & { journal: ApplyJournal }) | undefined> {
  const folder = pendingFolder(store)
  const journal = await readJournal(folder)
  if (!journal) return discard(folder).then(() => undefined)
  const skipped = await replay(root, folder, journal.entries, 'new').catch(async (error: unknown) => {
    const restored = await replay(root, folder, journal.entries, 'old').then(
      () => true,
      () => false,
    )
    if (restored) await discard(folder)
    const state = restored ? 'Your files are as they were.' : `Both versions of each file are in ${folder}.`
    const what = `Writing to the working tree failed (${messageOf(error)}). ${state}`
    throw refusal('apply_failed', what, 'Remove the cause, then run the command again.', error)
  })
  if (journal.undoes) await discard(journal.undoes)
  if (journal.keepAs) {
    await mkdir(dirname(journal.keepAs), { recursive: true })
    await rename(folder, journal.keepAs)
  } else await discard(folder)
  const changes = journal.entries
    .filter(({ path }) => !skipped.has(path))
    .map(({ path, old, new: next }) =>
      asChange({ path, status: !old ? 'added' : next ? 'modified' : 'deleted' }),
    )
  return { journal, changes, skipped: [...skipped].map(shown) }
}

/** From here on the change happens, whatever becomes of this process. */
export async function publishJournal(store: GitStore, journal: ApplyJournal): Promise<void> {
  const folder = pendingFolder(store)
  for (const side of ['old', 'new']) await flushFolders(join(folder, side), journal.entries)
  await writeDurably(join(folder, 'journal.json'), JSON.stringify(journal))
  await flush(store.directory)
}
