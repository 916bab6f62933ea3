// Reading a snapshot needs no statechart, so the CLI can show a mission without loading XState.
import type { Job, MemberJob, MissionCause, NewTask, RunCause, AgentGroup, TaskCause } from './messages.ts'

export type StateValue = string | { [state: string]: StateValue | undefined }

export interface Snapshot<Context = unknown> {
  status: string
  value: StateValue
  context: Context
}

export interface MissionContext {
  team: number
  tasks: number
  /** Tasks that are neither accepted, replaced nor cancelled. */
  open: number
  uncovered: number[]
  live: Job[]
  /** The commit that holds all accepted work. Null before the first merge. */
  head: string | null
  /** The latest head on which the final checks were green. */
  verified: string | null
  repairs: number
  proposals: number
  faults: number
  cause: MissionCause | null
}

/** Keep it under 20 fields: with more, V8 makes each `assign` 25 times slower. */
export interface TaskContext extends Omit<NewTask, 'needs'> {
  /** Its number, and its neighbours in a chain of replacements. */
  place: { index: number; replaces: number | null; successor: number | null }
  /** Prerequisites that are not accepted yet. */
  needs: number
  dependents: number[]
  reworks: number
  conflicts: number
  /** Jobs in a row that came to nothing. */
  faults: number
  /** Who must do the next work, and who the next review. Null: anyone. */
  author: number | null
  reviewer: number | null
  /** Everyone who has worked on it. None of them may review it. */
  authors: number[]
  submission: string | null
  /** The submission that was last turned down. */
  rejected: string | null
  /** After a rejection it stays until the rework begins, which tells that from a red check. */
  green: { on: string | null; checked: boolean } | null
  verdict: { on: string | null; by: number | null } | null
  challenged: boolean
  cause: TaskCause | null
}

export interface QueueContext {
  /** The tasks that are being merged, in the order of their commits. */
  line: number[]
  /** The tasks that went back for a conflict and have not landed since, oldest first. */
  turns: number[]
  deferred: { task: number; behind: number }[]
}

export interface RunContext {
  /** How many agents may work at once. */
  team: number
  stages: AgentGroup[]
  milestones: number | null
  /** The pass through the stages that is under way, from 1. */
  milestone: number
  /** The agents of this pass, stage by stage. One that is `excused` failed, and its stage goes on without it. */
  agents: ('open' | 'done' | 'excused')[]
  live: Job[]
  held: boolean
  cause: RunCause | null
  /** The place in `agents` of the one that the run rests for. */
  failed: number | null
}

export interface TurnContext {
  job: MemberJob
}

export type RunState =
  'new' | 'working' | 'judging' | 'paused' | 'blocked' | 'completed' | 'failed' | 'cancelled'

export type QueueState = 'empty' | 'checking' | 'bisecting'

export type MissionState =
  | 'draft'
  | 'working'
  | 'settled'
  | 'verifying'
  | 'blocked'
  | 'paused'
  | 'outOfBudget'
  | 'completed'
  | 'stopped'

export type TaskState =
  | 'new'
  | 'waiting'
  | 'ready'
  | 'working'
  | 'submitted'
  | 'checking'
  | 'checked'
  | 'reviewing'
  | 'approved'
  | 'merging'
  | 'blocked'
  | 'accepted'
  | 'replaced'
  | 'retired'
  | 'cancelled'

/** The innermost state. No machine has parallel states, and no two of a machine's states share a name. */
export function stateOf(snapshot: Snapshot<MissionContext>): MissionState
export function stateOf(snapshot: Snapshot<TaskContext>): TaskState
export function stateOf(snapshot: Snapshot<QueueContext>): QueueState
export function stateOf(snapshot: Snapshot<RunContext>): RunState
export function stateOf(snapshot: Snapshot): string
export function stateOf(snapshot: Snapshot): string {
  let value: StateValue | undefined = snapshot.value
  while (typeof value === 'object') value = Object.values(value)[0]
  return value ?? ''
}

/** What `createActor(machine, {snapshot})` restores. */
export const persisted = ({ status, value, context }: Snapshot) => ({
  status,
  value,
  context,
  children: {},
  historyValue: {},
})
