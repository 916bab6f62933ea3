import { execFileSync } from 'node:child_process'
import { mkdirSync, rmSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { scratch } from './scratch.ts'

/** Contents by path; null removes the file. */
export type Files = Record<string, string | Uint8Array | null>

/** Runs Git as a user would, and returns its output without the last line break. */
export function git(directory: string, ...args: string[]): string {
  const identity = ['-c', 'user.name=Test', '-c', 'user.email=test@example.com', '-c', 'commit.gpgsign=false']
  const options = { cwd: directory, encoding: 'utf8', stdio: 'pipe', maxBuffer: Infinity } as const
  return execFileSync('git', [...identity, ...args], options).replace(/\n$/, '')
}

export function writeFiles(directory: string, files: Files): void {
  for (const [name, content] of Object.entries(files)) {
    const path = join(directory, name)
    if (content === null) {
      rmSync(path, { recursive: true, force: true })
    } else {
      mkdirSync(dirname(path), { recursive: true })
      writeFileSync(path, content)
    }
  }
}

/** Commits all that the working tree holds, with `files`. Returns the commit. */
export function commit(root: string, files: Files, subject = 'Edit'): string {
  writeFiles(root, files)
  git(root, 'add', '-A')
  git(root, 'commit', '-q', '--allow-empty', '-m', subject)
  return git(root, 'rev-parse', 'HEAD')
}

/** A repository on branch `main` whose one commit holds `files`, less those that it ignores. */
export function makeRepository(files: Files = {}): string {
  const root = join(scratch(), 'project')
  mkdirSync(root)
  git(root, 'init', '-q', '-b', 'main')
  commit(root, files, 'Start')
  return root
}
