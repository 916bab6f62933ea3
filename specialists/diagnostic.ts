import type { Fault } from '../support/refusal.ts'

/** An error makes its subject unusable until the config changes; a warning may pass as the host changes. */
export interface Diagnostic extends Fault {
  severity: 'error' | 'warning' | 'hint'
}

export const error = (code: string, what: string, next: string): Diagnostic => ({
  severity: 'error',
  code,
  what,
  next,
})

export const warning = (code: string, what: string, next: string): Diagnostic => ({
  ...error(code, what, next),
  severity: 'warning',
})

export const isError = ({ severity }: Diagnostic): boolean => severity === 'error'
