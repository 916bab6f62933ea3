// The part of DSH that Muster uses. Written out here, so that the package builds without a host.
import type { InheritedPolicy, Route, ToolSpec } from '../../actors/ports/host.ts'
import type { SubagentService } from './delegation/api.ts'
import type { WebServices } from './web/api.ts'

export interface ContentBlock {
  type: string
  text?: string
}

export interface Message {
  id: string
  role?: string
  content: ContentBlock[]
  source: { kind: string; form?: string; provider?: string; model?: string }
}

export interface ReportedUsage {
  inputTokens: number
  outputTokens: number
  cacheReadTokens?: number
  cacheWriteTokens?: number
}

export interface ProviderFailure {
  code: string
  message: string
  status?: number
  providerRetryAfterMs?: number
}

interface EventData {
  'turn/start': unknown
  'turn/end': { reason: { kind: string; error?: ProviderFailure } }
  'user/message': Message
  'assistant/message': { turn: number; message: Message; usage?: ReportedUsage }
  'tool/result': { message: Message }
  'request/header': { header: { config: Route; tools?: ToolSpec[] } }
  'command/run': { commandId: string; name: string; args: string; source: { kind: 'user' } }
  'command/done': { commandId: string; kind: 'success'; text: string }
  'subagent/descriptor': { provider: string }
  'subagent/catalog': {
    version: 0
    childId: string
    childCreatedAt: number
    mode: 'continuable'
    label: string
  }
}

export type SessionEvent = { [T in keyof EventData]: { type: T; data: EventData[T] } }[keyof EventData]

export interface Session {
  id: string
  header: { cwd?: string; origin?: string; createdAt: number }
  events: readonly SessionEvent[]
  /** Takes the place of `events` in later releases. */
  snapshotEvents?(): readonly SessionEvent[]
  deriveMessages(): Message[]
  append<T extends keyof EventData>(type: T, data: EventData[T], options?: { surfaceOp: 'append' }): unknown
}

export interface Agent {
  id: string
  ctx: AgentContext
  session: Session
  options: Partial<Route>
  model?: { select(route: Route): void }
  inbox: { hasPending: boolean; clear(): void; remove(id: string): boolean }
  followup(message: Message): void
  steer(message: Message): void
  cancel(cause: { kind: string }): void
  whenIdle(): Promise<void>
}

export interface AgentHandle {
  agent: Agent
  dispose(): Promise<void>
}

export interface AgentSetup {
  agentOptions: Route & { subagentDepth?: number }
  /** Later releases pass the agent, earlier ones put it on the context. */
  setup?(scope: AgentContext, agent?: Agent): Promise<void> | void
}

export interface Execution {
  name: string
  arguments: unknown
  agent?: Agent
  signal: AbortSignal
  concludeTurn(): void
}

export interface ToolResult {
  isError: boolean
  content: ContentBlock[]
  value?: unknown
  error?: { message: string; info?: { code: string } }
}

export interface ToolDefinition extends ToolSpec {
  output: { schema: object; render(args: unknown, value: never): ContentBlock[] }
  execute(args: unknown, execution: Execution): Promise<unknown>
  isConcurrencySafe?(): boolean
  finalizeContent?(execution: Execution, result: ToolResult): ContentBlock[] | undefined
}

export interface Assembly {
  sections: { name: string; text: string }[]
  contexts: { name: string; text: string }[]
  tools?: ToolSpec[]
  variables: Record<string, string | undefined>
}

export interface ModelCall extends Route {
  messages: Message[]
  system?: string
  tools?: ToolSpec[]
  sessionId?: string
  /** Set for titles and compaction. */
  purpose?: string
}

export type Chunk =
  | { type: 'usage'; usage: ReportedUsage }
  | { type: 'finish'; reason: { kind: string; failure?: ProviderFailure } }
  | {
      type: 'block-end'
      index: number
      block: ContentBlock & { id?: string; name?: string; arguments?: string }
    }
  | { type: 'block-start' | 'text-delta' | 'tool-call-delta'; [field: string]: unknown }

type Next<T> = () => Promise<T>
type StepDecision = { kind: 'reject' } | { kind: 'enter'; messages: Message[] }
type Recovery = { kind: 'retry' } | undefined
type Review = { kind: 'accept' } | { kind: 'block'; feedback: ContentBlock[] }

interface Position {
  agent: Agent
  turn: number
  signal: AbortSignal
}

interface Events {
  'agent/created'(event: { agent: Agent }): void
  'agent/inbox/claimed'(event: { agent: Agent; message: Message }): void
  'agent/pre-step'(step: Position & { messages: Message[] }, next: Next<StepDecision>): Promise<StepDecision>
  'agent/request'(step: Position, next: Next<Route>): Promise<Route>
  'agent/request-error'(
    step: Position & { failure: ProviderFailure },
    next: Next<Recovery>,
  ): Promise<Recovery>
  'agent/turn-stopping'(step: Position): Promise<void>
  'fs/observed'(file: { targetKey: string }, state: unknown, actor?: { agent?: Agent }): void
  'llm/stream'(call: ModelCall, next: () => AsyncIterable<Chunk>): AsyncIterable<Chunk>
  'session/event'(session: Session, event: SessionEvent): void
  'system-prompt/assemble'(assembly: Assembly, context: unknown, next: Next<Assembly>): Promise<Assembly>
  'tools/execute'(execution: Execution, next: Next<ToolResult>): Promise<ToolResult>
  'tools/result'(execution: Execution, result: ToolResult): void
  'tools/post-execute'(execution: Execution, result: ToolResult, next: Next<Review>): Promise<Review>
}

export interface Confined {
  argv: string[]
  runnerFailureRules?: { fatalSignatures: string[] }[]
}

export type SandboxMode = InheritedPolicy['sandbox']

interface ModelInfo {
  context?: { contextWindow: number }
  defaultMaxTokens?: number
  reasoning?: { efforts: { id: string }[] }
}

interface StoredLog {
  events: readonly SessionEvent[]
}

/** Muster does not start without these services. */
export interface HostServices {
  agents: {
    get(id: string): Agent | undefined
    list(): Agent[]
    create(options: AgentSetup & { sessionId: string; meta: object }): Promise<AgentHandle>
    resume(options: AgentSetup & { resumeSessionId: string }): Promise<AgentHandle>
  }
  agentDefaultModel: { currentSelection(): Route }
  commands: {
    register(command: {
      name: string
      description: string
      input: { hint: string }
      handler(call: { agent: Agent; rawInput: string }): Promise<{ kind: 'success' | 'error'; text: string }>
    }): void
  }
  llm: {
    listProviders(): { id: string }[]
    resolveModelInfo(provider: string, model: string): Promise<ModelInfo>
    listModels(provider: string): Promise<{ id: string }[]>
    listConfigurableProviders(): { provider: string; settingsNs: string; settingsPath: string[] }[]
    resolveCallConfig(route: Route): Promise<Route>
    registerAdapter(providers: string[], adapter: object): () => unknown
  }
  sandbox: {
    confine(
      argv: string[],
      policy: { mode: SandboxMode; workspaceRoot: string },
    ): Confined | Promise<Confined>
  }
  sessionPersistence:
    | { inspect(id: string): Promise<StoredLog> }
    | { open(id: string, access: 'read'): Promise<{ read(): Promise<StoredLog>; close(): Promise<void> }> }
  sessions: { flush(session: Session): Promise<unknown> }
  subprocess: {
    spawn(spec: { argv: string[]; cwd: string; stdio: object; graceMs: number; env: object }): {
      stdin: NodeJS.WritableStream
      stdout: NodeJS.ReadableStream
      stderr: NodeJS.ReadableStream
      done: Promise<{ exitCode: number | null }>
      terminate(): void
    }
  }
  tools: {
    register(tool: ToolDefinition): () => void
    schemas(agent?: Agent): ToolSpec[]
    restrict(filter: { allow: string[] } | { deny: string[] }): void
    guard(reasonToDeny: (execution: Execution) => string | undefined): void
  } & ({ presentAs(mode: 'native'): () => unknown } | { setExecutor(executor: object): () => unknown })
}

interface LoaderEntry {
  subtree?: unknown
  subgroup?: unknown
  _initTask?: unknown
  fiber?: { inertia?: unknown }
}

/** Only some profiles have these services. */
interface OptionalServices extends WebServices {
  agentPresets: {
    list(): Promise<{ id: string }[]>
    composedPreset(scope: AgentContext): string | undefined
    mount(scope: AgentContext, id?: string): Promise<unknown>
  }
  appReady: { onReady(listener: () => void): unknown }
  cmdlineArgs: { get(): readonly string[] }
  credentials: { resolve(name: string): Promise<unknown> }
  headlessStartup: object
  /** The variables that the host started with, by where they came from. */
  launchEnvironment: { getFrom(name: string, sources: string[]): { value: string } | undefined }
  loader: { await(): Promise<void>; entries(): Iterable<LoaderEntry> }
  sandboxPolicy: { resolve(request: { session: Session }): { mode: SandboxMode } }
  settings: { get(namespace: string): unknown } | { describe(): { ns: string; value: unknown }[] }
  subagents: SubagentService
  /** Through an agent's context, it hides the host's context of that name from that agent. */
  systemPrompt: { context(context: { name: string; order: number; text: string }): () => unknown }
  typert: { lookups: { get(kind: 'agent'): { resolve(id: string): Promise<Agent | undefined> } | undefined } }
}

/** A Cordis context, as a plugin's `apply` receives it. */
export interface Context {
  baseUrl?: string
  root: Context
  fiber: { entry?: LoaderEntry; dispose(): Promise<void> }
  get<K extends keyof HostServices>(name: K): HostServices[K]
  get<K extends keyof OptionalServices>(name: K): OptionalServices[K] | undefined
  on<K extends keyof Events>(name: K, listener: Events[K], options?: { prepend: boolean }): () => void
  emit<K extends keyof Events>(name: K, ...args: Parameters<Events[K]>): void
  /** Returns a function that undoes the effect early. Calling that twice is harmless. */
  effect(start: () => () => unknown): () => unknown
  /** Runs `start` whenever all these services are there, and undoes it when one goes. */
  inject(services: (keyof OptionalServices)[], start: (ctx: Context) => void): PromiseLike<unknown>
}

/** Whatever is registered through this context applies to one agent, and ends with that agent. */
export interface AgentContext extends Context {
  agent: Agent
}

/** What the host's packages export. */
export interface HostExports {
  APP_IDENTITY: { version: string }
  KNOWN_SESSION_EVENT_TYPES: ReadonlySet<string>
  LlmAdapter: new () => object
  LlmError: new (message: string, code: string) => Error
  NativeToolExecutor?: new (scope: AgentContext) => object
  createUserMessage(message: { content: ContentBlock[]; source: object }): Message
  snapshotSubagentDescriptor(descriptor: object): { provider: string }
  appendDelegatedPolicyOverrides(
    session: Session,
    policy: { sandboxMode?: SandboxMode; approvalPolicy: 'never' },
  ): void
}

/** A host that has passed the probe. */
export interface Dsh extends HostExports {
  ctx: Context
}
