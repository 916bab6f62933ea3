import type { Fault } from '../support/refusal.ts'

/** An error makes its subject unusable until the config changes; a warning may pass as the host changes. */
export interface Diagnostic extends Fault {
  severity: 'error' | 'warning' | 'hint'
}

const withSeverity =
  (severity: Diagnostic['severity']) =>
  (code: string, what: string, next: string): Diagnostic => ({ severity, code, what, next })

export const error = withSeverity('error')
export const warning = withSeverity('warning')

export const isError = ({ severity }: Diagnostic): boolean => severity === 'error'
