// One agent's turns on one task of a run.
import type * as z from 'zod'
import { asReply, faultText, type Fault } from '../../support/refusal.ts'
import { clip, paragraphs } from '../../support/text.ts'
import { parsed } from '../../schemas/json.ts'
import { toolArguments, toolParameters } from '../../schemas/tool-schema.ts'
import { faultsOf } from '../../schemas/validate.ts'
import type { MemberJob } from '../../machines/messages.ts'
import type { Backends } from '../ports/delegation.ts'
import type { Account, Activity, Agents, ModelRequest, Tokens } from '../ports/host.ts'
import type { ToolReply, ToolSpec, TurnEnd } from '../ports/host.ts'
import type { Fact } from '../runtime/facts.ts'
import { BaseSession, takeMail, type SessionServices } from '../runtime/job-session.ts'
import type { AgentResult, Role } from '../runtime/run-facts.ts'
import { noUsage, routeName } from '../runtime/usage.ts'
import { answerSchema, resultTool } from './assignment.ts'
import { retryable } from './reasons.ts'
import { agentConversation, placeOf } from './stages.ts'

export interface RunServices extends SessionServices {
  host: { agents: Agents; backends: Backends }
  /** The tasks that may have a conversation already. */
  tried: Set<number>
  /** The delegate that called for this run, whose budget it spends too. */
  sponsor: Account | undefined
  /** The delegation tool for one of this run's agents, if it may have one. */
  nested(conversation: string, role: Role): NestedTool | undefined
}

export interface NestedTool {
  spec: ToolSpec
  call(args: unknown, sponsor: Account, signal: AbortSignal): Promise<ToolReply>
}

export class AgentSession extends BaseSession {
  readonly role: Role
  readonly #services: RunServices
  readonly #schema: z.ZodType<AgentResult> | undefined
  readonly #label: string
  readonly #conversation: string
  readonly #nested: NestedTool | undefined
  /** The sponsor's grant for each of this agent's own. */
  readonly #sponsored = new Map<number, number>()
  /** What it handed in through the result tool. */
  #answer: AgentResult | undefined

  constructor(services: RunServices, job: MemberJob) {
    super(services, job)
    const { ledger, state, id } = this.driver
    const spec = ledger.runSpec
    const { stage } = placeOf(spec, job.task)
    this.#services = services
    this.role = spec.roles[stage.specialist]!
    this.#schema = answerSchema(spec, stage, state.row.root)
    this.#label = `${ledger.task(job.task).spec.id}: ${spec.title}`
    this.#conversation = agentConversation(id, spec, job.task)
    this.#nested = this.role.native ? services.nested(this.#conversation, this.role) : undefined
  }

  get nudge(): string {
    return this.#schema ? `Call ${resultTool} with your whole result.` : 'Reply with your whole result.'
  }

  /** Sends the message, and gives the agent's answer or the reason that there is none. */
  async ask(message: string, signal: AbortSignal): Promise<AgentResult | Fault> {
    if (!this.role.native) return this.#outcomeOf(await this.#runOutside(message, signal))
    const outcome = this.#outcomeOf(await this.during(signal, () => this.#turn(message)))
    const isSound = 'text' in outcome || outcome.code === 'no_result'
    // A message that came during the last request must not be lost.
    const late = isSound && this.isLive ? takeMail(this) : []
    return late.length > 0 ? this.ask(paragraphs(...late, this.nudge), signal) : outcome
  }

  async call(tool: string, args: unknown): Promise<ToolReply> {
    try {
      if (tool === this.#nested?.spec.name) {
        const account = { reserve: this.#reserve.bind(this), settle: this.settle.bind(this) }
        this.excuse() // The nested run's agents have their own watchdogs.
        return await this.#nested.call(args, account, this.signal)
      }
      this.#answer = toolArguments(this.#schema!, args)
      return { text: 'Received.', endsTurn: true }
    } catch (error) {
      return asReply(error)
    }
  }

  override reserve(request: ModelRequest) {
    const { task } = this.job
    if (JSON.stringify(this.driver.ledger.task(task).route) !== JSON.stringify(request.route))
      this.driver.record({ type: 'routed', task, route: request.route })
    this.seen('thinking')
    return this.#reserve(request)
  }

  override async settle(grant: number, used: Tokens | null): Promise<void> {
    await super.settle(grant, used)
    const outer = this.#sponsored.get(grant)
    if (outer !== undefined) await this.#services.sponsor?.settle(outer, used)
  }

  override observe(activity: Activity): void {
    super.observe(activity)
    if (activity.type !== 'route.switched' || !this.isLive) return
    const text = this.role.routes.find((route) => routeName(route) === routeName(activity.to))?.instructions
    if (text) this.driver.record({ type: 'mail', from: null, to: this.job.member, job: this.job.id, text })
  }

  protected givenUp(code: string, text: string): Fact {
    const failure = retryable(code === 'SILENT' ? 'provider_failed' : 'no_result', `${code}: ${text}.`)
    return { type: 'failed', task: this.job.task, failure }
  }

  /** The requests of a nested run pass through here too. */
  async #reserve(request: ModelRequest) {
    const { sponsor, meter } = this.#services
    const grant = await meter.reserve(this.job, request)
    if (!grant || !sponsor) return grant
    const outer = await sponsor.reserve({ ...request, maxOutput: grant.maxOutput })
    if (outer) this.#sponsored.set(grant.id, outer.id)
    else meter.settle(grant.id, noUsage())
    return outer && { ...grant, maxOutput: outer.maxOutput }
  }

  #outcomeOf(end: TurnEnd): AgentResult | Fault {
    if (this.#answer) return this.#answer
    if (end.type === 'aborted') return retryable('interrupted', 'Its turn was cancelled.')
    if (end.type === 'failed')
      return retryable('provider_failed', `${end.code}: ${clip(end.message, 1000).replace(/\.$/, '')}.`)
    if (end.cut) return retryable('output_cut', 'Its reply was cut off at the limit on output tokens.')
    if (!this.#schema)
      return end.text.trim() ? { text: end.text } : retryable('no_result', 'Its reply was empty.')
    const value = parsed(end.text)
    if (value === undefined) {
      return retryable(
        'no_result',
        `It gave no ${this.role.result} result, and said: ${clip(end.text, 2000)}`,
      )
    }
    const faults = faultsOf(this.#schema, value).map(faultText)
    if (faults.length === 0) return this.#schema.parse(value)
    return retryable('no_result', `Its result is not valid ${this.role.result}: ${faults.join(' ')}`)
  }

  #runOutside(prompt: string, signal: AbortSignal): Promise<TurnEnd> {
    const { backend, policy, maxDepth } = this.role
    const resultSchema = this.#schema && toolParameters(this.#schema)
    const owner = this.driver.state.row.owner!
    this.driver.record({ type: 'routed', task: this.job.task, route: policy.routes[0] ?? null })
    return this.#services.host.backends.run(
      { backend, owner, label: this.#label, prompt, policy, maxDepth, resultSchema },
      signal,
    )
  }

  #turn(message: string): Promise<TurnEnd> {
    const { host, tried } = this.#services
    const { root, owner } = this.driver.state.row
    const spec = this.driver.ledger.runSpec
    const description = 'Hand in your result. This ends your work.'
    const conversation = {
      id: this.#conversation,
      owner,
      label: this.#label,
      directory: root,
      env: {},
      instructions: `Another agent has handed you a task, and sees only ${this.#schema ? `what you pass to ${resultTool}` : 'your last reply'}.`,
      policy: this.role.policy,
      tools: [
        ...(this.#schema
          ? [{ name: resultTool, description, parameters: toolParameters(this.#schema) }]
          : []),
        ...(this.#nested ? [this.#nested.spec] : []),
      ],
      inherited: { ...spec.inherited, fork: this.role.backend === 'fork' },
      isNew: !tried.has(this.job.task) && spec.conversation === undefined,
    }
    tried.add(this.job.task)
    this.#answer = undefined
    // Nothing is queued before a delegate's first request, so the watchdog starts at once.
    this.seen('thinking')
    return host.agents.turn(conversation, message, this, this.signal)
  }
}
