import { limits } from '../../catalog/limits.ts'
import type { Flag, Submission } from '../facts.ts'
import type { WorkerDepot } from '../ports/repository.ts'
import { isTest } from './file-kinds.ts'

const skip =
  /\.(skip|todo|only|fails)\b|\b(skip|todo|only) *:|\bx(it|test|describe)\(|mark\.(skip|xfail)|@(unittest\.)?skip|\.Skip(Now|f|Test)?\(|skipTest\(|#\[ignore|@(Disabled|Ignore)\b/g

/** Past this many, test files are named as edited without a look for skips. */
const inspected = limits.pathsPerList / 10

/** Names each test file that a submission deletes, skips in or edits. New tests are the usual case. */
export function testEdits({ base, commit, changes }: Submission, depot: WorkerDepot): Promise<Flag[]> {
  const skipsIn = async (revision: string, path: string) =>
    (await depot.read(revision, path))?.match(skip)?.length ?? 0
  const flags = changes
    .filter(({ path }) => isTest(path))
    .map(async ({ path, status }, place): Promise<Flag[]> => {
      if (status === 'deleted') return [{ kind: 'test deleted', subject: path }]
      const skips = place < inspected ? await skipsIn(commit, path) : 0
      if (skips > 0 && skips > (await skipsIn(base, path))) return [{ kind: 'test skipped', subject: path }]
      return status === 'modified' ? [{ kind: 'test edited', subject: path }] : []
    })
  return Promise.all(flags).then((lists) => lists.flat())
}
