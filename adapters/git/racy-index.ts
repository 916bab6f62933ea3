import { utimes } from 'node:fs/promises'
import { join } from 'node:path'
import { stamp } from './dependency-copies.ts'
import { globFor, ifPresent, inspect, runProgram } from './disk.ts'
import { git, joinRaw, raw, records, type GitContext } from './git.ts'

// Git compares times in whole seconds, so it reads again each file from the same second as the index ("racy Git").
// After a first checkout that is every file. The file system's finer clock tells which ones really need it.

/** This is about a thousand entries. For fewer, reading every file again is the faster way. */
const worthwhileBytes = 64 * 1024

const indexOf = (context: GitContext): string => context.env!.GIT_INDEX_FILE!
const checkoutStamp = (context: GitContext): string => `${indexOf(context)}.filled`

/** Call this when Git has just written every file. */
export const markCheckedOut = (context: GitContext): Promise<void> => stamp(checkoutStamp(context))

/** Makes the next command trust every entry whose file looks unchanged. */
export async function trustIndex(context: GitContext): Promise<void> {
  const soon = Date.now() / 1000 + 2
  await ifPresent(utimes(indexOf(context), soon, soon))
}

/**
 * If the index of `source` is racy, has the next command in `context`, whose index is that one or a copy,
 * read only the files that were touched since. `skipped` holds no tracked files. Returns whether it did.
 */
export async function skipRereading(
  source: GitContext,
  context: GitContext,
  skipped: readonly string[],
): Promise<boolean> {
  const [index, mark] = await Promise.all([inspect(indexOf(source)), inspect(checkoutStamp(source))])
  if (!index || !mark || index.size < worthwhileBytes) return false
  if (Math.floor(index.mtimeMs / 1000) > Math.floor(mark.mtimeMs / 1000)) return false
  const pruned = ['.git', ...skipped].flatMap((path) => [
    '-path',
    globFor(join(context.cwd, path)),
    '-prune',
    '-o',
  ])
  const search = [context.cwd, ...pruned, '-cnewer', checkoutStamp(source), '!', '-type', 'd', '-print0']
  const found = await runProgram('find', search, { encoding: 'latin1' }).catch(() => undefined)
  if (found === undefined) return false
  await trustIndex(context)
  if (found === '') return true
  const touched = new Set(found.split('\0').map((path) => path.slice(raw(context.cwd).length + 1)))
  const entries = await records(context, ['ls-files', '-z', '-s'])
  // An entry that is added again has no times, so Git never takes it for unchanged.
  const input = joinRaw(entries.filter((entry) => touched.has(entry.slice(entry.indexOf('\t') + 1))))
  await git(context, ['update-index', '-z', '--index-info'], { input })
  await trustIndex(context)
  return true
}
