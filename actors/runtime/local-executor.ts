import pLimit, { type LimitFunction } from 'p-limit'
import { readClock } from '../../support/clock.ts'
import { SharedLock } from '../../support/concurrency.ts'
import { refusal } from '../../support/refusal.ts'
import { excerpt, fenced, paragraphs } from '../../support/text.ts'
import { missingFiles } from '../../verification/check-output.ts'
import type { CheckEnd, CheckOrder, Executor, JobSession, Placement, TurnOrder } from '../ports/executor.ts'
import type { Assignment, Host } from '../ports/host.ts'
import type { Workspaces } from '../ports/repository.ts'
import { WorkspaceJob, type Variables } from './workspace-job.ts'

// Ports and databases belong to the machine, so the checks of all missions in this process count.
const machine = new SharedLock()
const running = new Set<{ overlapped: boolean }>()

const harmlessSleepMs = 10_000

interface CheckSlot {
  name: string
  /** The commit that it was last made clean for, unless it has held another since. */
  cleanFor?: string | undefined
}

/** Runs turns and checks in this host, in directories of the repository. */
export class LocalExecutor implements Executor {
  readonly #workspaces: Workspaces
  readonly #host: Pick<Host, 'agents' | 'shell'> | undefined
  readonly #limit: LimitFunction
  /** The one freed last is used next, because it needs the fewest changes. */
  readonly #free: CheckSlot[]
  /** Each member's latest assignment, by workspace. A nudge goes on with it. */
  readonly #assignments = new Map<string, { job: WorkspaceJob; assignment?: Assignment }>()

  /** Without a host it can only save. */
  constructor(workspaces: Workspaces, host: Pick<Host, 'agents' | 'shell'> | undefined, checkSlots: number) {
    this.#workspaces = workspaces
    this.#host = host
    this.#limit = pLimit(checkSlots)
    this.#free = Array.from({ length: checkSlots }, (_, slot) => ({ name: `check-${checkSlots - slot}` }))
  }

  environment(): string {
    return this.#needHost().shell.environment()
  }

  async turn(order: TurnOrder, session: JobSession, signal: AbortSignal) {
    const { placement, checkout, work, conversation, message } = order
    if (checkout) await this.#assign({ ...order, checkout }, signal)
    const { job, assignment } = this.#assignments.get(placement.workspace)!
    if (work)
      session.attach((files) =>
        job.workspace.capture({
          parent: work.origin.base,
          message: work.message,
          files: [...work.files, ...files],
        }),
      )
    try {
      const { agents } = this.#needHost()
      return await agents.turn(
        { ...conversation, ...job.place, assignment },
        checkout ? assignment!.whole : message,
        session,
        signal,
      )
    } finally {
      if (!session.isLive) await job.close()
    }
  }

  /** Runs the teardown of the workspace's assignment, if that is still due. */
  async tearDown(workspace: string): Promise<void> {
    await this.#assignments.get(workspace)?.job.close()
  }

  async save({ workspace }: Placement) {
    await this.tearDown(workspace)
    return this.#workspaces.workspace(workspace).save()
  }

  check(order: CheckOrder, signal: AbortSignal): Promise<CheckEnd> {
    const inSlot = async () => {
      signal.throwIfAborted()
      const slot = this.#free.pop()!
      const company = { overlapped: false }
      running.add(company)
      if (running.size > 1) for (const each of running) each.overlapped = true
      try {
        for (;;) {
          const { asleep } = readClock()
          const end = await this.#checkIn(slot, order, signal)
          // A sleep breaks a test's own timers and connections, so a failure across one says nothing.
          const slept = readClock().asleep - asleep > harmlessSleepMs
          if (end.exitCode === 0 || !slept) return { ...end, overlapped: company.overlapped }
        }
      } finally {
        running.delete(company)
        this.#free.push(slot)
      }
    }
    return machine.run(order.alone ?? false, () => this.#limit(inSlot), signal)
  }

  async release(): Promise<void> {
    await Promise.all([...this.#assignments.values()].map(({ job }) => job.close()))
  }

  dispose(): Promise<void> {
    return this.release()
  }

  #needHost() {
    if (this.#host) return this.#host
    throw refusal('needs_host', 'This process runs no DSH host.', 'Run "muster resume".')
  }

  #open(workspace: string, variables?: Variables): Promise<WorkspaceJob> {
    return WorkspaceJob.open(this.#workspaces.workspace(workspace), this.#needHost().shell, variables)
  }

  /** Gets a member's directory ready, and adds what the member must know of it to the assignment. */
  async #assign(
    order: TurnOrder & Required<Pick<TurnOrder, 'checkout'>>,
    signal: AbortSignal,
  ): Promise<void> {
    const { placement, checkout, work, message, recap } = order
    await this.tearDown(placement.workspace)
    const job = await this.#open(placement.workspace)
    this.#assignments.set(placement.workspace, { job })
    const options = { origin: work?.origin, files: work?.files }
    const { failedSetup, failedInstall } = await job.prepare(checkout.commit, checkout.setup, options, signal)
    // Mending the setup may be the very task, so the member starts without it.
    if (failedSetup) await job.workspace.checkout(checkout.commit, options)
    const troubles = paragraphs(
      failedSetup && `The plan's setup failed here:\n${fenced(excerpt(failedSetup.output, 2000))}`,
      failedInstall &&
        `The changed dependencies could not be installed:\n${fenced(excerpt(failedInstall.output, 1000))}`,
    )
    const whole = paragraphs(message, troubles, `Your directory: ${job.workspace.path}`)
    const brief = recap?.brief === undefined ? whole : paragraphs(recap.brief, troubles)
    const assignment = { whole, brief, standing: message.slice(0, recap?.standing) }
    this.#assignments.set(placement.workspace, { job, assignment })
  }

  async #checkIn(slot: CheckSlot, order: CheckOrder, signal: AbortSignal) {
    const { commit, command, timeoutMs, setup } = order
    const job = await this.#open(slot.name, order)
    try {
      const clean = order.clean && slot.cleanFor !== commit
      slot.cleanFor = undefined
      const { outdated, failedSetup, failedInstall } = await job.prepare(commit, setup, { clean }, signal)
      if (order.clean) slot.cleanFor = commit
      const end = failedSetup ?? (await job.run(command, timeoutMs, signal))
      return {
        ...end,
        inSetup: failedSetup !== undefined,
        outdated,
        failedInstall,
        hadPort: !order.fixedPort,
        rewritten: failedSetup ? {} : await job.workspace.rewritten(),
        leftBehind: job.workspace.leftBehind(missingFiles(end.output)),
        failedTeardown: failedSetup ? undefined : (await job.close())?.output,
      }
    } finally {
      await job.close()
    }
  }
}
