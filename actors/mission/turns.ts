import { limits } from '../../schemas/limits.ts'
import { memberToolSpecs } from '../../schemas/member-tools.ts'
import { clip } from '../../support/text.ts'
import { failureOf, turnInput, type MemberJob } from '../../machines/messages.ts'
import type { TurnEnd } from '../ports/host.ts'
import type { Executor, Placement, TurnOrder } from '../ports/executor.ts'
import { conversationOf } from '../view/mission.ts'
import { instructions, judgedBefore, nudgeFor, reviewAssignment, workAssignment } from './assignments.ts'
import { setupOf } from '../../verification/checked-mission.ts'
import { MemberSession, type MemberServices } from './member-session.ts'
import { headOf } from './services.ts'

/** The jobs that a member does: it is handed its assignment, and the end of its turn goes to the machines. */
export class Turns {
  readonly #services: MemberServices
  readonly #executor: Executor
  /** Each member's latest job, for its nudge. */
  readonly #latest = new Map<number | null, { session: MemberSession; order: TurnOrder }>()

  constructor(services: MemberServices, executor: Executor) {
    this.#services = services
    this.#executor = executor
  }

  async start(job: MemberJob, signal: AbortSignal): Promise<void> {
    const { driver } = this.#services
    const { ledger, state } = driver
    const task = ledger.task(job.task)
    const { name, policy } = ledger.member(job.member)
    const head = headOf(state).commit
    const { commit, base } = task.work ?? { commit: head, base: head }
    const common = {
      placement: this.#placementOf(job),
      checkout: { commit, setup: setupOf(ledger) },
      conversation: {
        id: conversationOf(state, job),
        owner: state.row.owner,
        label: `${name}: ${job.kind} ${task.spec.id}`,
        instructions,
        policy,
        tools: memberToolSpecs,
      },
    }
    const order: TurnOrder =
      job.kind === 'work'
        ? {
            ...common,
            ...workAssignment(job, state),
            work: {
              origin: { job: job.id, task: task.spec.id, base },
              message: `Work on ${task.spec.id}`,
              files: task.spec.outputs,
            },
          }
        : { ...common, ...reviewAssignment(job, state, await this.#diffs(job, base, commit)) }
    const session = new MemberSession(this.#services, job, base)
    this.#latest.set(job.member, { session, order })
    await this.#turn(session, order, signal)
  }

  async nudge(job: MemberJob, signal: AbortSignal): Promise<void> {
    const { session, order } = this.#latest.get(job.member)!
    const { checkout: _, recap: __, ...rest } = order
    await this.#turn(session, { ...rest, message: nudgeFor(job) }, signal)
  }

  /** Keeps an author's files for whoever goes on. The directory may still hold an earlier job's. */
  async halt(job: MemberJob): Promise<void> {
    const { driver } = this.#services
    const saved = await this.#executor.save(this.#placementOf(job))
    if (saved?.origin.job !== job.id) return
    const { base } = saved.origin
    if (saved.commit !== base && job.id > driver.ledger.task(job.task).savedBy)
      driver.record({ type: 'saved', task: job.task, job: job.id, work: { commit: saved.commit, base } })
  }

  async #diffs(job: MemberJob, base: string, commit: string) {
    const { driver, repository } = this.#services
    const diff = (from: string) => repository.diff(from, commit, { maxBytes: limits.reviewDiffBytes })
    const task = driver.ledger.task(job.task)
    const merged = task.spec.resolves?.work
    const from = judgedBefore(job, task)?.from ?? (merged?.base === base ? merged.commit : undefined)
    const [whole, since] = await Promise.all([diff(base), from === undefined ? from : diff(from)])
    return { whole, since }
  }

  #placementOf({ id, task, member }: MemberJob): Placement {
    const { ledger } = this.#services.driver
    const queue = ledger.task(task).spec.queue ?? ledger.member(member).policy.queue
    return { job: id, workspace: `member-${member + 1}`, queue }
  }

  async #turn(session: MemberSession, order: TurnOrder, signal: AbortSignal): Promise<void> {
    const end = await session.during(signal, () => this.#executor.turn(order, session, signal))
    if (!signal.aborted) this.#report(session, end)
  }

  /** When the job has ended already, as after a submission, the machines do not take the input. */
  #report({ job, worked }: MemberSession, end: TurnEnd): void {
    const { driver } = this.#services
    const trouble = (text: string) => ({ type: 'trouble', task: job.task, text }) as const
    if (end.type === 'ended') {
      const said = end.text ? ` Its last words: ${clip(end.text, 600)}` : ''
      const cut = end.cut ? ', as its replies were cut off at the limit on output tokens' : ''
      const tool = job.kind === 'work' ? 'swarm_submit' : 'swarm_verify'
      const input = turnInput(job, { type: 'silent', worked })
      driver.send(input, trouble(`Its turn ended without ${tool}${cut}.${said}`))
    } else if (end.type === 'failed') {
      const hint =
        end.code === 'CONTEXT_WINDOW_EXCEEDED'
          ? "\nDSH compacts in time only if its settings give the model's true contextWindow."
          : ''
      const input = end.lasting ? turnInput(job, { type: 'raise', cause: 'provider_failed' }) : failureOf(job)
      driver.send(input, trouble(`The model request failed (${end.code}): ${clip(end.message, 600)}${hint}`))
    } else {
      driver.send(failureOf(job), trouble('Its turn was cancelled from outside.'))
    }
  }
}
