// What is known of a check once it has run, and what that counts for.
import type { Change } from '../actors/ports/repository.ts'

/** One run of a command on a tree. */
export interface CheckRun {
  readonly command: string
  readonly tree: string
  /** `fault` means that it could not run, which says nothing about the work. */
  readonly outcome: 'green' | 'red' | 'fault'
  /** The program that it did not find. */
  readonly missing?: string
  readonly exitCode: number | null
  readonly output: string
  readonly ms: number
}

/** A run, with what it says about one submission. */
export interface CheckResult extends CheckRun {
  /** Set for a mission check that was red before this work too. */
  readonly excused?: true
  /** For an excused check: how its output ended before, and the tests that it names as failing only now. */
  readonly earlier?: { output: string; newFailures: string[] }
  /** Green, but it says nothing about this work: a mission check beside a report, or another task's check. */
  readonly unrelated?: true
  /** It ran under its original definition, in which these files are as they were. */
  readonly original?: string[]
  /** How the submitted tests fare on the old code. */
  readonly failFirst?: 'evidence' | 'no evidence' | 'inconclusive'
}

/** Something in a submission that the reviewer and the report must name. */
export interface Flag {
  readonly kind:
    'test deleted' | 'test skipped' | 'test edited' | 'check changed' | 'check dropped' | 'nothing changed'
  readonly subject: string
  /** What makes it less alarming. */
  readonly remark?: string
}

/** What a submission's `commit` changes in the commit `base`. */
export interface Changeset {
  base: string
  commit: string
  changes: Change[]
}

export const isFailure = ({ outcome, excused }: CheckResult): boolean => outcome === 'red' && !excused

/** Whether work has a check behind it. If not, a reviewer's evidence must stand in. */
export const isVouchedFor = (checks: readonly CheckResult[]): boolean =>
  checks.some(({ outcome, unrelated }) => outcome === 'green' && !unrelated)
