// What a path is for, judged by its name as the common tools judge it.
import picomatch from 'picomatch'

const matcher = (...globs: string[]) => picomatch(globs, { dot: true })

export const isTest = matcher(
  '**/{test,tests,__tests__,spec,specs,testdata,e2e}/**',
  '**/*{.,_,-}{test,spec}.*',
  '**/test{_,-,.}*',
  '**/tests.*',
  '**/*{Test,Tests}.{java,kt,cs,swift,php}',
  '**/{__snapshots__/**,conftest.py,*.bats}',
)

export const isLockfile = matcher(
  '**/{*.lock,*-lock.json,*-lock.yaml,*-shrinkwrap.json,go.sum,requirements*.txt}',
)

export const isManifest = matcher(
  '**/{package.json,pyproject.toml,setup.py,setup.cfg,Pipfile,requirements*.txt}',
  '**/requirements/*.txt',
)

/** Parentheses are common in the names of folders, and a directory takes in all below it. */
const within = (patterns: readonly string[]) =>
  matcher(
    ...patterns
      .map((pattern) => pattern.replace(/(?<![?*+@!\\])\(([^()|]*)\)/g, '\\($1\\)').replace(/\/$/, ''))
      .flatMap((pattern) => (pattern === '.' ? ['**'] : [pattern, `${pattern}/**`])),
  )

export const isExclusion = (pattern: string): boolean => /^![^(]/.test(pattern)

/** A pattern that starts with `!` excludes. With no other pattern, all the rest is in scope. */
export function inScope(scope: readonly string[]): (path: string) => boolean {
  const granted = scope.filter((pattern) => !isExclusion(pattern))
  const isGranted = within(granted.length > 0 ? granted : ['**'])
  const isExcluded = within(scope.filter(isExclusion).map((pattern) => pattern.slice(1)))
  return (path) => isGranted(path) && !isExcluded(path)
}
