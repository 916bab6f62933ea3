// The host's services that only delegation and live settings use.
import type { HostFacts } from '../../../catalog/facts.ts'

export interface SettingsService {
  get(namespace: string): unknown
  register(
    namespace: string,
    schema: unknown,
  ): { get(): unknown; watch(listener: () => unknown): void; replace(section: object): Promise<void> }
}

interface SubagentResult {
  output: { type: string; text?: string }[]
  structured?: unknown
  diagnostic?: string
  stopReason: string
}

export interface SubagentService {
  list(): string[]
  getProvider(
    name: string,
  ):
    { capabilities: HostFacts['providers'][string]['capabilities']; prepareContinuable?: unknown } | undefined
  start(name: string, request: object): Promise<{ result: Promise<SubagentResult>; dispose(): Promise<void> }>
}
