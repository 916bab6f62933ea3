import { utimes } from 'node:fs/promises'
import { join } from 'node:path'
import { stamp } from './copies.ts'
import { globFor, ifPresent, inspect, tool } from './disk.ts'
import { git, joinRaw, raw, records, type Place } from './git.ts'

// Git compares times in whole seconds, so it reads again each file that is as young as the index:
// after a first checkout, all of them. The file system's finer clock tells which ones need that.

/** About a thousand entries. Fewer are read again faster than they are sorted out. */
const worthwhileBytes = 64 * 1024

const indexOf = (place: Place): string => place.env!.GIT_INDEX_FILE!
const filledFile = (place: Place): string => `${indexOf(place)}.filled`

/** To call when Git has just written every file. */
export const markFilled = (place: Place): Promise<void> => stamp(filledFile(place))

/** Makes the next command trust every entry whose file looks unchanged. */
export async function vouchFor(place: Place): Promise<void> {
  const soon = Date.now() / 1000 + 2
  await ifPresent(utimes(indexOf(place), soon, soon))
}

/**
 * If the index of `filled` is young, has the next command in `place`, whose index is that one or a copy,
 * read only the files that were touched since. `skipped` holds no tracked files. Returns whether it did.
 */
export async function spareRereading(
  filled: Place,
  place: Place,
  skipped: readonly string[],
): Promise<boolean> {
  const [index, mark] = await Promise.all([inspect(indexOf(filled)), inspect(filledFile(filled))])
  if (!index || !mark || index.size < worthwhileBytes) return false
  if (Math.floor(index.mtimeMs / 1000) > Math.floor(mark.mtimeMs / 1000)) return false
  const pruned = ['.git', ...skipped].flatMap((path) => [
    '-path',
    globFor(join(place.cwd, path)),
    '-prune',
    '-o',
  ])
  const search = [place.cwd, ...pruned, '-cnewer', filledFile(filled), '!', '-type', 'd', '-print0']
  const found = await tool('find', search, { encoding: 'latin1' }).catch(() => undefined)
  if (found === undefined) return false
  await vouchFor(place)
  if (found === '') return true
  const touched = new Set(found.split('\0').map((path) => path.slice(raw(place.cwd).length + 1)))
  const entries = await records(place, ['ls-files', '-z', '-s'])
  // Entered anew, an entry has no times, and so never looks unchanged.
  const input = joinRaw(entries.filter((entry) => touched.has(entry.slice(entry.indexOf('\t') + 1))))
  await git(place, ['update-index', '-z', '--index-info'], { input })
  await vouchFor(place)
  return true
}
