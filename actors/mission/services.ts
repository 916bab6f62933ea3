import type { ProjectFile } from '../../schemas/project-file.ts'
import type { RemoteSettings, Settings } from '../../schemas/settings.ts'
import type { Driver } from '../runtime/driver.ts'
import type { Host, Policy, Route } from '../ports/host.ts'
import type { MissionRepository, Repositories } from '../ports/repository.ts'
import type { Executor } from '../ports/executor.ts'
import type { Presence } from '../runtime/presence.ts'
import type { State } from '../runtime/state.ts'

/** What missions need from the process that they run in. */
export interface Services {
  repositories: Repositories
  /** Absent in a process that can read and steer missions, but not run them. */
  host?: Host | undefined
  presence: Presence
  /** The repository's muster.yaml as it is now. Refuses a wrong one. */
  projectFile(root: string): Promise<ProjectFile>
  /** The config as it is now, for a conversation's preset, over `project`. A launch copies what it needs. */
  config(
    conversation?: string | null,
    project?: ProjectFile,
  ): {
    settings: Settings
    specialists: string[]
    policyOf(specialist: string | undefined, inherited: Route | undefined): Policy | Promise<Policy>
  }
  /** Undefined: on this machine. */
  remoteExecutor?(driver: Driver, repository: MissionRepository): Promise<Executor | undefined>
  /** Refuses when remote workers could not be reached. */
  probeRemote(settings: RemoteSettings, repository: MissionRepository): Promise<void>
  /** Runs the user's `notify` command. Rejects with the cause if it fails. */
  runHook(command: string, directory: string, input: string): Promise<void>
  /** A conversation was woken about a mission. */
  onWake?(conversation: string, mission: string): void
}

/** The mission's head: the snapshot, and all work that has been accepted onto it. */
export const headOf = ({ ledger }: State) => ledger.accepted.at(-1)?.merged ?? ledger.missionSpec.base!

export const repositoryOf = (repositories: Repositories, { row, ledger }: State): MissionRepository =>
  repositories.repository(row.root, row.id, ledger.firstRoot)
