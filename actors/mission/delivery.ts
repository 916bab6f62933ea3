import { faultText, refusal } from '../../support/refusal.ts'
import { counted, lines, someOf } from '../../support/text.ts'
import type { Driver } from '../runtime/driver.ts'
import type { ResultDelivery, WrittenChanges } from '../ports/repository.ts'
import { headOf } from './services.ts'

/** What a command answers. One that wrote to the user's files also says which. */
export interface CommandResult extends Partial<WrittenChanges> {
  text: string
}

const skippedLine = (skipped: readonly string[]) =>
  skipped.length > 0 && `Left alone, because they changed meanwhile: ${someOf(skipped)}.`

export async function applyResult(driver: Driver, repository: ResultDelivery): Promise<CommandResult> {
  const { state, ledger } = driver
  if (state.missionState !== 'completed')
    throw refusal(
      'not_completed',
      `Mission ${driver.id} is ${state.row.state}, so it has no verified result.`,
      ledger.accepted.length > 0
        ? 'Let it finish, or take the accepted work with "muster apply --branch NAME".'
        : 'See "muster status".',
    )
  const { changes, skipped } = await repository.apply(ledger.missionSpec.base!.commit, headOf(state).commit)
  driver.record({ type: 'delivered', delivery: { how: 'applied', files: changes.length } })
  const text =
    changes.length > 0
      ? `Applied ${counted(changes.length, 'file')}. Nothing is staged.`
      : 'Your files already hold the result.'
  return { text: lines(text, skippedLine(skipped)), changes, skipped }
}

export async function undoApply(driver: Driver, repository: ResultDelivery): Promise<CommandResult> {
  const { changes, skipped } = await repository.undo()
  driver.record({ type: 'delivered', delivery: { how: 'undone', files: changes.length } })
  return {
    text: lines(`Restored ${counted(changes.length, 'file')}.`, skippedLine(skipped)),
    changes,
    skipped,
  }
}

export async function createBranch(
  driver: Driver,
  repository: ResultDelivery,
  name: string,
): Promise<CommandResult> {
  const { state, ledger } = driver
  if (ledger.accepted.length === 0)
    throw refusal('nothing_accepted', `Mission ${driver.id} has no accepted work.`, 'See "muster status".')
  const { commits, warnings } = await repository.branch(name, ledger.missionSpec.base!, headOf(state).commit)
  driver.record({ type: 'delivered', delivery: { how: 'branch', branch: name } })
  return {
    text: lines(
      `Created the branch ${name} with ${counted(commits, 'commit')}. Your checkout is unchanged.`,
      state.missionState !== 'completed' &&
        'The mission is not complete, so the final checks have not passed on it.',
      ...warnings.map(faultText),
    ),
  }
}
