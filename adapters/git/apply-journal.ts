import { existsSync } from 'node:fs'
import { mkdir, rename, rm } from 'node:fs/promises'
import { dirname, join } from 'node:path'
import type { WrittenChanges } from '../../actors/ports/repository.ts'
import { allOf } from '../../support/concurrency.ts'
import { messageOf, refusal } from '../../support/refusal.ts'
import { remove } from '../../support/scratch.ts'
import { packLooseVersions, type LooseVersions } from './apply-upgrade.ts'
import { flush, readJson, writeDurably } from './disk.ts'
import { shown } from './git.ts'
import { replay, reversed, type FileVersions } from './replay.ts'
import type { GitStore } from './store.ts'
import { asChange } from './trees.ts'
import { Pack, packIn, sides } from './versions.ts'

// A journal is a folder with a pack of the files' old versions, a pack of their new ones, and a list
// that is published once both are safely on disk.

const format = 2

export interface ApplyJournal<Entry = FileVersions> {
  /** Absent: the store's first. */
  root?: string
  entries: Entry[]
  /** The working tree before and after, as commits. */
  before: string
  after: string
  /** An apply's folder moves here when it is done. */
  keepAs?: string
  /** When an undo is done, this folder of an apply keeps only the files that were `left` or skipped. */
  undoes?: string
  left?: string[]
}

type StoredJournal = (ApplyJournal & { format: number }) | (ApplyJournal<LooseVersions> & { format?: never })

export const pendingFolder = (store: GitStore): string => join(store.directory, 'journal')
const listIn = (folder: string): string => join(folder, 'journal.json')

export async function publish(folder: string, journal: ApplyJournal): Promise<void> {
  await allOf([...sides.map((side) => packIn(folder, side)), folder, dirname(folder)].map(flush))
  await writeDurably(listIn(folder), JSON.stringify({ format, ...journal }))
}

/** A journal of the first format is rewritten in today's. Its files stay until that is on disk. */
export async function readJournal(folder: string): Promise<ApplyJournal | undefined> {
  const stored = await readJson<StoredJournal>(listIn(folder))
  if (!stored) return undefined
  if (stored.format === undefined) {
    const journal = { ...stored, entries: await packLooseVersions(folder, stored.entries) }
    await publish(folder, journal)
    await allOf(sides.map((side) => remove(join(folder, side))))
    return journal
  }
  if (stored.format === format) return stored
  throw refusal(
    'store_newer',
    `A later release wrote the record of an apply in ${folder}.`,
    'Upgrade Muster.',
  )
}

/** Removes the list first, so that a crash leaves no journal with files missing. */
async function discard(folder: string): Promise<void> {
  await rm(listIn(folder), { force: true })
  await remove(folder)
}

async function keepOnly(folder: string, paths: ReadonlySet<string>): Promise<void> {
  const applied = paths.size > 0 ? await readJournal(folder) : undefined
  if (!applied) return discard(folder)
  await publish(folder, { ...applied, entries: applied.entries.filter(({ path }) => paths.has(path)) })
}

/** The working tree that a journal is about. One that is gone has moved to `present`. */
function rootOf(store: GitStore, { root = store.firstRoot }: ApplyJournal, present: string): string {
  return existsSync(join(root, '.git')) ? root : present
}

/** If a write fails, the others are taken back. */
async function carryOut(
  store: GitStore,
  root: string,
  journal: ApplyJournal,
  { isRepeat = false } = {},
): Promise<WrittenChanges> {
  const folder = pendingFolder(store)
  const write = (side: 'old' | 'new', entries: FileVersions[]) =>
    Pack.with(packIn(folder, side), (pack) => replay(root, entries, pack, isRepeat || side === 'old'))
  const skipped = await write('new', journal.entries).catch(async (error: unknown) => {
    const restored = await write('old', journal.entries.map(reversed)).then(
      () => true,
      () => false,
    )
    if (restored) await discard(folder)
    const state = restored ? 'Your files are as they were.' : `Both versions of each file are in ${folder}.`
    const what = `Writing to the working tree failed (${messageOf(error)}). ${state}`
    throw refusal('apply_failed', what, 'Remove the cause, then run the command again.', error)
  })
  if (journal.undoes) await keepOnly(journal.undoes, new Set([...(journal.left ?? []), ...skipped]))
  if (journal.keepAs) {
    await mkdir(dirname(journal.keepAs), { recursive: true })
    await rename(folder, journal.keepAs)
  } else await discard(folder)
  const changes = journal.entries
    .filter(({ path }) => !skipped.has(path))
    .map(({ path, old, new: next }) =>
      asChange({ path, status: !old ? 'added' : next ? 'modified' : 'deleted' }),
    )
  return { changes, skipped: [...skipped].toSorted().map(shown) }
}

/** Carries out the journal that a crash left pending, if there is one. */
export async function finishJournal(
  store: GitStore,
  root: string,
): Promise<(WrittenChanges & { journal: ApplyJournal }) | undefined> {
  const journal = await readJournal(pendingFolder(store))
  if (!journal) return discard(pendingFolder(store)).then(() => undefined)
  return { journal, ...(await carryOut(store, rootOf(store, journal, root), journal, { isRepeat: true })) }
}

/** The pending folder must hold the packs. Once the list is there too, the change outlives this process. */
export async function writeThroughJournal(
  store: GitStore,
  root: string,
  journal: ApplyJournal,
): Promise<WrittenChanges> {
  await publish(pendingFolder(store), journal)
  return carryOut(store, root, journal)
}
