import { refusal } from '../../support/refusal.ts'
import type { ObjectStore } from '../ports/repository.ts'
import type { State } from '../runtime/state.ts'
import { resultNumbered } from './versions.ts'

export interface DiffChoice {
  result?: number | undefined
  /** Only what has changed since the result before. */
  last?: boolean | undefined
}

export interface DiffRange {
  base: string
  commit: string
}

/** The accepted work, or a verified result. Null for a draft. */
export async function diffRange(
  state: State,
  objects: ObjectStore,
  { result, last }: DiffChoice,
): Promise<DiffRange | null> {
  const { ledger } = state
  if (!ledger.launched) return null
  const { base, head } = result === undefined ? ledger.version : resultNumbered(state, result)
  if (!last) return { base: base.commit, commit: head.commit }
  const earlier = ledger.results.slice(0, result).findLast((each) => each.head.commit !== head.commit)
  if (!earlier)
    throw refusal(
      'unknown_result',
      'There is no earlier result to compare with.',
      'A revision or a sync makes a new one.',
    )
  if (earlier.base.commit === base.commit) return { base: earlier.head.commit, commit: head.commit }
  // A sync lies between them. The user's changes to other files are not the result's.
  const changes = await Promise.all([
    objects.changes(base.commit, head.commit),
    objects.changes(earlier.base.commit, earlier.head.commit),
  ])
  const before = await objects.overlay(
    head.commit,
    earlier.head.commit,
    changes.flat().map(({ path }) => path),
  )
  return { base: before.commit, commit: head.commit }
}
