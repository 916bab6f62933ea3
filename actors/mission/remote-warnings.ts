import { posix } from 'node:path'
import type { Fault } from '../../support/refusal.ts'
import type { MissionRepository } from '../ports/repository.ts'

const gap = (what: string): Fault => ({
  code: 'not_on_workers',
  what,
  next: "If a task needs that content, fetch it in the plan's setup, or run the mission without remote.",
})

/** Warns of the content that a commit only points to, and that a push therefore does not carry to workers. */
export async function leftBehind(repository: MissionRepository, commit: string): Promise<Fault[]> {
  const files = await repository.files(commit)
  const anyHolds = async (name: string, line: RegExp) => {
    for (const path of files.filter((each) => posix.basename(each) === name))
      if (line.test((await repository.read(commit, path)) ?? '')) return true
    return false
  }
  const faults = []
  if (await anyHolds('.gitmodules', /^\s*\[submodule\b/m))
    faults.push(gap('The project has submodules, which stay empty on remote workers.'))
  if (await anyHolds('.gitattributes', /^[^#\n]*[ \t]filter=lfs(\s|$)/m))
    faults.push(gap('The project uses Git LFS, and remote workers get only the pointers to those files.'))
  return faults
}
