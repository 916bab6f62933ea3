import { mkdtemp } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { messageOf, Refusal, refusal, type Fault } from '../../support/refusal.ts'
import { removeTree } from './disk.ts'
import { git } from './git.ts'
import { rootOf } from './project.ts'
import { takeSnapshot } from './snapshot.ts'
import { GitStore } from './store.ts'

/** Merges need `merge-tree --write-tree`, which came with Git 2.38. */
export async function requireGit(): Promise<void> {
  const next = 'Install Git 2.38 or newer.'
  const version = await git({ cwd: '/' }, ['version']).catch((error: unknown) => {
    throw refusal('git_missing', 'Git is not on the PATH.', next, error)
  })
  const [major = 0, minor = 0] = version.match(/\d+/g)?.map(Number) ?? []
  if (major * 1000 + minor < 2038) throw refusal('git_too_old', `This is ${version}.`, next)
}

/** What would keep a mission from starting in `directory`. It finds out by taking a throwaway snapshot. */
export async function gitFaults(directory: string): Promise<Fault[]> {
  const home = await mkdtemp(join(tmpdir(), 'muster-doctor-'))
  try {
    await requireGit()
    const root = await rootOf(directory)
    await takeSnapshot(new GitStore(home, root, { isThrowaway: true }), root)
    return []
  } catch (error) {
    if (error instanceof Refusal) return [...error.faults]
    const what = `The repository cannot be read (${messageOf(error)}).`
    return [{ code: 'git_failed', what, next: 'Check it with `git status` and `git fsck`.' }]
  } finally {
    await removeTree(home)
  }
}
