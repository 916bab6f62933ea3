import { stateOf } from '../../machines/snapshot.ts'
import type { Notice } from './records.ts'
import type { State } from './state.ts'

/** What is wrong with the machine, if that is why the notice's task cannot be checked. */
export const machineCauseOf = ({ ledger }: State, notice: Notice): string | undefined =>
  notice.kind === 'task' && notice.cause === 'check_faulted'
    ? ledger.task(notice.task).machineCause
    : undefined

/** The open notices. Of those that have one cause on the machine, the first stands for all. */
export function openNotices(state: State): Notice[] {
  const causes = new Set<string>()
  return everyOpenNotice(state).filter((notice) => {
    const cause = machineCauseOf(state, notice)
    return cause === undefined || (!causes.has(cause) && causes.add(cause))
  })
}

/** A notice is open for as long as the machine holds the cause that it reported. Warnings stay. */
export function everyOpenNotice(state: State): Notice[] {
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
