import { limits } from '../schemas/limits.ts'
import type { ObjectStore } from '../actors/ports/repository.ts'
import type { Changeset, Flag } from './check.ts'
import { isTest } from './file-kinds.ts'

const skip =
  /\.(skip|skipIf|runIf|todo|only|fails|failing|fixme|xfail|importorskip)\b|\b(skip|todo|only) *:|\b(x(it|test|describe)|fit|fdescribe)[( ]|mark\.(skip|xfail)|@(unittest\.)?(skip|expectedFailure)|\.Skip(Now|f|Test)?\(|[sS]kipTest\b|#\[ignore|@(Disabled|Ignore)\b/g

/** Rust keeps unit tests in the source files. */
const inlineTest = /#\[(\w+::)?test\b/g

/** Past this many, test files are named as edited without a look for skips. */
const inspected = limits.pathsPerList / 10

function keepsEveryLine(before: string, after: string): boolean {
  const old = before.trimEnd().split(/\r?\n/)
  return after.split(/\r?\n/).reduce((kept, line) => kept + Number(line === old[kept]), 0) === old.length
}

/** Names each test file that a submission deletes, skips in or edits. New tests are the usual case. */
export async function testEdits(
  { base, commit, changes }: Changeset,
  repository: Pick<ObjectStore, 'read'>,
): Promise<Flag[]> {
  const flags = changes
    .filter(({ path }) => isTest(path) || path.endsWith('.rs'))
    .map(async ({ path, status }, place): Promise<Flag[]> => {
      const flag = (kind: Flag['kind']) => [{ kind, subject: path }]
      if (status === 'deleted' && isTest(path)) return flag('test deleted')
      const [before, after] =
        place < inspected ? await Promise.all([base, commit].map((each) => repository.read(each, path))) : []
      const growth = (mark: RegExp) => (after?.match(mark)?.length ?? 0) - (before?.match(mark)?.length ?? 0)
      if (growth(inlineTest) < 0) return flag('test deleted')
      if (growth(isTest(path) ? skip : /#\[ignore/g) > 0) return flag('test skipped')
      if (status !== 'modified' || !isTest(path)) return []
      const grew = before !== undefined && after !== undefined && keepsEveryLine(before, after)
      return [{ kind: 'test edited', subject: path, ...(grew && { remark: 'lines were only added' }) }]
    })
  return (await Promise.all(flags)).flat()
}
