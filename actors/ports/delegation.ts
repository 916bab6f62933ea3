import type { HostFacts } from '../../specialists/host-facts.ts'
import type { Caller, InheritedPolicy, Policy, Route, ToolReply, ToolSpec, TurnEnd } from './host.ts'

/** The conversation that called the delegation tool. */
export interface Delegator extends Caller {
  heritage: InheritedPolicy
}

/** One job for an agent that runs outside the host, and so cannot be metered, steered or continued. */
export interface ExternalJob {
  backend: string
  owner: string
  label: string
  prompt: string
  policy: Policy
  maxDepth?: number
  /** JSON Schema. With one, the text that comes back is JSON. */
  resultSchema?: Record<string, unknown>
}

export interface Backends {
  /** The subagent backends and model providers that the host has now, with no word on their models. */
  registered(): HostFacts
  /** The same, with the models of these routes' providers. */
  facts(routes: readonly Route[]): Promise<HostFacts>
  run(job: ExternalJob, signal: AbortSignal): Promise<TurnEnd>
}

export interface DelegationTool {
  name(): string
  /** Asked once for each conversation, which then keeps the answer. Undefined: it gets no tool. */
  spec(): ToolSpec | undefined
  call(args: unknown, caller: Delegator, signal: AbortSignal): Promise<ToolReply>
}
