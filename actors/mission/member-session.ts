import { memberTools, type MemberArguments } from '../../schemas/member-tools.ts'
import { asReply, refusal } from '../../support/refusal.ts'
import { clip } from '../../support/text.ts'
import { toolArguments } from '../../schemas/tool-schema.ts'
import type { MemberJob, Rule } from '../../machines/messages.ts'
import type { Step } from '../../machines/step.ts'
import type { Fact, ToolRun } from '../runtime/facts.ts'
import { BaseSession, type SessionServices } from '../runtime/job-session.ts'
import type { Activity, ToolReply } from '../ports/host.ts'
import type { WorkerRepository } from '../ports/repository.ts'
import type { CaptureFiles, JobSession } from '../ports/executor.ts'
import { overview, taskReport } from '../view/text.ts'
import { message, propose, publish, type ToolCaller } from './collaboration.ts'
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

export interface MemberServices extends SessionServices {
  repository: WorkerRepository
}

/** Serves the tools of an author's or a reviewer's job. */
export class MemberSession extends BaseSession implements JobSession, ToolCaller {
  readonly runs: ToolRun[] = []
  /** The head that an author's work stands on. */
  readonly base: string
  readonly #services: MemberServices
  #capture: CaptureFiles | undefined
  /** The first tool that failed in the reply that is being carried out. */
  #failedCall: string | undefined

  constructor(services: MemberServices, job: MemberJob, base: string) {
    super(services, job)
    this.#services = services
    this.base = base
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
    const { driver, job, base } = this
    this.#capture = capture
    // A worker sends its files only with a submission.
    if (driver.ledger.missionSpec.settings.remote) return
    this.#services.presence.live(driver.id).captures.set(driver.ledger.task(job.task).spec.id, async () => {
      const captured = this.isLive && (await capture([]))
      // The directory may have gone to another task meanwhile.
      if (!captured || !this.isLive) throw jobOver()
      return { commit: captured.commit, base }
    })
  }

  override mail(): Promise<string[]> {
    this.#failedCall = undefined // Mail is read before each step, with which the model sees the failure.
    return super.mail()
  }

  override observe(activity: Activity): void {
    super.observe(activity)
    if (activity.type === 'called' && activity.failed) this.#failedCall ??= activity.tool
    if (activity.type === 'tool.started' && this.isLive) {
      const { id, ledger } = this.driver
      const [task, source] = [ledger.task(this.job.task).spec.id, ledger.member(this.job.member).name]
      this.#services.presence.log(id, {
        kind: 'tool',
        task,
        source,
        text: `${activity.tool} ${activity.input}`,
      })
    }
    if (activity.type === 'tool.ended')
      this.runs.push({ tool: activity.tool, input: clip(activity.input, 300), ok: activity.ok })
  }

  protected givenUp(_: string, text: string): Fact {
    return { type: 'trouble', task: this.job.task, text }
  }

  locate(place: string): void {
    if (this.isLive) this.driver.record({ type: 'located', job: this.job.id, place })
  }

  async #serve(handle: () => Promise<ToolReply>): Promise<ToolReply> {
    if (!this.isLive) return { ...asReply(jobOver()), endsTurn: true }
    return handle().catch(asReply)
  }

  async #submit(args: unknown): Promise<ToolReply> {
    if (!this.#capture) throw notTheAuthor()
    const { driver, job, base } = this
    const { ledger } = driver
    const given = toolArguments(memberTools.swarm_submit, args)
    this.#refuseIfUnseenFailure()
    const { commit, tree, missing } = await this.#capture(given.deliverables)
    if (!this.isLive) return { ...asReply(jobOver()), endsTurn: true }
    const task = ledger.task(job.task)
    const changes = await this.#services.repository.changes(base, commit)
    const submission = { ...given, commit, tree, base, changes, author: job.member }
    refuseAny(await unfitFaults(ledger, task, submission, missing, this.#services.repository))
    const event = { type: 'submit', submission: fingerprintOf(ledger, task, submission) } as const
    const fact = { type: 'submitted', task: task.index, submission } as const
    return this.#conclude(driver.send({ to: `attempt/${job.id}`, event }, fact), 'Submitted.')
  }

  #verify({ verdict, reason, claims }: MemberArguments<'swarm_verify'>): ToolReply {
    const { driver, job, runs } = this
    if (job.kind !== 'review')
      throw refusal('wrong_assignment', 'You are the author of this task.', 'Call swarm_submit.')
    if (verdict === 'accept') this.#refuseIfUnseenFailure()
    const backed = claims.length > 0 && runs.some(({ ok }) => ok)
    const step = driver.send(
      { to: `review/${job.id}`, event: verdict === 'accept' ? { type: verdict, backed } : { type: verdict } },
      {
        type: 'judged',
        task: job.task,
        verdict: { by: job.member, verdict, reason, claims, runs: runs.slice(-20) },
      },
      () => (verdict === 'reject' ? [{ type: 'findings_closed', task: job.task }] : []),
    )
    return this.#conclude(step, 'Your verdict is recorded.')
  }

  /** The model wrote its whole reply in the belief that each call in it would succeed. */
  #refuseIfUnseenFailure(): void {
    if (this.#failedCall === undefined) return
    throw refusal(
      'earlier_call_failed',
      `Your ${this.#failedCall} call in the same reply failed, so this one was not carried out.`,
      'Read its result, mend what needs it, and call again.',
    )
  }

  #conclude(step: Step, text: string): ToolReply {
    if (step.taken) return { text, endsTurn: true }
    throw step.rule ? refusal(step.rule, ...rules[step.rule]) : jobOver()
  }
}
