import type { Transfer } from '../../actors/ports/repository.ts'
import { records } from './git.ts'
import type { Difference, GitStore } from './store.ts'
import { withEntries } from './trees.ts'

/** How many lines each file differs by, where it does. A binary file differs wholly. */
async function distances(store: GitStore, from: string, to: string): Promise<Map<string, number>> {
  const counts = await records(store.context, [
    'diff-tree',
    '-r',
    '-z',
    '--no-renames',
    '--numstat',
    from,
    to,
  ])
  return new Map(
    counts.map((record) => {
      const [, added, deleted, path] = /^(\S+)\t(\S+)\t(.*)$/s.exec(record)!
      return [path!, added === '-' ? Infinity : 1 + Number(added) + Number(deleted)]
    }),
  )
}

/**
 * The commit to merge from. Each file is as in `base`, or as in a version that the user was given if theirs is closer
 * to that. So a revision brings only what is new, and work that they have reverted comes again.
 */
export async function mergeBase(
  store: GitStore,
  { base, given = [] }: Omit<Transfer, 'result'>,
  onto: string,
): Promise<string> {
  if (given.length === 0) return base
  const least = await distances(store, base, onto)
  const closest = new Map<string, Difference>()
  for (const version of new Set(given)) {
    const far = await distances(store, version, onto)
    for (const file of await store.differences(base, version)) {
      const distance = far.get(file.path) ?? 0
      // A file that the user has cut short is not one that was deleted.
      if (distance >= (least.get(file.path) ?? 0) || (file.status === 'deleted' && distance > 0)) continue
      least.set(file.path, distance)
      closest.set(file.path, file)
    }
  }
  if (closest.size === 0) return base
  return (
    await store.commit(await withEntries(store, base, [...closest.values()]), base, 'What the user has')
  ).commit
}
