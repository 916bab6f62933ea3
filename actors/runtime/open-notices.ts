import { stateOf } from '../../machines/snapshot.ts'
import type { Notice } from './records.ts'
import type { State } from './state.ts'

/** A notice is open for as long as the machine holds the cause that it reported. Warnings stay. */
export function openNotices(state: State): Notice[] {
  const { root, ledger } = state
  const seen = new Set<number | 'mission'>()
  const isLatest = (subject: number | 'mission') => !seen.has(subject) && seen.add(subject).size > 0
  const isOpen = (notice: Notice) => {
    if (notice.kind === 'warning') return true
    if (notice.kind === 'mission')
      return isLatest('mission') && (stateOf(root!) === 'completed' || root!.context.cause === notice.cause)
    return (
      isLatest(notice.task) &&
      root!.status === 'active' &&
      state.task(notice.task).context.cause === notice.cause
    )
  }
  return ledger.notices.toReversed().filter(isOpen).reverse()
}
