import type { CommandEnd, Conversation, TurnSession, ToolReply, TurnEnd } from './host.ts'
import type { Capture, Saved } from './repository.ts'

/** The plan's `setup`. */
export interface Setup {
  command: string
  timeoutMs: number
}

/** A member's directory, for one job. */
export interface Seat {
  job: number
  name: string
  /** The queue of remote workers that the task, or else the member's specialist, asks for. */
  queue?: string | undefined
}

/** One turn of an author or a reviewer. Plain JSON, like every order. */
export interface TurnOrder {
  seat: Seat
  /** What the directory must hold first. Absent for a nudge, which goes on in the job's directory as it is. */
  checkout?: { commit: string; setup: Setup | undefined }
  /** For an author: how to commit its files. `label` comes back with the work that `save` finds. */
  work?: { label: string; parent: string; message: string; files: string[] }
  conversation: Omit<Conversation, 'directory' | 'env'>
  message: string
}

export interface CheckOrder {
  commit: string
  command: string
  timeoutMs: number
  setup: Setup | undefined
  queue?: string | undefined
}

export interface CheckEnd extends CommandEnd {
  /** It is `setup` that ended so; the command never ran. */
  inSetup: boolean
  /** Dependency manifests that differ from those which the dependencies were installed from. */
  outdated: string[]
}

export interface JobSession extends TurnSession {
  /** An author's `swarm_submit`, with its files committed. The commit is in the coordinator's repository. */
  submit(args: { summary: string; deliverables: string[] }, capture: Capture): Promise<ToolReply>
  /** Names the machine that runs the turn, when it is not this one. */
  locate(place: string): void
}

/** Where a mission's turns and checks run: on this machine, or on remote workers. */
export interface Executor {
  turn(order: TurnOrder, session: JobSession, signal: AbortSignal): Promise<TurnEnd>
  /** Ends what is left of a job and commits its files. Safe to repeat, also from a new process. */
  save(seat: Seat): Promise<Saved | undefined>
  /** Runs one command in a clean directory. Rejects when it could not be run at all. */
  check(order: CheckOrder, signal: AbortSignal): Promise<CheckEnd>
  /** The mission is over. Safe to repeat. */
  release?(): Promise<void>
  /** This process lets go of the mission. */
  dispose?(): Promise<void>
}
