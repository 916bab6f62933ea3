import { messageOf, Refusal, refusal } from '../../support/refusal.ts'
import { errnoOf } from './disk.ts'
import { GitError } from './git.ts'

/** Gives a failure of Git or the disk a code and a next step. */
export function explain(error: unknown): never {
  if (error instanceof Refusal) throw error
  const cause = messageOf(error).replace(/\s+/g, ' ').trim()
  if (/ENOSPC|EDQUOT|No space left|quota exceeded/.test(cause)) {
    throw refusal('disk_full', `The disk is full (${cause}).`, 'Free some space, then try again.', error)
  }
  if (!(error instanceof GitError) && errnoOf(error) === undefined) throw error
  const what = `Work on the repository failed (${cause}).`
  throw refusal('git_failed', what, 'Remove the cause, then try again.', error)
}
