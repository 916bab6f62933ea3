// All that the machines say to each other and to the world. Tasks, members and criteria are
// numbers here: names, text and usage stay outside, which keeps the state space small enough to check.

/** Every input reaches a mission or a run, directly or through an attempt or a review. */
export type Root = 'mission' | 'run'
export type Kind = Root | 'queue' | 'task' | 'attempt' | 'review'
/** A task's number is its place in the mission. An attempt's or a review's is its job's id. */
export type Address = Root | 'queue' | `${'task' | 'attempt' | 'review'}/${number}`

/** A member's turns: as an author, as a reviewer, or as an agent of a run. */
export interface MemberJob {
  id: number
  kind: 'work' | 'review' | 'delegate'
  task: number
  member: number
}

/** Merges the tasks `ahead` and then its own onto the head, and checks them together. */
export interface MergeJob {
  id: number
  kind: 'merge'
  task: number
  member: null
  ahead?: number[]
}

export const groupOf = ({ ahead = [], task }: MergeJob): number[] => [...ahead, task]

/** What the host does without a model. `verify` checks the whole result. */
export type HostJob =
  | MergeJob
  | ({ id: number; member: null } & ({ kind: 'check'; task: number } | { kind: 'verify'; task: null }))

/** Something slow that runs outside the machines. Its id is never reused, so it fences late results. */
export type Job = MemberJob | HostJob
export type JobKind = Job['kind']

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

export type RunCause = 'held' | 'agent_failed' | 'budget_exhausted' | 'milestones_exhausted'

export interface NewTask {
  needs: number[]
  covers: number[]
  /** How many times red checks or a rejection may send it back. */
  allowance: number
  /** False for a task whose result nobody reviews. */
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
  /** Of a merge: the group is red, and it is not known which of its tasks is the cause. */
  | { type: 'red' }
  | { type: 'accept' }
  | { type: 'reject' }
  | { type: 'merged'; head: string }
  /** The work of `task`, or else the job's own, does not merge with the head, or the checks are red once it has. */
  | { type: 'conflict'; task?: number }
  /** `task` must wait for other work in the same files, which is ahead of it or is resolving a conflict. */
  | { type: 'defer'; task: number; behind: number }
  /** The job came to nothing, through no fault in the work. */
  | { type: 'fault' }
  | { type: 'raise'; cause: Obstacle }

/** What the owner may decide about one task. `remedies.ts` says which of these lift which cause. */
export type Decision =
  | { type: 'retry' | 'answer' | 'uphold' | 'raise_budget' | 'cancel' }
  | { type: 'raise_rework'; allowance: number }
  /** The task's text or checks changed, so earlier evidence no longer counts. */
  | { type: 'amend' }
  | { type: 'reassign'; author?: number; reviewer?: number }
  /** These follow from a decision about the mission. `recheck` says that its checks changed. */
  | { type: 'resume' | 'add_member' | 'recheck' }

export type MissionEvent =
  // From the owner
  | { type: 'launch'; team: number; criteria: number; tasks: NewTask[] }
  | { type: 'add'; tasks: NewTask[] }
  | { type: 'replace'; task: number; by: NewTask }
  | { type: 'decide'; task: number; decision: Decision }
  | { type: 'add_member' | 'raise_budget' | 'amend' | 'retry' | 'pause' | 'resume' | 'stop' }
  /** A further criterion for every open task, or for one `only`. The task `coveredBy`, or else a new one, answers for it. */
  | { type: 'steer'; criterion: number; only: number | null; coveredBy: number | null; tasks: NewTask[] }
  | { type: 'revise'; tasks: [NewTask] }
  /** The work has moved onto other files. What did not fit them is missing from `head`, until the new task lands. */
  | { type: 'sync'; head: string; tasks: NewTask[] }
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
  // From tasks and the queue
  | { type: 'drop'; task: number }
  | { type: 'accepted'; head: string; covers: number[] }
  | { type: 'withdrawn' }

export type TaskEvent =
  // The mission adds the size of the team to what it passes on.
  | ((Result | Decision) & { team: number })
  | ({ type: 'open'; index: number } & NewTask)
  | { type: 'work' | 'review' | 'delegate'; job: MemberJob }
  | { type: 'check'; job: Job }
  | { type: 'merge' }
  | { type: 'interrupt' }
  | { type: 'challenge' }
  | { type: 'steer'; covers: number[] }
  | { type: 'replace'; by: number }
  // From other tasks
  | { type: 'watch'; dependent: number }
  | { type: 'met' }
  | { type: 'lost' }
  | { type: 'inherit'; from: number; covers: number[]; dependents: number[] }
  | { type: 'retire' }

export type QueueEvent =
  | { type: 'merge'; job: MergeJob }
  | (Result & { task: number; team: number })
  /** The task has changed, ended or blocked. */
  | { type: 'leave'; task: number }
  | { type: 'interrupt' }

/** `count` agents that work apart, `spare` of whom may fail, once the stages in `needs` have ended. */
export interface AgentGroup {
  count: number
  spare: number
  needs: number[]
}

export type RunEvent =
  /** With `milestones`, the stages repeat until the objective is met, that many times at most. */
  | { type: 'launch'; team: number; stages: AgentGroup[]; milestones: number | null }
  | { type: 'pause' | 'resume' | 'cancel' | 'exhaust' | 'restart' }
  | { type: 'dispatch'; job: Job }
  | { type: 'finish'; job: number; result: Result }
  /** No further agent may start before the owner has been told. */
  | { type: 'hold' }
  | { type: 'advance'; met: boolean }

export type TurnEvent =
  /** The turn ended in prose. `worked`: it called a tool in that turn. */
  | { type: 'silent'; worked?: boolean }
  /** The turn broke off or timed out. */
  | { type: 'fail' }
  | { type: 'raise'; cause: Obstacle }
  | { type: 'halt' }

export type AttemptEvent =
  | TurnEvent
  | { type: 'open'; job: MemberJob }
  | { type: 'submit'; submission: string }
  | { type: 'handoff'; member: number }

export type ReviewEvent =
  | TurnEvent
  | { type: 'open'; job: MemberJob; checked: boolean }
  /** `backed`: the reviewer made a claim, and the host recorded a tool run in this review. */
  | { type: 'accept'; backed: boolean }
  | { type: 'reject' }

export type Input =
  | { to: 'mission'; event: MissionEvent }
  | { to: 'run'; event: RunEvent }
  | { to: 'queue'; event: QueueEvent }
  | { to: `task/${number}`; event: TaskEvent }
  | { to: `attempt/${number}`; event: AttemptEvent }
  | { to: `review/${number}`; event: ReviewEvent }

/** What the runtime must do once the step is stored. */
export type Order =
  | { type: 'run'; job: Job }
  | { type: 'nudge'; job: MemberJob }
  /** Stop the job and keep its work. */
  | { type: 'halt'; job: Job }
  | { type: 'notify'; task: number | null; cause: TaskCause | MissionCause | RunCause | 'completed' }
  | { type: 'close' }

/** What a step has decided, so that nothing outside the machines has to infer it. */
export type News =
  /** `abandoned`: it came to nothing. */
  { type: 'end'; job: number; abandoned?: boolean } | { type: 'open'; tasks: number }

export type Effect = Order | News

export const isOrder = (effect: Effect): effect is Order => effect.type !== 'end' && effect.type !== 'open'

/** A rule that voids an input, and that whoever sent it should hear about by name. */
export type Rule = 'rework_unchanged' | 'review_evidence_required'

export type Output =
  | Effect
  /** An optional message may find its receiver gone. Any other must be taken, or the whole step is void. */
  | ({ type: 'send'; optional?: true } & Input)
  | { type: 'refuse'; rule: Rule }

export const toMission = (event: MissionEvent) => ({ type: 'send', to: 'mission', event }) as const
export const toQueue = (event: QueueEvent) => ({ type: 'send', to: 'queue', event }) as const
export const toTask = (task: number, event: TaskEvent) =>
  ({ type: 'send', to: `task/${task}`, event }) as const
export const toAttempt = (job: number, event: AttemptEvent) =>
  ({ type: 'send', to: `attempt/${job}`, event }) as const
export const toReview = (job: number, event: ReviewEvent) =>
  ({ type: 'send', to: `review/${job}`, event }) as const

/** The attempt or the review that a member's job is. */
export const turnOf = ({ id, kind }: Job) => `${kind === 'review' ? 'review' : 'attempt'}/${id}` as const

export const turnInput = (job: Job, event: TurnEvent): Input => ({ to: turnOf(job), event })

/** The input that says that a job came to nothing. */
export function failureOf(job: Job): Input {
  if (job.member !== null) return turnInput(job, { type: 'fail' })
  if (job.kind === 'verify') return { to: 'mission', event: { type: 'unverified', job: job.id } }
  return { to: 'mission', event: { type: 'finish', job: job.id, result: { type: 'fault' } } }
}

export const isRoot = (address: Address): address is Root => address === 'mission' || address === 'run'

export function kindOf(address: Address): Kind {
  const slash = address.indexOf('/')
  return (slash < 0 ? address : address.slice(0, slash)) as Kind
}

export const numberOf = (address: Address): number => Number(address.slice(address.indexOf('/') + 1))
