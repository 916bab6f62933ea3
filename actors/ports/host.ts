import type { Fault } from '../../support/refusal.ts'

export interface Route {
  provider: string
  model: string
  maxTokens?: number
  reasoningEffort?: string
}

/** Tokens as the provider reported them. `input` leaves out `cached`. */
export interface Tokens {
  input: number
  cached: number
  output: number
}

export interface ToolSpec {
  name: string
  description: string
  /** JSON Schema. The host shows it to the model; the handler validates. */
  parameters: Record<string, unknown>
}

export interface ToolReply {
  text: string
  refused?: boolean
  endsTurn?: boolean
}

/** What a specialist fixes about an agent. No prompt can widen it. */
export interface Policy {
  persona?: string
  /** Routes are tried in order. With none, the agent uses its owner's route, or else the host's default. */
  routes: Route[]
  /** Whether a lasting provider failure moves the conversation to the next route. */
  failover: boolean
  /** Replaces the default, `codingTools`. Unknown and delegating tools are ignored. */
  allow?: string[]
  /** Further tools beside the default, as globs. */
  also?: string[]
  deny?: string[]
  /** The host's sandbox enforces this. */
  readOnly: boolean
  /** The queue of remote workers that it runs on, unless its task names one. */
  queue?: string
}

/** What a delegate takes over from the conversation that called for it. */
export interface InheritedPolicy {
  /** A delegate never has more access than this. */
  sandbox: 'read-only' | 'workspace-write' | 'danger-full-access'
  /** The preset that its tools and system prompt come from. */
  preset?: string
  /** 1 for a delegate of the user's own conversation. */
  depth: number
}

/** What a workspace's commands have besides their directory. No other workspace can write to these folders. */
export interface WorkspaceFolders {
  /** Emptied with each checkout. */
  temporary: string
  /** For downloads. */
  packages: string
  /** For caches of build output. It is emptied for a check. */
  builds: string
  /** The user's checkout, which it stands in for. A worker has none. */
  project: string | null
  /** The paths of the project's manifests, which tell what tools it uses. */
  manifests: readonly string[]
}

/** What a member is to do, in two lengths. */
export interface Assignment {
  /** It stands alone. It is sent again if a compaction has removed it. */
  whole: string
  /** The part of `whole` that stays the same from one round to the next. */
  standing: string
  /** Is sent in place of `whole` to a conversation that holds `standing`. */
  brief: string
}

/** A native subagent conversation. The first turn creates it; later ones, in any process, continue it. */
export interface Conversation {
  id: string
  /** The conversation that it is a subagent of. */
  owner: string | null
  label: string
  /** The only place where it can write. The same in every turn: the host cannot move a conversation. */
  directory: string
  /** Added to the environment of its commands. */
  env: Readonly<Record<string, string>>
  /** Set for a member, which has a workspace. */
  folders?: WorkspaceFolders | undefined
  /** Set for a member. It is awaited before each of its commands. */
  beforeCommand?: ((line: string, signal: AbortSignal) => Promise<void>) | undefined
  /** Set for a member. */
  assignment?: Assignment | undefined
  /** Muster's part of the system prompt. Plain text, never a template. */
  instructions: string
  policy: Policy
  /** Muster's own tools. Calls go to `TurnSession.call`. */
  tools: readonly ToolSpec[]
  /** Set for a delegate, which has its owner's tools. With `fork` it also sees its owner's finished turns. */
  inherited?: InheritedPolicy & { fork: boolean }
  /** Set when it has certainly had no turn, which spares the host a search of its logs. */
  isNew?: boolean
}

/** A model request that is about to be sent. */
export interface ModelRequest {
  route: Route
  /** The provider cannot count more input than this. */
  inputBound: number
  /** `hash` identifies the shared system prompt and tools. `restBound` is the most that the other input can be. */
  prompt?: { hash: string; restBound: number }
  /** The output that the route allows. A grant may allow less. */
  maxOutput: number
  /** False when the request's output cap is already fixed, as for compaction. */
  flexible: boolean
}

export interface Grant {
  id: number
  maxOutput: number
}

/** Why requests to a route have to wait: its latest failure. */
export interface Outage {
  route: Route
  code: string
  message: string
}

/** A call of any tool, also one that was refused. `call` and `result` are digests. */
export interface FinishedCall {
  tool: string
  call: string
  result: string
  failed: boolean
}

export type Activity =
  | ({ type: 'called' } & FinishedCall)
  | { type: 'tool.started'; tool: string; input: string }
  | { type: 'tool.ended'; tool: string; input: string; ok: boolean }
  | { type: 'route.switched'; from: Route; to: Route; code: string }
  /** The next request waits until the provider takes it. The wait is over with the next `streaming`. */
  | { type: 'waiting'; outage: Outage }
  /** The model is streaming. This is reported as a reply begins, and then once in a few seconds. */
  | { type: 'streaming' }

/** All that a running conversation can ask of its coordinator. Every value is plain JSON. */
export interface TurnSession {
  call(tool: string, args: unknown): Promise<ToolReply>
  /** Is called before each request, retries and compaction included. Null means: send nothing, and end the turn. */
  reserve(request: ModelRequest): Promise<Grant | null>
  /**
   * `used` is null when a request was sent and its usage is unknown. The whole grant then counts as spent.
   * It is zero when no model saw the request, which then is no step either.
   */
  settle(grant: number, used: Tokens | null): Promise<void>
  /** Messages to show before the next step. Each is handed out once, and none starts a turn. */
  mail(): Promise<string[]>
  /** `tool.started` and `tool.ended` are for the host's tools only, because Muster's own go through `call`. */
  observe(activity: Activity): void
}

/** The part of a turn's session that keeps requests within a budget. */
export type Account = Pick<TurnSession, 'reserve' | 'settle'>

export type TurnEnd =
  /**
   * The model stopped, or a tool ended the turn. `text` is its last prose, and `cut` says that it hit the
   * output cap.
   */
  | { type: 'ended'; text: string; cut?: true }
  /** `lasting`: a fresh conversation will not help, as with a quota, a bad key or a long outage. */
  | { type: 'failed'; code: string; message: string; lasting: boolean }
  /** The signal aborted the turn, or `reserve` refused a request. */
  | { type: 'aborted' }

export interface Agents {
  /**
   * Sends one message and waits for the turn's end. Never wakes the owner. After an abort it returns
   * within seconds, even when a tool ignores cancellation, and nothing of that turn reaches `session` again,
   * except that a grant which arrives late is settled at zero.
   */
  turn(
    conversation: Conversation,
    message: string,
    session: TurnSession,
    signal: AbortSignal,
  ): Promise<TurnEnd>
  /** The route that an agent with no routes of its own would use. Refuses with `no_model`. */
  defaultRoute(owner: string | null): Promise<Route>
  /** Those of the globs that match none of the host's tools. */
  missingTools(globs: readonly string[]): string[]
  /** A fault for each route whose provider, model, effort or credentials the host does not have. */
  checkRoutes(routes: readonly Route[]): Promise<Fault[]>
}

export interface ShellCommand {
  line: string
  /** With this, the processes that `line` starts go on until `tearDown` has run it. */
  teardown?: string | undefined
  /** It can write there, to its `folders`, and to the paths that the user's config names. */
  directory: string
  folders?: WorkspaceFolders | undefined
  env: Readonly<Record<string, string>>
  timeoutMs: number
  onOutput?: ((text: string) => void) | undefined
}

export interface CommandEnd {
  /** Null when it was killed. */
  exitCode: number | null
  timedOut: boolean
  /** Stdout and stderr together. Of long output, its head and its tail. */
  output: string
  /** The file that holds the whole output, if that is long. */
  log?: string | undefined
  /** The names of the user's variables that it did not get. */
  withheld?: string[]
  /** Folders that it says it could not write to, although the user can. */
  denied?: string[]
}

export interface Shell {
  /**
   * Runs sandboxed and leaves no process behind. Rejects when the host could not run it at all.
   * A teardown also runs when `line` fails or is aborted, and when the host is killed.
   */
  run(
    command: ShellCommand,
    signal: AbortSignal,
  ): Promise<CommandEnd & { tearDown?: () => Promise<CommandEnd> }>
  /** Ends what a member's commands have left running in this directory. Safe to repeat. */
  release(directory: string): Promise<void>
  /** Changes whenever commands would run with other variables or rights, or on another kind of machine. */
  environment(): string
  /** Tries the sandbox, and returns a fault if it cannot confine commands and members. */
  confinementFault(): Promise<Fault | undefined>
}

/** The conversation that a command or a tool call came from. */
export interface Caller {
  conversation: string
  directory: string
}

/** A turn ends as `refused` when the terminal's planner has used up its budget. */
export type OwnerTurnEnd = TurnEnd | { type: 'refused'; faults: readonly Fault[] }

/** What a turn that Muster starts in a user's conversation may do: only read, or all that the user's turns may. */
export type Rights = 'read-only' | 'own'

/** `text` is only shown to the user. `prompt` starts a read-only turn of the primary. */
export interface CommandReply {
  text: string
  prompt?: string
  refused?: boolean
}

/** The user's own conversations, whose agent is a mission's primary. */
export interface Owners {
  command(
    spec: { name: string; description: string; hint: string },
    handle: (input: string, caller: Caller) => Promise<CommandReply>,
  ): void
  /** Offered to the user's own conversations and to no subagent. */
  tool(
    spec: ToolSpec,
    handle: (args: unknown, caller: Caller, signal: AbortSignal) => Promise<ToolReply>,
  ): void
  /**
   * Starts a turn, or joins a running one that has the same rights, loading the conversation if need be.
   * Resolves once the message is safely in its log, and rejects with the cause if it did not get there.
   * Never await it inside a tool call of that conversation.
   */
  wake(conversation: string, text: string, rights: Rights): Promise<void>
  /**
   * Shows news in a user's conversation, with no model request. Its first line must do as a summary. The model
   * reads it with the next turn. It resolves and rejects as `wake` does.
   */
  inform(conversation: string, text: string): Promise<void>
  /**
   * Keeps a host that exits when its conversation is idle (the `headless` profile) open until the returned
   * function is called. Call that after the last `wake` has resolved, and also when the mission waits for a
   * decision.
   */
  keepOpen(conversation: string): () => void
  /**
   * Opens a planner's conversation in `directory`, for a run from the terminal. With an id it goes on with that
   * one, or begins it anew if this host cannot read it.
   */
  open(directory: string, id?: string): Promise<string>
  /** Resolves when the conversation has no turn running or queued, with how its last turn ended. */
  idle(conversation: string): Promise<OwnerTurnEnd>
  /** Reports each request of a conversation that Muster did not start through `Agents`. */
  onUsage(listener: (conversation: string, route: Route, used: Tokens) => void): void
}

export interface Host {
  /** Returns a fault if members cannot work on this release of the host. An untested release is tried once. */
  releaseFault(): Promise<Fault | undefined>
  agents: Agents
  shell: Shell
  owners: Owners
}
