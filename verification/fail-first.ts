import { failedAssertion, failedLoad, missingModule } from './check-output.ts'
import type { CheckResult, CheckRun } from './check.ts'

/** Reads a run of the new tests on the old code. Only a test that ran and failed shows that it can. */
export function evidenceOf({ outcome, exitCode, output }: CheckRun): NonNullable<CheckResult['failFirst']> {
  if (outcome === 'green') return 'no evidence'
  if (outcome === 'fault' || exitCode === null || exitCode >= 126) return 'inconclusive'
  if (failedAssertion.test(output)) return 'evidence'
  return missingModule.test(output) || failedLoad.test(output) ? 'inconclusive' : 'evidence'
}

/** How a submission's tests can fare on the old code, for a reviewer and in the report. */
export const onOldCode = {
  evidence: 'evidence (with the submitted tests it fails on the old code)',
  'no evidence': 'no evidence (with the submitted tests it passes on the old code too)',
  inconclusive: 'inconclusive (the submitted tests cannot load on the old code)',
}
