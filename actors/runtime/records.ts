// The parts of a ledger.
import type { Budget } from '../../schemas/budget.ts'
import type { Job, MemberJob, MissionCause, RunCause, TaskCause } from '../../machines/messages.ts'
import type { Fault } from '../../support/refusal.ts'
import type { AgentResult, Switch } from './run-facts.ts'
import type { CheckResult, CheckRun, Flag } from '../../verification/check.ts'
import type { Landed, Member, PlanPreview, Submission, TaskSpec, ToolRun, Verdict, Work } from './facts.ts'
import type { Outage, Route } from '../ports/host.ts'
import type { Choice, ProjectSnapshot, Revision } from '../ports/repository.ts'
import type { Usage } from './usage.ts'

/** One submission and what became of it. */
export interface Round extends Submission {
  at: number
  checks: CheckResult[]
  flags: Flag[]
  verdict: Verdict | null
  /** How many of the task's notes its author was given with the assignment. */
  notesBefore: number
  /** The task changed after this was submitted. */
  amended?: true
  /** The files that did not merge, or the checks that were red once they had. */
  conflict: { files: string[]; choices: Choice[]; checks: CheckResult[] } | null
  /** What the author was given after that conflict. */
  toResolve?: Work | undefined
}

export interface Finding {
  task: number
  by: number
  text: string
  runs: ToolRun[]
  /** False for a reviewer's own evidence. */
  authored: boolean
  /** An author's finding that no rejection has settled. */
  judgeable: boolean
  challenges: { by: number; text: string }[]
}

export interface TaskRecord {
  index: number
  spec: TaskSpec
  rounds: Round[]
  work: Work | null
  /** The job that `work` last came from. A repeated save must not put older files back. */
  savedBy: number
  merged: Revision | null
  /** Its commit was checked only together with later ones. */
  inGroup?: true | undefined
  /** A sync has moved its commit, so it was never checked where it stands. */
  isMoved?: true
  /** After a sync, the task whose commit holds its work. */
  carriedBy?: number | undefined
  successor: number | null
  /** Checks that it, or a task that it replaces, once had and no longer has. */
  dropped: string[]
  notes: string[]
  /** How many notes there were when its latest author began. */
  notesGiven: number
  findings: number[]
  trouble: string
  /** What is wrong with the machine, if that is the trouble. */
  machineCause?: string | undefined
  /** The limit that it last ran into. */
  reached?: keyof Budget | undefined
  /** How many conversations were given up, and whose was the last. A replacement starts a fresh one. */
  abandoned: Record<MemberJob['kind'], number> & { member: number | null }
  usage: Usage
  /** The time that members have spent on it, in jobs that are over. */
  ms: number
  switches: Switch[]
  /** Its latest job came to nothing. */
  failed?: boolean
  /** These three are kept for the agent of a run. It has not begun while `route` is undefined. */
  route?: Route | null
  answer?: AgentResult
  failure?: Fault | undefined
}

export interface Draft {
  revision: number
  plan: unknown
  faults: Fault[]
  /** The user has had a hand in it. */
  edited: boolean
  /** Only the user may launch it. */
  held: boolean
  /** Absent while it has faults. */
  preview?: PlanPreview
}

/** A head, and how it came about. */
export interface Version {
  base: ProjectSnapshot
  head: Revision
  history: Landed[]
  /** The mission's checks on `base`. */
  baseline: CheckRun[] | null
}

export interface MemberRecord extends Member {
  /** The route of its latest request. */
  route: Route | null
  mail: { from: string | null; text: string; job?: number | undefined }[]
}

export type JobRecord = Job & {
  /** Any sleep since then has moved it forward. */
  startedAt: number
  /** What it waits for, and since when. */
  waiting?: (Outage & { since: number }) | null
  /** The remote worker that runs it. */
  place?: string
}

export type Notice = { id: number; at: number; told: boolean } & (
  | { kind: 'task'; task: number; cause: TaskCause }
  | { kind: 'mission'; cause: MissionCause | RunCause | 'completed' }
  | { kind: 'warning'; code: string; message: string; urgent: boolean }
)

export interface DecisionRecord {
  at: number
  action: string
  task: number | null
  reason: string
  by: string
}
