// Whether two folders are the same repository. Muster leaves no mark in one, so it goes by what Git keeps.
import { existsSync, readFileSync, realpathSync, statSync } from 'node:fs'
import { join, resolve } from 'node:path'

function commonDirectoryOf(root: string): string | undefined {
  try {
    const entry = join(root, '.git')
    if (statSync(entry).isDirectory()) return realpathSync(entry)
    const own = resolve(
      root,
      readFileSync(entry, 'utf8')
        .replace(/^gitdir: /, '')
        .trim(),
    )
    const pointer = join(own, 'commondir')
    return realpathSync(existsSync(pointer) ? resolve(own, readFileSync(pointer, 'utf8').trim()) : own)
  } catch {
    return undefined
  }
}

/** A repository that is gone from `other` is taken to be at `root` if that has the commit which it stood at. */
export async function isSameRepository(
  root: string,
  other: string,
  commitThere: () => string | null,
): Promise<boolean> {
  const theirs = commonDirectoryOf(other)
  if (theirs) return theirs === commonDirectoryOf(root)
  const commit = commitThere()
  if (commit === null) return false
  const { git } = await import('./git.ts')
  return git({ cwd: root }, ['cat-file', '-e', commit]).then(
    () => true,
    () => false,
  )
}
