import type { HostFacts } from '../../specialists/host-facts.ts'
import type { Caller, InheritedPolicy, Policy, Route, ToolReply, ToolSpec, TurnEnd } from './host.ts'

/** The conversation that called the delegation tool. */
export interface Delegator extends Caller {
  inherited: InheritedPolicy
}

/** One job for an agent that runs outside the host, and so cannot be metered, steered or continued. */
export interface ExternalJob {
  backend: string
  owner: string
  label: string
  prompt: string
  policy: Policy
  maxDepth?: number
  /** With this JSON Schema, the text that comes back is JSON. */
  resultSchema?: Record<string, unknown>
}

export interface Backends {
  /** Lists the host's subagent backends and model providers, but not their models. */
  registered(): HostFacts
  /** Like `registered`, but also lists the models of the providers that these routes name. */
  facts(routes: readonly Route[]): Promise<HostFacts>
  run(job: ExternalJob, signal: AbortSignal): Promise<TurnEnd>
}

export interface DelegationTool {
  name(): string
  /** Is called once for each conversation, which keeps the answer. Undefined means that it gets no tool. */
  spec(): ToolSpec | undefined
  call(args: unknown, caller: Delegator, signal: AbortSignal): Promise<ToolReply>
}
