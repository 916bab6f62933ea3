import type { Fact } from '../../actors/runtime/facts.ts'
import type { Input } from '../../machines/messages.ts'

/** What an entry of an earlier format says in the next. Of its inputs, the first that the machines take counts. */
export interface Translation {
  inputs: Input[]
  facts: Fact[]
}

/** JSON of an earlier format, which today's types do not describe. */
// eslint-disable-next-line @typescript-eslint/no-explicit-any
export type Old = any
