import { excerpt } from '../../support/text.ts'
import { isFailure, type CheckResult } from '../../verification/check.ts'
import type { Job } from '../../machines/messages.ts'
import type { Fact } from '../runtime/facts.ts'
import type { Ledger } from '../runtime/ledger.ts'
import { whoseCheck } from '../view/evidence.ts'

/** A check that could not run says nothing about the work, unless another is red anyway. */
export function troubleIn(ledger: Ledger, job: Job, checks: readonly CheckResult[]): Fact | undefined {
  const fault = checks.find(({ outcome }) => outcome === 'fault')
  if (!fault || (job.kind !== 'verify' && checks.some(isFailure))) return undefined
  const whose = whoseCheck(ledger, fault.command, job.task)
  const text = `\`${fault.command}\`: ${excerpt(fault.output, 1500).trimEnd()}\n${whose}`
  return { type: 'trouble', task: job.task, text, cause: fault.cause }
}
