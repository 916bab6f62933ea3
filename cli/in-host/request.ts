import type { LoadedConfig } from '../../schemas/config.ts'

export type HostCommand =
  | { type: 'plan'; root: string; plan: Record<string, unknown>; apply: boolean }
  | { type: 'goal'; root: string; goal: string; apply: boolean }
  | { type: 'resume'; id: string; apply: boolean }
  | { type: 'resumeRun'; id: string }
  | { type: 'doctor'; directory: string; verbose: boolean }
  | { type: 'worker'; queue?: string | undefined; name?: string | undefined; concurrency: number }

/** What the CLI asks of the host that it starts. Plain JSON. */
export type HostRequest = HostCommand & { json?: boolean | undefined; config?: LoadedConfig | undefined }
