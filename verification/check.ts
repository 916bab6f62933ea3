// What is known of a check once it has run, and what that counts for.
import type { Change } from '../actors/ports/repository.ts'
import type { Obstacle } from './obstacles.ts'

/** A failure that another run on the same tree did not repeat. */
export interface Flake {
  readonly output: string
  /** Another check ran beside the failed run, so from then on this one runs alone. */
  readonly beside: boolean
  /** It is known to happen without the work that was being checked. */
  readonly older: boolean
}

/** One run of a command on a tree. */
export interface CheckRun {
  readonly command: string
  readonly tree: string
  /** `fault` means that it could not run, which says nothing about the work. */
  readonly outcome: 'green' | 'red' | 'fault'
  /** The program that it did not find. */
  readonly missing?: string
  /** For a fault: what is wrong with the machine, and what mends it. The same cause has the same words. */
  readonly cause?: string
  readonly flaky?: Flake
  /** What its output points to, whether or not that made it fail. */
  readonly obstacles?: Obstacle[]
  /** The project's files that it changed. */
  readonly rewrites?: string[]
  readonly exitCode: number | null
  readonly output: string
  /** The file with a failure's whole output, on the machine that ran it. */
  readonly log?: string
  readonly ms: number
}

/** A run's outcome, and all that explains it. */
export type Finding = Omit<CheckRun, 'command' | 'tree' | 'ms'>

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
    | 'test deleted'
    | 'test skipped'
    | 'test edited'
    | 'check changed'
    | 'check dropped'
    | 'nothing changed'
    | 'conflict settled'
    | 'dependency added'
    | 'interface changed'
  readonly subject: string
  /** Its details, or what makes it less alarming. */
  readonly remark?: string
}

/** What a submission's `commit` changes in the commit `base`. */
export interface Changeset {
  base: string
  commit: string
  changes: Change[]
}

export const flakeText = ({ beside, older }: Flake): string =>
  `It failed${beside ? ' beside another check' : ''}, and then passed on the same files${beside ? ' alone, as it now always runs' : ''}. ${
    older
      ? 'No task is to blame.'
      : 'It was not seen to fail without this work, which may have brought that in.'
  }`

export const isFailure = ({ outcome, excused }: CheckResult): boolean => outcome === 'red' && !excused

export const holds = (check: CheckResult): boolean => check.outcome !== 'fault' && !isFailure(check)

/** Whether work has a check behind it. If not, a reviewer's evidence must stand in. */
export const isVouchedFor = (checks: readonly CheckResult[]): boolean =>
  checks.some(({ outcome, unrelated }) => outcome === 'green' && !unrelated)
