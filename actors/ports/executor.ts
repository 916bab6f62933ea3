import type { CommandEnd, Conversation, TurnEnd, TurnSession } from './host.ts'
import type { Capture, SavedWork, WorkOrigin } from './repository.ts'

/** The plan's `setup` and `teardown`. */
export interface Setup {
  command?: string | undefined
  teardown?: string | undefined
  timeoutMs: number
  /** The commands to build ahead on the snapshot: those of the first list in which any builds. */
  seeds?: { snapshot: string; commands: string[][] } | undefined
}

/** Where one job of a member runs. */
export interface Placement {
  job: number
  /** The name of the member's workspace. */
  workspace: string
  /** The queue of remote workers that the task, or else the member's specialist, asks for. */
  queue?: string | undefined
}

/** How an author's files are committed. */
export interface WorkOrder {
  /** It comes back with the work that `save` finds. Its `base` is the parent of each commit. */
  origin: WorkOrigin
  message: string
  /** These are committed even when ignored. */
  files: string[]
}

/** One turn of an author or a reviewer. Every order is plain JSON, so that it can travel to a worker. */
export interface TurnOrder {
  placement: Placement
  /** What the directory must hold first. Absent for a nudge, which goes on in the job's directory as it is. */
  checkout?: { commit: string; setup: Setup }
  /** Absent for a reviewer, whose edits are thrown away. */
  work?: WorkOrder
  conversation: Omit<Conversation, 'directory' | 'env' | 'folders' | 'assignment' | 'beforeCommand'>
  message: string
  /** Set when `message` is an assignment. `standing` is the length of its start that does not change in a rework. */
  recap?: { standing: number; brief: string | undefined }
}

export interface CheckOrder {
  commit: string
  command: string
  timeoutMs: number
  setup: Setup
  queue?: string | undefined
  /** No other check runs on that machine meanwhile. */
  alone?: boolean | undefined
  /** The directory holds nothing that was built or installed for another commit. */
  clean?: boolean
  /** It may start from what was built on the snapshot. */
  warm?: boolean
  /** $PORT stays as the user has it. */
  fixedPort?: boolean
  variables?: Record<string, string>
  /** Gets its output as it comes, unless it runs on a worker. */
  onOutput?: ((text: string) => void) | undefined
}

export interface CheckEnd extends CommandEnd {
  /** True when this is the end of a failed `setup`, in which case the command never ran. */
  inSetup: boolean
  /** Dependency manifests that differ from those which the dependencies were installed from. */
  outdated: string[]
  /** The installer, if one was tried for them. */
  failedInstall?: (CommandEnd & { command: string }) | undefined
  /** It started from what was built on the snapshot, which may be why it failed. */
  warm?: boolean
  /** It ran with a free port in $PORT. */
  hadPort?: boolean
  failedTeardown?: string | undefined
  /** Another check ran on that machine meanwhile. */
  overlapped?: boolean
  /** The project's files that it changed, each with a digest of the new content. */
  rewritten?: Record<string, string>
  /** Files that it says are missing, and that the user's checkout has. */
  leftBehind?: string[]
}

/** Commits an author's files as they are, with these ignored ones, into the coordinator's repository. */
export type CaptureFiles = (files: readonly string[]) => Promise<Capture>

export interface JobSession extends TurnSession {
  /** False once the job is over. */
  readonly isLive: boolean
  /** Gives the session of an author the way to commit its files, before any call that needs them. */
  attach(capture: CaptureFiles): void
  /** Names the machine that runs the turn, when it is not this one. */
  locate(place: string): void
}

/** Where a mission's turns and checks run: on this machine, or on remote workers. */
export interface Executor {
  turn(order: TurnOrder, session: JobSession, signal: AbortSignal): Promise<TurnEnd>
  /** Ends what is left of a job and commits its files. Safe to repeat, also from a new process. */
  save(placement: Placement): Promise<SavedWork | undefined>
  /** Runs one command in a clean directory. Rejects when it could not be run at all. */
  check(order: CheckOrder, signal: AbortSignal): Promise<CheckEnd>
  /** Changes whenever the same check on the same commit might end otherwise than before. */
  environment(): string
  /** The mission is over. Safe to repeat. */
  release?(): Promise<void>
  /** This process lets go of the mission. */
  dispose?(): Promise<void>
}
