// All that the four machines say to each other and to the world. Tasks, members and criteria are
// numbers here: names, text and usage stay outside, which keeps the state space small enough to check.

export type Kind = 'mission' | 'task' | 'attempt' | 'review'
/** A task's number is its place in the mission. An attempt's or a review's is its job's id. */
export type Address = 'mission' | `${Exclude<Kind, 'mission'>}/${number}`

export type JobKind = 'work' | 'check' | 'review' | 'merge' | 'verify'

/** Something slow that runs outside the machines. Its id is never reused, so it fences late results. */
export interface Job {
  id: number
  kind: JobKind
  /** Null for `verify`, which checks the whole result. */
  task: number | null
  member: number | null
}

/** Why an author or a reviewer cannot go on by itself. */
export type Obstacle = 'question' | 'provider_failed' | 'task_budget_exhausted'

export type TaskCause =
  | Obstacle
  | 'rework_exhausted'
  | 'conflicts_exhausted'
  | 'member_failed'
  | 'check_faulted'
  | 'review_path_missing'
  | 'challenge_open'
  | 'prerequisite_cancelled'

export type MissionCause = 'criteria_uncovered' | 'check_failing' | 'check_faulted' | 'budget_exhausted'

export interface NewTask {
  needs: number[]
  covers: number[]
  /** How many times red checks or a rejection may send it back. */
  allowance: number
  /** False for a delegation or a stage of a strategy, whose result nobody reviews. */
  reviewed: boolean
  pins: { author: number | null; reviewer: number | null }
}

/** How a task's job ended. */
export type Result =
  /** `submission` changes whenever the work does. */
  | { type: 'submit'; submission: string }
  | { type: 'handoff'; member: number }
  /** `checked` is false when there was no check to run. */
  | { type: 'green'; checked: boolean }
  | { type: 'red' }
  | { type: 'accept' }
  | { type: 'reject' }
  | { type: 'merged'; head: string }
  /** The work does not merge, or the checks are red once it has. */
  | { type: 'conflict' }
  /** The job came to nothing, through no fault in the work. */
  | { type: 'fault' }
  | { type: 'raise'; cause: Obstacle }

/** What the owner may decide about one task. */
export type Decision =
  | { type: 'retry' }
  | { type: 'allow'; allowance: number }
  /** The task's text or checks changed, so earlier evidence no longer counts. */
  | { type: 'amend' }
  | { type: 'uphold' }
  | { type: 'assignAuthor'; member: number }
  | { type: 'assignReviewer'; member: number }
  | { type: 'cancel' }

export type MissionEvent =
  // From the owner
  | { type: 'launch'; team: number; criteria: number; tasks: NewTask[] }
  | { type: 'add'; tasks: NewTask[] }
  | { type: 'replace'; task: number; by: NewTask }
  | { type: 'decide'; task: number; decisions: Decision[] }
  | { type: 'hire' }
  | { type: 'retry' }
  | { type: 'pause' }
  | { type: 'resume' }
  | { type: 'stop' }
  // From members
  | { type: 'propose'; tasks: [NewTask] }
  | { type: 'challenge'; task: number }
  // From the runtime
  | { type: 'dispatch'; job: Job }
  | { type: 'finish'; job: number; result: Result }
  | { type: 'verified'; job: number; head: string }
  /** `repair` is the task that would mend it, when a merge is to blame. */
  | { type: 'refuted'; job: number; repair: NewTask | null }
  | { type: 'unverified'; job: number }
  | { type: 'exhaust' }
  | { type: 'restart' }
  // From tasks
  | { type: 'drop'; task: number }
  | { type: 'accepted'; head: string; covers: number[] }
  | { type: 'withdrawn' }

export type TaskEvent =
  // The mission adds the size of the team to what it passes on.
  | ((Result | Decision) & { team: number })
  | ({ type: 'open'; index: number } & NewTask)
  | { type: 'work'; job: Job }
  | { type: 'check'; job: Job }
  | { type: 'review'; job: Job }
  | { type: 'merge'; job: Job }
  | { type: 'interrupt' }
  | { type: 'challenge' }
  | { type: 'replace'; by: number }
  // From other tasks
  | { type: 'watch'; dependent: number }
  | { type: 'met' }
  | { type: 'lost' }
  | { type: 'inherit'; from: number; covers: number[]; dependents: number[] }
  | { type: 'retire' }

type TurnEvent =
  /** The turn ended in prose. */
  | { type: 'silent' }
  /** The turn broke off or timed out. */
  | { type: 'fail' }
  | { type: 'raise'; cause: Obstacle }
  | { type: 'halt' }

export type AttemptEvent =
  | TurnEvent
  | { type: 'open'; job: Job }
  | { type: 'submit'; submission: string }
  | { type: 'handoff'; member: number }

export type ReviewEvent =
  | TurnEvent
  | { type: 'open'; job: Job; checked: boolean }
  /** `backed`: the reviewer made a claim, and the host recorded a tool run in this review. */
  | { type: 'accept'; backed: boolean }
  | { type: 'reject' }

export type Input =
  | { to: 'mission'; event: MissionEvent }
  | { to: `task/${number}`; event: TaskEvent }
  | { to: `attempt/${number}`; event: AttemptEvent }
  | { to: `review/${number}`; event: ReviewEvent }

/** What the runtime must do once the step is stored. */
export type Effect =
  | { type: 'run'; job: Job }
  | { type: 'nudge'; job: Job }
  /** End the job and keep its work. */
  | { type: 'halt'; job: Job }
  | { type: 'notify'; task: number | null; cause: TaskCause | MissionCause | 'completed' }
  | { type: 'close' }

/** A rule that voids an input, and that whoever sent it should hear about by name. */
export type Rule = 'rework_unchanged' | 'review_evidence_required'

export type Output =
  | Effect
  /** An optional message may find its receiver gone. Any other must be taken, or the whole step is void. */
  | ({ type: 'send'; optional?: true } & Input)
  | { type: 'refuse'; rule: Rule }

export const toMission = (event: MissionEvent) => ({ type: 'send', to: 'mission', event }) as const
export const toTask = (task: number, event: TaskEvent) =>
  ({ type: 'send', to: `task/${task}`, event }) as const
export const toAttempt = (job: number, event: AttemptEvent) =>
  ({ type: 'send', to: `attempt/${job}`, event }) as const
export const toReview = (job: number, event: ReviewEvent) =>
  ({ type: 'send', to: `review/${job}`, event }) as const

export const kindOf = (address: Address): Kind =>
  address === 'mission' ? address : (address.slice(0, address.indexOf('/')) as Kind)
