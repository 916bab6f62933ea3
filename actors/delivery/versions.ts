import { refusal } from '../../support/refusal.ts'
import { counted } from '../../support/text.ts'
import type { Version } from '../runtime/records.ts'
import type { State } from '../runtime/state.ts'

export function resultNumbered({ ledger: { results }, row }: State, number: number): Version {
  const result = results[number - 1]
  if (result) return result
  throw refusal(
    'unknown_result',
    `Mission ${row.id} has no result ${number}.`,
    `It has ${counted(results.length, 'verified result')}, counted from 1.`,
  )
}
