import type { CaptureFiles, JobSession } from '../actors/ports/executor.ts'
import type { Activity, Grant, ModelRequest, Tokens, ToolReply } from '../actors/ports/host.ts'
import type { CommitTransport } from '../adapters/temporal/commit-transport.ts'
import type { CoordinatorClient } from '../adapters/temporal/coordinator-client.ts'
import { memberTools } from '../schemas/member-tools.ts'
import { toolArguments } from '../schemas/tool-schema.ts'
import { asReply } from '../support/refusal.ts'
import type { Autosave } from './autosave.ts'

/** A job's session on a worker. It decides nothing: each call and each model request waits for the coordinator. */
export class WorkerSession implements JobSession {
  /** How a tool ended the job, if one did. */
  concluded: 'submitted' | 'otherwise' | undefined
  readonly #coordinator: CoordinatorClient
  readonly #transport: CommitTransport
  readonly #autosave: Autosave | undefined
  #capture: CaptureFiles | undefined

  constructor(coordinator: CoordinatorClient, transport: CommitTransport, autosave: Autosave | undefined) {
    this.#coordinator = coordinator
    this.#transport = transport
    this.#autosave = autosave
  }

  get isLive(): boolean {
    return this.concluded === undefined
  }

  attach(capture: CaptureFiles): void {
    this.#capture = capture
  }

  call(tool: string, args: unknown): Promise<ToolReply> {
    return this.#call(tool, args).catch(asReply)
  }

  reserve(request: ModelRequest): Promise<Grant | null> {
    return this.#coordinator.ask({ type: 'reserve', request })
  }

  mail(): Promise<string[]> {
    return this.#coordinator.ask({ type: 'mail' })
  }

  async settle(grant: number, used: Tokens | null): Promise<void> {
    this.#coordinator.note({ type: 'settle', grant, used })
  }

  observe(activity: Activity): void {
    this.#autosave?.observe(activity)
    this.#coordinator.note({ type: 'observe', activity })
  }

  locate(place: string): void {
    this.#coordinator.note({ type: 'locate', place })
  }

  /** The coordinator cannot reach this directory, so a submission takes its commit along. */
  async #call(tool: string, args: unknown): Promise<ToolReply> {
    const capture =
      tool === 'swarm_submit'
        ? await this.#capture?.(toolArguments(memberTools[tool], args).deliverables)
        : undefined
    if (capture) await this.#transport.send(capture.commit, this.#coordinator.signal)
    const reply = await this.#coordinator.ask<ToolReply>({ type: 'call', tool, args, capture })
    if (reply.endsTurn) this.concluded = capture && !reply.refused ? 'submitted' : 'otherwise'
    return reply
  }
}
