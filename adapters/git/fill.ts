import { mkdir, rm } from 'node:fs/promises'
import { dirname } from 'node:path'
import { git, type Place } from './git.ts'
import { excluding } from './staging.ts'
import { markFilled, spareRereading } from './racy-index.ts'

/** Makes a directory hold `commit` and `kept`, and nothing else. With the index, only what differs is written. */
export async function fill(
  place: Place,
  commit: string,
  reuseIndex: boolean,
  kept: readonly string[],
): Promise<void> {
  const index = place.env!.GIT_INDEX_FILE!
  await Promise.all([mkdir(place.cwd, { recursive: true }), mkdir(dirname(index), { recursive: true })])
  await rm(`${index}.lock`, { force: true })
  if (!reuseIndex) await rm(index, { force: true })
  // Cleaning comes first, so that no attribute file of the last user shapes what is written.
  await git(place, ['clean', '-ffdxq', ...excluding(kept)])
  await spareRereading(place, place, kept)
  await git(place, ['read-tree', '--reset', '-u', commit])
  if (!reuseIndex) await markFilled(place)
}
