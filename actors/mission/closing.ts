// What is said of a mission that is complete.
import { bullets, clip, counted, firstLine, paragraphs } from '../../support/text.ts'
import type { State } from '../runtime/state.ts'
import { flagLine } from '../view/evidence.ts'
import { usageLine } from '../view/text.ts'

/** Research ends in an answer, which the primary has to put together. Of other work it could only repeat the summaries. */
export const isSelfExplanatory = ({ row, ledger }: State): boolean =>
  row.kind === 'mission' &&
  row.state === 'completed' &&
  ledger.accepted.every(({ spec }) => spec.kind !== 'research')

export const headingOf = ({ row }: State): string => `Muster mission ${row.id} ("${firstLine(row.goal)}")`

export function workDone({ ledger: { accepted } }: State): string {
  const listed = accepted.slice(-20)
  const flags = accepted.flatMap(({ rounds }) => rounds.at(-1)?.flags ?? [])
  return paragraphs(
    bullets(
      'What the authors wrote when they submitted:',
      listed.map(
        ({ spec, rounds }) => `${spec.id}: ${clip(rounds.at(-1)?.summary ?? '', 8000 / listed.length)}`,
      ),
    ),
    bullets(
      'Changes to tests, checks, dependencies and interfaces, which the reviewers saw:',
      flags.slice(0, 10).map(flagLine),
    ),
  )
}

export function completion(state: State): string {
  const { accepted, final, usage } = state.ledger
  const basis = final?.length
    ? `${counted(final.length, 'check')} green on the result`
    : 'on review, as there are no checks'
  return paragraphs(
    `${headingOf(state)}. It is complete: ${counted(accepted.length, 'task')} accepted, ${basis}. ${usageLine(usage)}.`,
    workDone(state),
  )
}
