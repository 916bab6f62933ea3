// What the CLI and the host that it started tell each other.
import type { Fault } from '../../../support/refusal.ts'

export const requestFlag = '--muster-request'
export const interruptMessage = 'muster:interrupt'

/** The content of the file that `requestFlag` names. */
export interface Launch {
  request: unknown
  release: string
  userHome: string
  /** The CLI's working directory. */
  cwd: string
}

export type HostMessage =
  /** Muster has taken over. A host that ends before it says so has failed to start. */
  { type: 'started' } | { type: 'unfit'; fault: Fault } | { type: 'output' | 'question'; value: unknown }

/** The CLI's reply to a question. The host asks one at a time. */
export interface AnswerMessage {
  answer: unknown
}
