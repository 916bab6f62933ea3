import type { ObjectStore } from '../actors/ports/repository.ts'
import { someOf } from '../support/text.ts'
import type { Changeset, Flag } from './check.ts'
import { isTest } from './file-kinds.ts'
import { changedInterface, hasInterface } from './interfaces.ts'
import { listsDependencies, newDependencies } from './new-dependencies.ts'

/** Of more source files than this, the rest is not looked into. */
const inspected = 100

/** Names what a submission adds to the project's dependencies, and what it changes of its public interface. */
export async function reviewHints(
  { base, commit, changes }: Changeset,
  repository: Pick<ObjectStore, 'read'>,
): Promise<Flag[]> {
  const versionsOf = (path: string) => Promise.all([base, commit].map((each) => repository.read(each, path)))
  const dependencies = changes
    .filter(({ path }) => listsDependencies(path))
    .slice(0, inspected)
    .map(async ({ path }): Promise<Flag[]> => {
      const [before, after] = await versionsOf(path)
      const names = after === undefined ? [] : newDependencies(path, before, after)
      return names.length > 0 ? [{ kind: 'dependency added', subject: path, remark: someOf(names) }] : []
    })
  const interfaces = changes
    .filter(({ path, status }) => status !== 'added' && hasInterface(path) && !isTest(path))
    .slice(0, inspected)
    .map(async ({ path, status }): Promise<Flag[]> => {
      const [before, after] = await versionsOf(path)
      if (before === undefined || (after === undefined && status !== 'deleted')) return []
      const remarks = Object.entries(changedInterface(path, before, after)).flatMap(([how, names]) =>
        names.length > 0 ? `${how}: ${someOf(names, 10)}` : [],
      )
      return remarks.length > 0
        ? [{ kind: 'interface changed', subject: path, remark: remarks.join('; ') }]
        : []
    })
  return (await Promise.all([...dependencies, ...interfaces])).flat()
}
