// Tells a write that the sandbox denied from one that would have failed for the user too.
import { accessSync, constants, existsSync, realpathSync, statSync } from 'node:fs'
import { homedir } from 'node:os'
import { dirname, join, relative, resolve } from 'node:path'
import { isOrIsIn } from '../../../support/paths.ts'

export const denial = /permission denied|read-only file system|operation not permitted|\b(EACCES|EROFS)\b/i

const pathsIn = (line: string): string[] =>
  [...line.matchAll(/(?<![\w./-])(?:\.\.)?\/[^\s'"`‘’:,()]+/g)].map(([path]) => path.replace(/\.$/, ''))

/** These hold too much to be opened for one tool. */
const isBroad = (folder: string): boolean =>
  /^(\.cache|\.config|\.local(\/\w+)?|)$/.test(relative(homedir(), folder))

/** The folder that holds the path, if the user could write there. A program is named only as it reports the error. */
function writableByUser(path: string): string | undefined {
  let existing = path
  while (!existsSync(existing)) existing = dirname(existing)
  try {
    accessSync(existing, constants.W_OK)
  } catch {
    return undefined
  }
  const found = statSync(existing)
  if (!found.isDirectory() && found.mode & 0o111) return undefined
  const folder = found.isDirectory() ? existing : dirname(existing)
  return join(realpathSync(folder), isBroad(folder) ? relative(folder, path).split('/')[0]! : '')
}

/** The folders in which `output` says that a write failed. Some tools give the reason a few lines below the path. */
export function deniedPaths(output: string, directory: string, writable: readonly string[]): string[] {
  const all = output.replace(/^\s*(File ".*", line |at .*:\d).*\n/gm, '').split('\n')
  const named = all.flatMap((line, at) => {
    if (!denial.test(line) || /\bwarn(ing)?\b/i.test(line)) return []
    const namesItsOwn = /['"`/]/.test(line)
    const near = all.slice(namesItsOwn ? at : Math.max(0, at - 3), at + 1).map(pathsIn)
    return near.findLast((paths) => paths.length > 0)?.slice(-1) ?? []
  })
  const real = [...new Set(named)]
    .slice(0, 20)
    .flatMap((path) => writableByUser(resolve(directory, path)) ?? [])
  return [...new Set(real)].filter((path) => !writable.some((folder) => isOrIsIn(path, folder)))
}
