import { memberTools, type MemberArguments } from '../../schemas/member-tools.ts'
import { asReply, refusal } from '../../support/refusal.ts'
import { clip } from '../../support/text.ts'
import { toolArguments } from '../../schemas/tool-schema.ts'
import type { Job, Rule } from '../../machines/messages.ts'
import type { Step } from '../../machines/step.ts'
import { failureOf, type Driver } from '../runtime/driver.ts'
import type { ToolRun } from '../runtime/facts.ts'
import type { Meter } from '../runtime/meter.ts'
import type { Activity, ModelRequest, Tokens, ToolReply } from '../ports/host.ts'
import type { WorkerRepository } from '../ports/repository.ts'
import type { CaptureFiles, JobSession } from '../ports/executor.ts'
import type { Presence } from '../runtime/presence.ts'
import { overview, taskReport } from '../view/text.ts'
import { message, propose, publish, takeMail, type Caller } from './collaboration.ts'
import { refuseAny } from './decision-context.ts'
import { taskNamed } from './specs.ts'
import { fingerprintOf, unfitFaults } from './submission.ts'

const rules: Record<Rule, [what: string, next: string]> = {
  rework_unchanged: [
    'This is the very submission that came back.',
    'Change it as the assignment says, or escalate with swarm_message if the objection is wrong.',
  ],
  review_evidence_required: [
    'No check vouches for this work, so an acceptance needs a claim that rests on a tool run in this review.',
    'Inspect the work with a tool, then call swarm_verify with claims.',
  ],
}

const jobOver = () => refusal('assignment_over', 'This assignment is over.', 'Stop here.')
const notTheAuthor = () =>
  refusal('wrong_assignment', 'You are the reviewer of this task.', 'Call swarm_verify.')

export interface Office {
  driver: Driver
  repository: WorkerRepository
  meter: Meter
  presence: Presence
}

/** Serves one job: its tools, its requests and its signs of life. */
export class MemberSession implements JobSession, Caller {
  readonly driver: Driver
  readonly job: Job
  readonly runs: ToolRun[] = []
  /** The head that an author's work stands on. */
  readonly base: string
  signal = AbortSignal.abort()
  readonly #office: Office
  #capture: CaptureFiles | undefined
  #silence: NodeJS.Timeout | undefined

  constructor(office: Office, job: Job, base: string) {
    this.#office = office
    this.driver = office.driver
    this.job = job
    this.base = base
  }

  /** Runs one turn under the watch for silence. */
  async during<Value>(signal: AbortSignal, turn: () => Promise<Value>): Promise<Value> {
    const { driver, job } = this
    this.signal = signal
    this.#show('starting')
    try {
      return await turn()
    } finally {
      clearTimeout(this.#silence)
      this.#office.presence.show(driver.id, job.id, undefined)
      this.#office.meter.writeOff(job)
    }
  }

  call(tool: string, args: unknown): Promise<ToolReply> {
    return this.#serve(async () => {
      const { state } = this.driver
      switch (tool) {
        case 'swarm_submit':
          return this.#submit(args)
        case 'swarm_verify':
          return this.#verify(toolArguments(memberTools[tool], args))
        case 'swarm_message':
          return message(this, toolArguments(memberTools[tool], args))
        case 'swarm_propose':
          return propose(this, toolArguments(memberTools[tool], args))
        case 'swarm_finding':
          return publish(this, toolArguments(memberTools[tool], args))
        case 'swarm_observe': {
          const { task } = toolArguments(memberTools[tool], args)
          return {
            text: task === undefined ? overview(state) : taskReport(state, taskNamed(state.ledger, task)),
          }
        }
        default:
          throw notTheAuthor()
      }
    })
  }

  attach(capture: CaptureFiles): void {
    this.#capture = capture
  }

  reserve(request: ModelRequest) {
    this.#show('thinking')
    return this.#office.meter.reserve(this.job, request)
  }

  async settle(grant: number, used: Tokens | null): Promise<void> {
    this.#office.meter.settle(grant, used)
  }

  async mail(): Promise<string[]> {
    return this.#isLive() ? takeMail(this) : []
  }

  observe(activity: Activity): void {
    if (!this.#isLive()) return
    if (activity.type === 'tool.started') return this.#show(clip(`${activity.tool} ${activity.input}`, 200))
    this.#show('thinking')
    if (activity.type === 'tool.ended')
      this.runs.push({ tool: activity.tool, input: clip(activity.input, 300), ok: activity.ok })
    if (activity.type === 'route.switched') {
      const { from, to, code } = activity
      this.driver.record({ type: 'switched', task: this.job.task!, member: this.job.member!, from, to, code })
    }
  }

  locate(place: string): void {
    if (this.#isLive()) this.driver.record({ type: 'located', job: this.job.id, place })
  }

  #isLive(): boolean {
    return this.driver.running && this.driver.ledger.jobs.has(this.job.id)
  }

  async #serve(handle: () => Promise<ToolReply>): Promise<ToolReply> {
    if (!this.#isLive()) return { ...asReply(jobOver()), endsTurn: true }
    return handle().catch(asReply)
  }

  async #submit(args: unknown): Promise<ToolReply> {
    if (!this.#capture) throw notTheAuthor()
    const { driver, job, base } = this
    const { ledger } = driver
    const given = toolArguments(memberTools.swarm_submit, args)
    const { commit, tree, missing } = await this.#capture(given.deliverables)
    if (!this.#isLive()) return { ...asReply(jobOver()), endsTurn: true }
    const task = ledger.task(job.task)
    const changes = await this.#office.repository.changes(base, commit)
    const submission = { ...given, commit, tree, base, changes, author: job.member! }
    refuseAny(await unfitFaults(ledger, task, submission, missing, this.#office.repository))
    const event = { type: 'submit', submission: fingerprintOf(ledger, task, submission) } as const
    const fact = { type: 'submitted', task: task.index, submission } as const
    return this.#conclude(driver.send({ to: `attempt/${job.id}`, event }, fact), 'Submitted.')
  }

  #verify({ verdict, reason, claims }: MemberArguments<'swarm_verify'>): ToolReply {
    const { driver, job, runs } = this
    if (job.kind !== 'review')
      throw refusal('wrong_assignment', 'You are the author of this task.', 'Call swarm_submit.')
    const backed = claims.length > 0 && runs.some(({ ok }) => ok)
    const step = driver.send(
      { to: `review/${job.id}`, event: verdict === 'accept' ? { type: verdict, backed } : { type: verdict } },
      {
        type: 'judged',
        task: job.task!,
        verdict: { by: job.member!, verdict, reason, claims, runs: runs.slice(-20) },
      },
    )
    return this.#conclude(step, 'Your verdict is recorded.')
  }

  #conclude(step: Step, text: string): ToolReply {
    if (step.taken) return { text, endsTurn: true }
    throw step.rule ? refusal(step.rule, ...rules[step.rule]) : jobOver()
  }

  #show(operation: string): void {
    const { driver, job } = this
    const { presence } = this.#office
    const now = Date.now()
    const last = presence.of(driver.id, job.id)
    const since = last?.operation === operation ? last.since : now
    presence.show(driver.id, job.id, { operation, since, seenAt: now })
    // The watch starts with the first sign of life: checkouts and queues have bounds of their own.
    if (operation === 'starting') return
    const { silenceMinutes } = driver.ledger.missionSpec.settings
    const text = `It showed no activity for ${silenceMinutes} minutes, during: ${operation}`
    const giveUp = () =>
      this.#isLive() && driver.send(failureOf(job), { type: 'trouble', task: job.task, text })
    clearTimeout(this.#silence)
    this.#silence = setTimeout(giveUp, silenceMinutes * 60_000)
  }
}
