// One agent's work on one task of a run.
import type * as z from 'zod'
import { asReply, faultText, type Fault } from '../../support/refusal.ts'
import { clip, paragraphs } from '../../support/text.ts'
import { toolArguments, toolParameters } from '../../schemas/tool-schema.ts'
import { faultsOf } from '../../schemas/validate.ts'
import type { Job } from '../../machines/messages.ts'
import type { Driver } from '../runtime/driver.ts'
import type { Meter } from '../runtime/meter.ts'
import type { Backends } from '../ports/delegation.ts'
import type { Agents, TurnSession, ToolReply, ToolSpec, TurnEnd } from '../ports/host.ts'
import { noUsage, routeName } from '../runtime/usage.ts'
import { answerSchema, assignmentOf, resultTool } from './assignment.ts'
import { conversationOf, placeOf } from './graph.ts'
import {
  briefOf,
  progressed,
  progressOf,
  read,
  type Brief,
  type Output,
  type Progress,
  type Role,
} from './journal.ts'

/** Whoever pays for a request. */
export type Purse = Pick<TurnSession, 'reserve' | 'settle'>

export interface Workshop {
  driver: Driver
  meter: Meter
  host: { agents: Agents; backends: Backends }
  /** The tasks that may have a conversation already. */
  tried: Set<number>
  /** The delegate that called for this run, whose budget it spends too. */
  sponsor: Purse | undefined
  /** The delegation tool for one of this run's agents, if it may have one. */
  nested(conversation: string, role: Role): NestedTool | undefined
}

export interface NestedTool {
  spec: ToolSpec
  call(args: unknown, sponsor: Purse, signal: AbortSignal): Promise<ToolReply>
}

const failure = (code: string, what: string): Fault => ({ code, what, next: 'Resume the run to try again.' })

function purseOf({ driver, meter, sponsor }: Workshop, job: Job): Purse {
  const sponsored = new Map<number, number>()
  return {
    async reserve(request) {
      const grant = await meter.reserve(job, request)
      if (!grant || !sponsor) return grant
      const outer = await sponsor.reserve({ ...request, maxOutput: grant.maxOutput })
      if (outer) sponsored.set(grant.id, outer.id)
      else meter.settle(grant.id, noUsage())
      return outer && { ...grant, maxOutput: outer.maxOutput }
    },
    async settle(grant, used) {
      if (driver.ledger.reservations.has(grant)) meter.settle(grant, used)
      const outer = sponsored.get(grant)
      if (outer !== undefined) await sponsor?.settle(outer, used)
    },
  }
}

export class Work {
  readonly #shop: Workshop
  readonly #job: Job
  readonly #task: number
  readonly #signal: AbortSignal
  readonly #brief: Brief
  readonly #role: Role
  readonly #schema: z.ZodType<Output> | undefined
  readonly #label: string
  /** Handed in through the result tool. */
  #answer: Output | undefined
  /** The instructions of a route that it was switched to. */
  readonly #news: string[] = []

  constructor(shop: Workshop, job: Job, signal: AbortSignal) {
    const { ledger, state } = shop.driver
    this.#shop = shop
    this.#job = job
    this.#task = job.task!
    this.#signal = signal
    this.#brief = briefOf(ledger)
    const { stage } = placeOf(this.#brief, this.#task)
    this.#role = this.#brief.roles[stage.specialist]!
    this.#schema = answerSchema(this.#brief, stage, state.row.root)
    this.#label = `${ledger.task(this.#task).spec.id}: ${this.#brief.title}`
  }

  /** The result, or why there is none. Undefined: the job was halted. */
  async run(): Promise<Output | Fault | undefined> {
    const { ledger } = this.#shop.driver
    const { begun, failure: earlier } = progressOf(ledger, this.#task)
    // Whether the first message reached the conversation's log is unknown, so it is sent whole again.
    let message = paragraphs(
      begun &&
        `An earlier try at this ${earlier ? `failed: ${earlier.what}` : 'was interrupted.'} Its changes to files are kept, so see what is done before you repeat anything. The task is the same:`,
      assignmentOf(ledger, this.#brief, this.#task),
    )
    if (begun ?? earlier) this.#update({ failure: undefined, heard: 0 })
    if (!this.#role.native)
      return this.#outcomeOf(await this.#errand(paragraphs(message, ...this.#unheard())))

    for (let reminded = false; ;) {
      const outcome = this.#outcomeOf(await this.#turn(message))
      if (!outcome || ('code' in outcome && outcome.code !== 'no_result')) return outcome
      // A message that came during the last request must not be lost.
      const late = this.#unheard()
      if (late.length === 0 && ('text' in outcome || reminded)) return outcome
      reminded ||= late.length === 0
      const again = this.#schema
        ? `Call ${resultTool} with your whole result.`
        : 'Reply with your whole result.'
      message = paragraphs(...late, again)
    }
  }

  #update(changes: Progress): void {
    const { driver } = this.#shop
    driver.record(progressed(driver.ledger, this.#task, changes))
  }

  #unheard(): string[] {
    const { ledger } = this.#shop.driver
    const steering = read(ledger, 'steering') ?? []
    const unheard = steering.slice(progressOf(ledger, this.#task).heard)
    if (unheard.length > 0) this.#update({ heard: steering.length })
    return unheard.map((text) => `A message from the agent that you work for:\n${text}`)
  }

  #outcomeOf(end: TurnEnd): Output | Fault | undefined {
    if (this.#signal.aborted || !this.#shop.driver.ledger.jobs.has(this.#job.id)) return undefined
    if (this.#answer) return this.#answer
    if (end.type === 'aborted') return failure('interrupted', 'Its turn was cancelled.')
    if (end.type === 'failed')
      return failure('provider_failed', `${end.code}: ${clip(end.message, 1000).replace(/\.$/, '')}.`)
    if (end.cut) return failure('output_cut', 'Its reply was cut off at the limit on output tokens.')
    if (!this.#schema)
      return end.text.trim() ? { text: end.text } : failure('no_result', 'Its reply was empty.')
    let value: unknown
    try {
      value = JSON.parse(end.text)
    } catch {
      return failure('no_result', `It gave no ${this.#role.result} result, and said: ${clip(end.text, 2000)}`)
    }
    const faults = faultsOf(this.#schema, value).map(faultText)
    if (faults.length === 0) return this.#schema.parse(value)
    return failure('no_result', `Its result is not valid ${this.#role.result}: ${faults.join(' ')}`)
  }

  #errand(prompt: string): Promise<TurnEnd> {
    const { backend, policy, maxDepth } = this.#role
    const resultSchema = this.#schema && toolParameters(this.#schema)
    const owner = this.#shop.driver.state.row.owner!
    this.#update({ begun: true, route: policy.routes[0] })
    return this.#shop.host.backends.run(
      { backend, owner, label: this.#label, prompt, policy, maxDepth, resultSchema },
      this.#signal,
    )
  }

  async #turn(message: string): Promise<TurnEnd> {
    const { driver, host, meter, tried } = this.#shop
    const { root, owner } = driver.state.row
    const id = conversationOf(driver.id, this.#brief, this.#task)
    const nested = this.#shop.nested(id, this.#role)
    const description = 'Hand in your result. This ends your work.'
    const tools = [
      ...(this.#schema ? [{ name: resultTool, description, parameters: toolParameters(this.#schema) }] : []),
      ...(nested ? [nested.spec] : []),
    ]
    const instructions = `Another agent has handed you a task, and sees only ${this.#schema ? `what you pass to ${resultTool}` : 'your last reply'}.`
    const { policy, backend } = this.#role
    const heritage = { ...this.#brief.heritage, fork: backend === 'fork' }
    const conversation = {
      id,
      owner,
      label: this.#label,
      directory: root,
      env: {},
      instructions,
      policy,
      tools,
      heritage,
      isNew: !tried.has(this.#task) && this.#brief.conversation === undefined,
    }
    tried.add(this.#task)
    this.#answer = undefined
    const silent = new AbortController()
    const { silenceMinutes } = driver.ledger.missionSpec.settings
    const watch = setTimeout(() => silent.abort(), silenceMinutes * 60_000)
    const signal = AbortSignal.any([this.#signal, silent.signal])
    try {
      const end = await host.agents.turn(conversation, message, this.#session(nested, watch, signal), signal)
      if (!silent.signal.aborted) return end
      return {
        type: 'failed',
        code: 'SILENT',
        message: `No activity for ${silenceMinutes} minutes`,
        lasting: false,
      }
    } finally {
      clearTimeout(watch)
      meter.writeOff(this.#job)
    }
  }

  #session(nested: NestedTool | undefined, watch: NodeJS.Timeout, signal: AbortSignal): TurnSession {
    const { ledger } = this.#shop.driver
    const own = purseOf(this.#shop, this.#job)
    // The requests of a nested run pass through here, and are all that shows of it.
    const purse: Purse = { ...own, reserve: (request) => (watch.refresh(), own.reserve(request)) }
    return {
      ...purse,
      reserve: (request) => {
        const { route } = progressOf(ledger, this.#task)
        if (JSON.stringify(route) !== JSON.stringify(request.route))
          this.#update({ begun: true, route: request.route })
        return purse.reserve(request)
      },
      mail: async () => [...this.#news.splice(0), ...this.#unheard()],
      observe: (activity) => {
        watch.refresh()
        if (activity.type !== 'route.switched') return
        const { from, to, code } = activity
        this.#update({ switches: [...(progressOf(ledger, this.#task).switches ?? []), { from, to, code }] })
        const instructions = this.#role.routes.find(
          (route) => routeName(route) === routeName(to),
        )?.instructions
        if (instructions) this.#news.push(instructions)
      },
      call: async (tool, args) => {
        try {
          if (nested && tool === nested.spec.name) return await nested.call(args, purse, signal)
          this.#answer = toolArguments(this.#schema!, args)
          return { text: 'Received.', endsTurn: true }
        } catch (error) {
          return asReply(error)
        }
      },
    }
  }
}
