import type { Fault } from '../../support/refusal.ts'
import type { CommandEnd, WorkspaceFolders } from './host.ts'

/** A commit in Muster's private store. It stays there for good. */
export interface Revision {
  commit: string
  tree: string
}

export interface ProjectSnapshot extends Revision {
  /** The user's HEAD at the time, or null before the first commit. */
  head: string | null
  /** Whether the snapshot holds uncommitted edits. */
  dirty: boolean
  /** The latest subjects in the history, as examples of its style. */
  subjects?: string[]
  /** What was left out: nested repositories, huge files, edits inside submodules. */
  warnings: Fault[]
}

export interface Change {
  path: string
  status: 'added' | 'modified' | 'deleted'
}

/** A file whose two versions cannot stand in it between markers. A side that has no such file has no copy. */
export interface Choice {
  path: string
  /** The names of the copies that the commit holds beside it. */
  accepted?: string
  submitted?: string
}

export interface Merge extends Revision {
  /** When not empty, the commit holds these files with conflict markers, or else with their `choices`. */
  conflicts: string[]
  choices: Choice[]
}

/** Whose work a directory holds: one job at a task, on top of the head `base`. */
export interface WorkOrigin {
  job: number
  /** The task's id. */
  task: string
  base: string
}

export interface CheckoutOptions {
  /** `save` reports it with the files. Without one, later edits are thrown away. */
  origin?: WorkOrigin | undefined
  /** These are saved even when ignored, also by the saves that `checkout` and `release` make. */
  files?: readonly string[] | undefined
  /**
   * The plan's `setup`. `run` is called only when its products are missing or outdated, so a plain install
   * such as `npm ci` is repeated only when a manifest changes. With `always`, it is called each time.
   */
  setup?: { command: string; always?: boolean; run(command: string): Promise<CommandEnd> } | undefined
  /** With no `setup`, this runs the usual installer if the commit's dependencies are not the user's. */
  install?: ((command: string) => Promise<CommandEnd>) | undefined
  /** Nothing that an earlier command built or installed stays. */
  clean?: boolean | undefined
  /** No cache of build output stays, since earlier commands have run other code. */
  forCheck?: boolean | undefined
}

/** Build output of the snapshot, from which a later build can start. */
export interface Seed {
  /** A check gains most from it in the directory that made it. */
  readonly isBound: boolean
  /** The toolchains whose output serves other commands too. */
  readonly servesAll: readonly string[]
  /** The toolchains whose output cannot be the cause of a failure. */
  readonly exact: readonly string[]
}

export interface SeedBuild {
  snapshot: string
  toolchains: readonly string[]
  /** How long it took. Output that takes longer to copy is not kept. */
  ms: number
  /** False if a compiler failed. */
  compiled: boolean
}

export interface SeedUse {
  /** What the directory was checked out at. */
  commit: string
  /** A check takes only output that is certain to be right for its directory and its command. */
  forCheck: boolean
  sameCommand?: boolean
  onlyExact?: boolean
}

export interface CheckoutEnd {
  /** The manifests and lockfiles that differ from those which the copied dependencies were installed from. */
  outdated: string[]
  /** How `setup` or `install` ended, if it failed. The directory then needs another checkout before it is used. */
  failedSetup?: CommandEnd
}

export interface SavedWork extends Revision {
  origin: WorkOrigin
}

export interface Capture extends Revision {
  /** The named files that do not exist. */
  missing: string[]
}

/** A reusable private directory, with the project's dependencies and a disposable `.git`. */
export interface Workspace {
  readonly path: string
  /** For every process that runs here. It makes the directory's own dependencies win, and marks the process. */
  readonly env: Readonly<Record<string, string>>
  readonly folders: WorkspaceFolders
  /**
   * Makes the directory hold exactly `commit`, plus dependencies and included files. Leftover processes
   * are ended and an earlier job's work is saved first.
   */
  checkout(commit: string, options?: CheckoutOptions): Promise<CheckoutEnd>
  /** Gives the files the date that they have beside a seed. Call it before building one. */
  backdate(): Promise<void>
  /** Takes away what was built since a clean checkout of the snapshot. Undefined if nothing is worth keeping. */
  takeSeed(build: SeedBuild): Promise<Seed | undefined>
  /**
   * Copies in what of the seed is still good, unless there is such output already, and returns whether a failure
   * may now be its doing. This and `backdate` may be called from within a checkout's `setup`.
   */
  plantSeed(seed: Seed, use: SeedUse): Promise<boolean>
  /** The commit's files that were changed or deleted since the checkout, each with a digest of its content. */
  rewritten(): Promise<Record<string, string>>
  /** Of these paths, those that the user's checkout has and the directory lacks. */
  leftBehind(paths: readonly string[]): string[]
  /** Commits the files as they are, as a child of `parent`. `files` are captured even when ignored. */
  capture(request: { parent: string; message: string; files: readonly string[] }): Promise<Capture>
  /**
   * Ends leftover processes and commits the job's work, so that it outlives the directory. Safe to repeat,
   * also from a new process after a crash.
   */
  save(): Promise<SavedWork | undefined>
}

/** A mission's refs on a Git remote: `refs/muster/<mission>/<name>`. Failures are `remote_failed`. */
export interface Remote {
  /** Replaces what the name held. */
  push(name: string, commit: string): Promise<void>
  /** Brings the commit into the store. Undefined when the remote has no such name. */
  fetch(name: string): Promise<Revision | undefined>
  /** Deletes all of the mission's refs. Safe to repeat. */
  remove(): Promise<void>
}

/** The commits of Muster's private store. */
export interface ObjectStore {
  changes(from: string, to: string): Promise<Change[]>
  diff(from: string, to: string, options?: { paths?: readonly string[]; maxBytes?: number }): Promise<string>
  /** A file's text, or undefined when the commit has no such file. */
  read(commit: string, path: string): Promise<string | undefined>
  files(commit: string): Promise<string[]>
  /** The text files that hold this word. */
  filesWith(commit: string, word: string, options?: { anyCase?: boolean }): Promise<string[]>
  /** A child of `onto` in which `paths` are as in `from`; one that `from` lacks is removed. */
  overlay(onto: string, from: string, paths: readonly string[]): Promise<Revision>
  /** Applies the change from `base` to `work` onto `head`, as one child of `head`. Both descend from `base`. */
  merge(request: { head: string; base: string; work: string; message: string }): Promise<Merge>
  /** `remote` is a URL, a path, or the name of one of the repository's remotes. */
  remote(remote: string, signal?: AbortSignal): Remote
}

/** The directories of one mission. */
export interface Workspaces {
  /** The same name always gives the same path. */
  workspace(name: string): Workspace
  /** The build tools that a command would run on the commit, of those whose output can be a seed. */
  toolchains(commit: string, line: string): Promise<string[]>
  hasDirectories(): Promise<boolean>
  /** Saves and removes the mission's directories. One that cannot be saved stays, and is named. */
  release(options?: { measure?: boolean }): Promise<{ freedBytes: number | null; kept: Fault[] }>
}

export interface WrittenChanges {
  changes: Change[]
  /** These files were edited at that very moment, and so were left alone. */
  skipped: string[]
}

/** The change from `base` to `result`. The files that it goes onto may hold earlier versions of it, those `given`. */
export interface Transfer {
  base: string
  result: string
  given?: readonly string[] | undefined
}

/** Moves changes between commits that need share no history. */
export interface History {
  /** Applies the change onto a commit. By default the new commit is a child of that one, with the message of `result`. */
  graft(change: Transfer, onto: string, commit?: { message: string; parents?: string[] }): Promise<Merge>
  /** The snapshot without what its files hold of the versions that were given. */
  without(snapshot: ProjectSnapshot, base: string, given: readonly string[]): Promise<ProjectSnapshot>
  /** The user's commit with these of the snapshot's uncommitted files, as one more commit if there are any. */
  committed(snapshot: ProjectSnapshot, paths: readonly string[], message: string): Promise<Revision>
  commonAncestor(one: string, other: string): Promise<string | undefined>
}

export interface ApplyOptions extends Pick<Transfer, 'given'> {
  checked?: readonly string[] | undefined
}

export interface BranchUpdate {
  warnings: Fault[]
  /** The working tree that has it checked out. */
  checkout: string | undefined
  /** Whether it descends from the commit that the user is on. */
  holdsHead: boolean
}

/** The only ways in which a result reaches the user's repository. */
export interface ResultDelivery {
  /** The files on which `apply` would refuse now. It writes nothing to the working tree. */
  conflicts(base: string, result: string, given?: Transfer['given']): Promise<string[]>
  /**
   * Merges the change into the working tree. Refuses with `apply_conflict` and writes nothing on a conflict. With
   * `checked`, it writes only if the files would then be one of those trees, and otherwise returns them as `unchecked`.
   */
  apply(
    base: string,
    result: string,
    options?: ApplyOptions,
  ): Promise<WrittenChanges & { unchecked?: Revision }>
  /** Takes back what `apply` changed, and keeps later edits. What it has to skip, a later undo tries again. */
  undo(): Promise<WrittenChanges>
  /** The working tree at `from` is now this one, so what was applied there is undone here. */
  movedFrom(from: string): Promise<void>
  /** The command that brings the user's dependencies in line with a commit, if they are not. */
  installer(commit: string): Promise<string | undefined>
  /** The commit of one of the user's branches, if it exists. Refuses a name that no branch can have. */
  branchTip(name: string): Promise<Revision | undefined>
  /** Creates the branch, or moves it on from `was`. Where it is checked out, the files follow. */
  setBranch(name: string, commit: string, was?: string): Promise<BranchUpdate>
}

/** A repository with no checkout behind it: commits arrive by `fetch`, and dependencies come from `setup`. */
export interface WorkerRepository extends ObjectStore, Workspaces {}

/** One mission in one of the user's repositories. Most code needs only one of its parts. */
export interface MissionRepository extends ObjectStore, Workspaces, History, ResultDelivery {
  /** Commits the user's files as they are. Refuses, with the cause, a repository that cannot be worked on. */
  snapshot(): Promise<ProjectSnapshot>
  /** Directories for one use, with the user's dependencies as they are now. Nothing of them stays. */
  withScratch<Value>(use: (workspaces: Workspaces, files: ProjectSnapshot) => Promise<Value>): Promise<Value>
}

export interface Repositories {
  /** The top of the working tree that holds `directory`. Refuses with `not_a_repository`. */
  rootOf(directory: string): Promise<string>
  /** Whether `root` is another worktree of the repository at `other`, or that one itself after a move. */
  isSame(root: string, other: string, commitThere: () => string | null): Promise<boolean>
  /** Touches nothing until a method is called. `firstRoot` is where the mission began. */
  repository(root: string, mission: string, firstRoot?: string): MissionRepository
  workerRepository(mission: string): WorkerRepository
}
