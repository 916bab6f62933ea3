import type { MissionCommand } from '../../actors/mission/commands.ts'
import type { LoadedConfig } from '../../schemas/config.ts'

export type HostCommand =
  | { type: 'plan'; root: string; plan: Record<string, unknown>; apply: boolean }
  | { type: 'goal'; root: string; goal: string; apply: boolean; draft: boolean }
  /** `command` sets the mission going. Without one, it is resumed. */
  | { type: 'resume'; id: string; apply: boolean; at?: string | undefined; command?: MissionCommand }
  | { type: 'order'; id: string; command: MissionCommand }
  | { type: 'resumeRun'; id: string }
  | { type: 'doctor'; directory: string; verbose: boolean }
  | { type: 'worker'; queue?: string | undefined; name?: string | undefined; concurrency: number }

/** What the CLI asks of the host that it starts. Plain JSON. */
export type HostRequest = HostCommand & {
  json?: boolean | undefined
  config?: LoadedConfig | undefined
  /** A person is there to answer questions. */
  interactive: boolean
}

export type Question = { type: 'line'; prompt: string } | { type: 'edit'; text: string }

export type Ask = (question: Question) => Promise<string | null>
