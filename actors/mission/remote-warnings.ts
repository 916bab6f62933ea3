import { posix } from 'node:path'
import type { Fault } from '../../support/refusal.ts'
import type { ObjectStore } from '../ports/repository.ts'

const notOnWorkers = (what: string): Fault => ({
  code: 'not_on_workers',
  what,
  next: "If a task needs that content, fetch it in the plan's setup, or run the mission without remote.",
})

/** Warns of the content that a commit only points to, and that a push therefore does not carry to workers. */
export async function remoteWarnings(objects: ObjectStore, commit: string): Promise<Fault[]> {
  const files = await objects.files(commit)
  const anyHolds = async (name: string, line: RegExp) => {
    for (const path of files.filter((each) => posix.basename(each) === name))
      if (line.test((await objects.read(commit, path)) ?? '')) return true
    return false
  }
  const faults = []
  if (await anyHolds('.gitmodules', /^\s*\[submodule\b/m))
    faults.push(notOnWorkers('The project has submodules, which stay empty on remote workers.'))
  if (await anyHolds('.gitattributes', /^[^#\n]*[ \t]filter=lfs(\s|$)/m))
    faults.push(
      notOnWorkers('The project uses Git LFS, and remote workers get only the pointers to those files.'),
    )
  return faults
}
