// What the journal records beside the machines' inputs: all the names, text and numbers that they leave out.
import type { Budget } from '../../schemas/budget.ts'
import type { Task } from '../../schemas/plan.ts'
import type { Fault } from '../../support/refusal.ts'
import type { Settings } from '../../schemas/settings.ts'
import type { CheckResult, CheckRun, Flag } from '../../verification/check.ts'
import type { Effect, Input } from '../../machines/messages.ts'
import type { RunFact } from './run-facts.ts'
import type { Outage, Policy, Route, Tokens } from '../ports/host.ts'
import type { Change, Choice, Revision, ProjectSnapshot, WorkOrigin } from '../ports/repository.ts'

/** What a launch fixes. A later change of the config does not reach a running mission. */
export interface MissionSpec {
  goal: string
  criteria: string[]
  checks: string[]
  setup?: string | undefined
  teardown?: string | undefined
  budget: Budget
  settings: Settings
  /** By specialist, for a member who joins later. The empty name is for one who is no specialist. */
  policies: Record<string, Policy>
  /** Null when there is no repository, as for a delegation. */
  base: ProjectSnapshot | null
}

export interface Member {
  name: string
  role?: string | undefined
  specialist?: string | undefined
  policy: Policy
}

export interface TaskSpec extends Task {
  /** A `follow-up` comes of the user's steer, revise or sync. */
  origin: 'plan' | 'owner' | 'member' | 'repair' | 'follow-up'
  replaces?: string
  /** For the task of a sync: the merged files that it starts from, and the tasks whose work only those hold. */
  resolves?: { work: Work; files: string[]; choices: Choice[]; carries: number[] }
}

/** What a draft comes to, with its defaults. */
export interface PlanPreview {
  criteria: string[]
  checks: string[]
  setup?: string | undefined
  tasks: Pick<Task, 'id' | 'objective' | 'needs' | 'checks' | 'scope' | 'acceptance'>[]
  /** Null: the conversation's own model, which only a host knows. */
  members: { name: string; role?: string | undefined; model: string | null }[]
  budget: Budget
}

/** One accepted task in the history of a head. With `carriedBy`, that task's commit holds its work. */
export interface Landed {
  task: number
  head: Revision
  carriedBy?: number | undefined
}

/** Work that the user was given: the change from `base` to `commit`, which is that of these tasks. */
export interface Given {
  base: string
  commit: string
  tasks: number[]
  /** `commit` is the user's files, in which a sync found that work. */
  isSnapshot?: true
  /** `included` are the user's uncommitted files that they asked to have on it. */
  branch?: { name: string; tip: string; included: string[] }
}

/** A call of a host tool, as the host recorded it. */
export interface ToolRun {
  tool: string
  input: string
  ok: boolean
}

/** A task's files so far: `commit`, made on top of the head `base`. */
export interface Work {
  commit: string
  base: string
}

export interface Submission extends Work {
  tree: string
  author: number
  summary: string
  /** For its commit. */
  message?: string | undefined
  changes: Change[]
  deliverables: string[]
}

export interface Verdict {
  by: number
  verdict: 'accept' | 'reject'
  reason: string
  claims: string[]
  runs: ToolRun[]
}

/** A request that may be sent, and the most that it can cost. */
export interface Reservation {
  task: number
  member: number
  route: Route
  most: Tokens
}

/** `left` counts the files that an undo could not restore. `unverified`: the user chose to skip a check. */
export type Delivery =
  | { how: 'applied'; files: number; unverified?: true }
  | { how: 'undone'; files: number; left?: number }
  | { how: 'branch'; branch: string; unverified?: true }

export type Fact =
  | RunFact
  /** `edited`: the user has had a hand in it. `held`: only the user may launch it; if absent, that stays as it was. */
  | { type: 'draft'; plan: unknown; faults: Fault[]; edited?: boolean; held?: boolean | undefined }
  | { type: 'previewed'; preview: PlanPreview }
  | { type: 'launched'; spec: MissionSpec }
  | { type: 'members'; members: Member[] }
  | { type: 'tasks'; tasks: TaskSpec[] }
  | { type: 'amended'; task: number; changes: Partial<TaskSpec> }
  | {
      type: 'spec_amended'
      changes: Partial<
        Pick<MissionSpec, 'criteria' | 'checks' | 'setup' | 'teardown' | 'budget' | 'settings'>
      >
    }
  | { type: 'decision'; action: string; task: number | null; reason: string; by: string }
  /** A criterion that the user added, for one task or for all. */
  | { type: 'required'; text: string; task: number | null }
  /** The work now stands on `base`. `given` is what the user's files held of it. */
  | { type: 'synced'; base: ProjectSnapshot; history: Landed[]; given?: Given | undefined; isWhole: boolean }
  /** The mission goes on in another folder of its repository. */
  | { type: 'moved'; from: string; to: string }
  /** The user's `notify` command has run for the notices up to this count. */
  | { type: 'notified'; notices: number }
  | { type: 'saved'; task: number; job: number; work: Work }
  /** An author's job goes to a remote worker, which may save work that a later process must collect. */
  | { type: 'dispatched'; origin: WorkOrigin }
  | { type: 'located'; job: number; place: string }
  | { type: 'submitted'; task: number; submission: Submission }
  | { type: 'ran'; key: string; run: CheckRun }
  | { type: 'checked'; task: number; checks: CheckResult[]; flags: Flag[] }
  | { type: 'judged'; task: number; verdict: Verdict }
  /** `work` is what the author is given to resolve. */
  | {
      type: 'conflicted'
      task: number
      files: string[]
      choices?: Choice[]
      checks: CheckResult[]
      work?: Work
    }
  | { type: 'deferred'; task: number; behind: number }
  | { type: 'group_failed'; tasks: number[]; commands: string[] }
  /** `inGroup`: the head moves on to a later task's commit in the same step, and only that one was checked. */
  | { type: 'merged'; task: number; head: Revision; inGroup?: true }
  | { type: 'baseline' | 'final'; checks: CheckRun[] }
  /** Why a job could not go on. The next notice about the task, or the mission, quotes it. Tasks can share a `cause`. */
  | { type: 'trouble'; task: number | null; text: string; reached?: keyof Budget; cause?: string | undefined }
  /** For whoever works on the task next: an answer, a handoff, a challenge. */
  | { type: 'note'; task: number; text: string }
  /** With `job`, it is about that job alone and ends with it. Muster's own has no sender. */
  | { type: 'mail'; from: string | null; to: number; text: string; job?: number }
  | { type: 'read'; member: number }
  | { type: 'finding'; task: number; by: number; text: string; runs: ToolRun[]; authored: boolean }
  /** The submission that the task's findings came with was turned down. */
  | { type: 'findings_closed'; task: number }
  | { type: 'challenge'; finding: number; by: number; text: string }
  | { type: 'reserved'; grant: number; reservation: Reservation }
  /** Null: the usage is unknown, so the whole reservation counts. */
  | { type: 'settled'; grant: number; used: Tokens | null }
  /** No model saw the request, so it costs nothing and is no step. */
  | { type: 'released'; grant: number }
  | { type: 'primary'; route: Route; used: Tokens }
  | { type: 'switched'; task: number; member: number; from: Route; to: Route; code: string }
  /** A job waits for its provider, or with null no longer does. */
  | { type: 'waiting'; job: number; outage: Outage | null }
  /** Why the owner could not be told a notice. It is tried again. */
  | { type: 'untold'; text: string }
  /** A notice that asks for no decision. An `urgent` one is told even if the notice beside it has closed. */
  | { type: 'warning'; key: string; code: string; message: string; urgent?: true }
  | { type: 'told'; notices: number[] }
  | { type: 'delivered'; delivery: Delivery; given?: Given }

/** A fault that stops nothing. Its key is what is wrong, so the ledger can tell that it was said already. */
export const warningOf = ({ code, what, next }: Fault): Fact => ({
  type: 'warning',
  key: what,
  code,
  message: `${what} ${next}`,
})

/** One step of a mission's history. Replaying the entries gives its snapshots and its ledger. */
export interface Entry {
  seq: number
  at: number
  /** The milliseconds since the entry before it in which the machine slept, or the driver was suspended. */
  asleep?: number
  input?: Input
  effects?: Effect[]
  facts?: Fact[]
}
