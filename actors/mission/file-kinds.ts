// What a path is for, judged by its name as the common tools judge it.
import picomatch from 'picomatch'

const matcher = (...globs: string[]) => picomatch(globs, { dot: true })

export const isTest = matcher(
  '**/{test,tests,__tests__,spec,specs,testdata,e2e}/**',
  '**/*{.,_,-}{test,spec}.*',
  '**/test{_,-,.}*',
  '**/*{Test,Tests}.{java,kt,cs,swift,php}',
  '**/{__snapshots__/**,conftest.py,tests.py}',
)

const isProse = matcher('**/*.{md,markdown,txt,rst,adoc,pdf,csv,tsv,log,png,jpg,jpeg,gif,webp}')
const isBuildText = matcher('**/{requirements*,constraints*,CMakeLists}.txt', '**/requirements/*.txt')

/** A file that no program's behaviour depends on, so that a reviewer's judgement can stand in for a check. */
export const isReport = (path: string): boolean => isProse(path) && !isBuildText(path)

export const isLockfile = matcher(
  '**/{*.lock,*-lock.json,*-lock.yaml,*-shrinkwrap.json,go.sum,requirements*.txt}',
)

/** A pattern that names a directory takes in all below it. */
export const inScope = (scope: readonly string[]): ((path: string) => boolean) =>
  scope.length === 0 || scope.includes('.')
    ? () => true
    : matcher(...scope.flatMap((pattern) => [pattern, `${pattern.replace(/\/$/, '')}/**`]))
