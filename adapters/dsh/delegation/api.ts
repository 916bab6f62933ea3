// The host's service for subagents, through which Muster reaches external agents.
import type { Route } from '../../../actors/ports/host.ts'

export interface ExternalRequest {
  parent: unknown
  signal: AbortSignal
  label: string
  prompt: unknown
  persona?: string
  maxDepth?: number
  agentOptions?: Route
  outputSchema?: object
  toolFilter?: object
}

export interface ExternalRun {
  result: Promise<{
    output: { type: string; text?: string }[]
    structured?: unknown
    diagnostic?: string
    stopReason: string
  }>
  dispose(): Promise<void>
}

interface Backend {
  capabilities: { outputSchema: boolean; depthLimit: boolean; persona?: boolean; toolFilter?: boolean }
  prepareContinuable?: unknown
}

export type SubagentService = {
  list?(): string[]
  providers?: Map<string, Backend>
  getProvider(name: string): Backend | undefined
} & (
  | { start(name: string, request: ExternalRequest): Promise<ExternalRun> }
  | { startActivation(spec: object): Promise<ExternalRun> }
)
