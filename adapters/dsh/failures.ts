import { messageOf } from '../../support/refusal.ts'
import type { ProviderFailure } from './api.ts'

const transient =
  /^(EMPTY_RESPONSE|HTTP_408|MALFORMED_RESPONSE|PI_AI_ERROR|RATE_LIMIT|SERVER|STREAM_CLOSED|TRANSPORT|\w*TIMEOUT)$/
const rejected =
  /^(AUTH|CONTEXT_WINDOW_EXCEEDED|INVALID_(CREDENTIAL|REQUEST)|MISSING_CREDENTIAL|NO_ADAPTER|QUOTA|RATE_LIMIT|UNKNOWN_MODEL|UNSUPPORTED_\w+)$/

/** Whether the same request may succeed a moment later. */
export const isTransient = (code: string): boolean => transient.test(code)

/** Whether the request was rejected before a model saw it, so that it cost nothing. */
export const wasFree = ({ code, status = 0 }: ProviderFailure): boolean =>
  status >= 400 || rejected.test(code)

/** Whether the host has no such conversation. Early releases give that failure no code. */
export const isNotFound = (error: unknown): boolean => /session .* not found/i.test(messageOf(error))

export function failureCodeOf(error: unknown): string {
  const code = (error as { code?: unknown } | null)?.code
  return typeof code === 'string' ? code : 'UNKNOWN'
}
