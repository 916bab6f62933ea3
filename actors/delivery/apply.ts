import { refusal } from '../../support/refusal.ts'
import { counted, lines, someOf } from '../../support/text.ts'
import type { CommandResult } from '../mission/command-result.ts'
import { givenOf } from '../runtime/deliveries.ts'
import type { State } from '../runtime/state.ts'
import { checksFor, confirm, notNeeded, type DeliveryContext } from './confirm.ts'
import { commitsOf, givenBefore, select, type ResultChoice } from './selection.ts'

export interface ApplyRequest extends ResultChoice {
  /** False: files that no check has seen are delivered as they are. */
  check?: boolean | undefined
}

function notCompleted({ row, ledger: { results, accepted } }: State) {
  const next =
    results.length > 0
      ? `Let it finish, or take the result from before with "muster apply --result ${results.length}".`
      : accepted.length > 0
        ? 'Let it finish, or take accepted work with "muster apply --task TASK" or "--branch NAME".'
        : 'See "muster status".'
  return refusal('not_completed', `Mission ${row.id} is ${row.state}, so it has no verified result.`, next)
}

export async function applyResult(context: DeliveryContext, request: ApplyRequest): Promise<CommandResult> {
  const { driver, repository } = context
  if (driver.ledger.accepted.length === 0) throw notCompleted(driver.state)
  const selection = await select(driver.state, repository, request)
  const { base, head, isVerified, isPart } = selection
  if (!isVerified && !isPart) throw notCompleted(driver.state)
  const tasks = new Set(givenOf(selection).tasks)
  if (!isPart && driver.ledger.deliveries.applied.some((each) => !tasks.isSupersetOf(new Set(each.tasks))))
    throw refusal(
      'later_result_applied',
      'Later work of this mission is applied, and would stay.',
      'Take it back with "muster undo" first.',
    )
  const given = commitsOf(givenBefore(driver.ledger, selection))
  const write = (checked?: string[]) => repository.apply(base.commit, head.commit, { given, checked })

  let written = await write(
    checksFor(context, selection).length === 0 ? undefined : isVerified ? [head.tree] : [],
  )
  const { unchecked } = written
  const { failure, remark, ...unverified } = unchecked
    ? await confirm(context, selection, unchecked, request.check)
    : notNeeded
  if (failure)
    throw refusal(
      'apply_check_failed',
      `Nothing was written, because ${isPart ? 'on those tasks alone with your files' : 'your files have changed since the mission began, and with the result'} ${failure}`,
      `${isPart ? 'Take more tasks' : 'Have the team fit it to your files with `muster sync`'}, or write it unverified with --no-check.`,
    )
  if (unchecked) written = await write(request.check === false ? undefined : [unchecked.tree])
  if (written.unchecked)
    throw refusal(
      'apply_interrupted',
      'Your files changed while the checks ran.',
      'Nothing was written. Run the command again.',
    )

  const { changes, skipped } = written
  driver.record({
    type: 'delivered',
    delivery: { how: 'applied', files: changes.length, ...unverified },
    given: givenOf(selection),
  })
  const install = changes.length > 0 ? await repository.installer(head.commit) : undefined
  const text = lines(
    changes.length > 0
      ? `Applied ${counted(changes.length, 'file')}. Nothing is staged.`
      : 'Your files already hold the result.',
    selection.remark,
    remark,
    skipped.length > 0 && `Left alone, because they changed meanwhile: ${someOf(skipped)}.`,
    install && `The dependencies have changed. Install them with: ${install}`,
  )
  return { text, changes, skipped, ...unverified, ...(install && { install }) }
}

export async function undoApply({ driver, repository }: DeliveryContext): Promise<CommandResult> {
  const { changes, skipped } = await repository.undo()
  const left = skipped.length
  driver.record({
    type: 'delivered',
    delivery: { how: 'undone', files: changes.length, ...(left > 0 && { left }) },
  })
  const text = lines(
    `Restored ${counted(changes.length, 'file')}.`,
    left > 0 &&
      `The undo is partial. Left alone, because they changed meanwhile: ${someOf(skipped)}. Take those edits back, and undo again to finish.`,
  )
  return { text, changes, skipped, ...(left > 0 && { partial: true }) }
}
