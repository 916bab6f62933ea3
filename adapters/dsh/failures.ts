import { messageOf } from '../../support/refusal.ts'
import type { Failure } from './api.ts'

const transient =
  /^(EMPTY_RESPONSE|HTTP_408|MALFORMED_RESPONSE|PI_AI_ERROR|RATE_LIMIT|SERVER|STREAM_CLOSED|TRANSPORT|\w*TIMEOUT)$/
const turnedAway =
  /^(AUTH|CONTEXT_WINDOW_EXCEEDED|INVALID_(CREDENTIAL|REQUEST)|MISSING_CREDENTIAL|NO_ADAPTER|QUOTA|RATE_LIMIT|UNKNOWN_MODEL|UNSUPPORTED_\w+)$/

/** Whether the same request may succeed a moment later. */
export const isTransient = (code: string): boolean => transient.test(code)

/** Whether the request was turned away before a model saw it, so that it cost nothing. */
export const wasFree = ({ code, status = 0 }: Failure): boolean => status >= 400 || turnedAway.test(code)

/** Whether the host has no such conversation. Early releases give that failure no code. */
export const isNotFound = (error: unknown): boolean => /session .* not found/i.test(messageOf(error))

export function codeOf(error: unknown): string {
  const code = (error as { code?: unknown } | null)?.code
  return typeof code === 'string' ? code : 'UNKNOWN'
}
