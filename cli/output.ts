import { printable } from '../support/printable.ts'
import { styleText } from 'node:util'
import { faultsIn, faultText } from '../support/refusal.ts'

export interface GlobalOptions {
  json?: boolean | undefined
  repo?: string | undefined
}

export interface OutputLine {
  stream: 'stdout' | 'stderr'
  text: string
  /** The prefix is printed in a dim colour. */
  prefix?: string
}

export function print({ stream, text, prefix }: OutputLine): void {
  const before = prefix === undefined ? '' : `${styleText('dim', prefix, { stream: process[stream] })} `
  process[stream].write(`${before}${text}\n`)
}

let emit = print

/** In a host, the lines go to the CLI that started it, which has the terminal. */
export function sendLinesTo(send: (line: OutputLine) => void): void {
  emit = send
}

export const say = (text: string): void => emit({ stream: 'stderr', text: printable(text) })

export const sayDimly = (prefix: string, text: string): void =>
  emit({ stream: 'stderr', text: printable(text), prefix })

/** Prints a command's result: one JSON object with --json, or else its text. */
export function show({ json }: GlobalOptions, value: object, text: () => string): void {
  emit({ stream: 'stdout', text: json ? JSON.stringify(value) : printable(text()) })
}

/** These codes mean that the user's input is wrong, and end with exit code 2. */
const usageCodes =
  /^(?!missing_credentials|unknown_model)(usage|unreadable_document|prompt_file_\w+|path_not_confined|own_config_only|conflicting_fields|not_a_repository|(unknown|missing|invalid|duplicate|too_many)_\w+|cyclic_needs|check_required|noop_check|criterion_uncovered|review_path_missing)$/

/** Reports the error and returns the exit code. */
export function fail({ json }: GlobalOptions, error: unknown): number {
  const faults = faultsIn(error)
  const message = faults.map(faultText).join('\n')
  const { code } = faults[0]!
  say(code === 'internal_error' && error instanceof Error ? `${message}\n${error.stack}` : message)
  if (json) show({ json }, { error: { code, message, faults } }, () => message)
  return usageCodes.test(code) ? 2 : 1
}
