import { messageOf } from '../../support/refusal.ts'
import type { ProviderFailure } from './api.ts'

const outage =
  /^(HTTP_4(08|09|25)|INSUFFICIENT_SYSTEM_RESOURCE|RATE_LIMIT|SERVER|STREAM_CLOSED|TRANSPORT|\w*TIMEOUT)$/
const rejected =
  /^(AUTH|INVALID_(CREDENTIAL|REQUEST)|MISSING_CREDENTIAL|NO_ADAPTER|QUOTA|UNKNOWN_MODEL|UNSUPPORTED_\w+)$/

/** Whether the provider cannot serve anybody just now. One release takes DeepSeek's word for that as malformed. */
export const isOutage = ({ code, message }: ProviderFailure): boolean =>
  outage.test(code) || (code === 'MALFORMED_RESPONSE' && message.includes('insufficient_system_resource'))

/** Whether fewer requests at once would help. */
export const isRateLimit = ({ code, status }: ProviderFailure): boolean =>
  code === 'RATE_LIMIT' || status === 503 || status === 529

/** Whether neither another try nor a fresh conversation would help. `OUTAGE` is one that was waited for in vain. */
export const isLasting = (code: string): boolean =>
  rejected.test(code) || code === 'OUTAGE' || (code.startsWith('HTTP_') && !outage.test(code))

/** Whether the request was rejected before a model saw it, so that it cost nothing. */
export const wasFree = ({ code, status = 0 }: ProviderFailure): boolean =>
  status >= 400 || rejected.test(code) || code === 'RATE_LIMIT' || code === 'CONTEXT_WINDOW_EXCEEDED'

/** Whether the host has no such conversation. Early releases give that failure no code. */
export const isNotFound = (error: unknown): boolean => /session .* not found/i.test(messageOf(error))

export function failureCodeOf(error: unknown): string {
  const code = (error as { code?: unknown } | null)?.code
  return typeof code === 'string' ? code : 'UNKNOWN'
}
