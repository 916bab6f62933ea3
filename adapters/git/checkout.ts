import { mkdir, rm } from 'node:fs/promises'
import { dirname } from 'node:path'
import { git, type GitContext } from './git.ts'
import { excluding } from './staging.ts'
import { markCheckedOut, skipRereading } from './racy-index.ts'

/** Makes a directory hold `commit` and `keep`, and nothing else. With the index, only what differs is written. */
export async function checkOut(
  context: GitContext,
  commit: string,
  reuseIndex: boolean,
  keep: readonly { path: string }[],
): Promise<void> {
  const kept = keep.map(({ path }) => path)
  const index = context.env!.GIT_INDEX_FILE!
  await Promise.all([mkdir(context.cwd, { recursive: true }), mkdir(dirname(index), { recursive: true })])
  await rm(`${index}.lock`, { force: true })
  if (!reuseIndex) await rm(index, { force: true })
  // Cleaning comes first, so that no attribute file left by the last job shapes what is written.
  await git(context, ['clean', '-ffdxq', ...excluding(kept)])
  await skipRereading(context, context, kept)
  await git(context, ['read-tree', '--reset', '-u', commit])
  if (!reuseIndex) await markCheckedOut(context)
}
