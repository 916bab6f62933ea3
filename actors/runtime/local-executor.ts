import pLimit, { type LimitFunction } from 'p-limit'
import { awakeTime, readClock } from '../../support/clock.ts'
import { SharedLock } from '../../support/concurrency.ts'
import { refusal } from '../../support/refusal.ts'
import { excerpt, fenced, paragraphs } from '../../support/text.ts'
import { failedBuild, missingFiles } from '../../verification/check-output.ts'
import type {
  CheckEnd,
  CheckOrder,
  Executor,
  JobSession,
  Placement,
  Setup,
  TurnOrder,
} from '../ports/executor.ts'
import type { Conversation, Host } from '../ports/host.ts'
import type { Seed, Workspace, Workspaces } from '../ports/repository.ts'
import { WarmBuilds } from './warm-builds.ts'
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

interface Seeding {
  /** Is called before the first command that builds. Returns whether a failure may be its doing. */
  before(workspace: Workspace): Promise<boolean>
}

type Assigned = { job: WorkspaceJob } & Pick<Conversation, 'assignment' | 'beforeCommand'>

/** Runs turns and checks in this host, in directories of the repository. */
export class LocalExecutor implements Executor {
  readonly #workspaces: Workspaces
  readonly #host: Pick<Host, 'agents' | 'shell'> | undefined
  readonly #limit: LimitFunction
  /** The one freed last is used next, because it needs the fewest changes. */
  readonly #free: CheckSlot[]
  /** Each member's latest assignment, by workspace. A nudge goes on with it. */
  readonly #assignments = new Map<string, Assigned>()
  readonly #warm: WarmBuilds

  /** Without a host it can only save. */
  constructor(workspaces: Workspaces, host: Pick<Host, 'agents' | 'shell'> | undefined, checkSlots: number) {
    this.#workspaces = workspaces
    this.#host = host
    this.#limit = pLimit(checkSlots)
    this.#free = Array.from({ length: checkSlots }, (_, slot) => ({ name: `check-${checkSlots - slot}` }))
    this.#warm = new WarmBuilds(workspaces, () => this.environment(), this.#buildSeed.bind(this))
  }

  environment(): string {
    return this.#needHost().shell.environment()
  }

  async turn(order: TurnOrder, session: JobSession, signal: AbortSignal) {
    const { placement, checkout, work, conversation, message } = order
    if (checkout) await this.#assign({ ...order, checkout }, signal)
    const { job, assignment, beforeCommand } = this.#assignments.get(placement.workspace)!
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
        { ...conversation, ...job.place, assignment, beforeCommand },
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

  async check(order: CheckOrder, signal: AbortSignal): Promise<CheckEnd> {
    const { commit, command, setup, alone, fixedPort } = order
    const inSlot = async (seeding?: Seeding) =>
      this.#whenDue(order, signal, async () => {
        const slot = this.#free.pop()!
        return this.#checkIn(slot, order, signal, seeding).finally(() => this.#free.push(slot))
      })
    if (!order.warm) {
      const seed = !order.clean && (await this.#warm.exactFor(order))
      const use = { commit, forCheck: true, onlyExact: true }
      return inSlot(seed ? { before: (workspace) => workspace.plantSeed(seed, use) } : undefined)
    }
    if (commit === setup.seeds?.snapshot && !alone && !fixedPort) {
      const own = (await this.#warm.homes(setup)).find((home) => home.command === command)
      const end = await own?.takeEnd(signal)
      if (end) return end
    }
    const home = await this.#warm.forCheck(order, signal)
    if (!home) return inSlot()
    const use = { commit, forCheck: true, sameCommand: home.command === command }
    const seeding: Seeding = { before: (workspace) => workspace.plantSeed(home.seed!, use) }
    const atHome = (start: () => void) =>
      this.#whenDue(order, signal, () => {
        start()
        return this.#checkIn({ name: home.name }, order, signal, seeding)
      })
    return (home.seed!.isBound && (await home.visit(atHome, signal))) || inSlot(seeding)
  }

  async release(): Promise<void> {
    await Promise.all([this.#warm.stop(), ...[...this.#assignments.values()].map(({ job }) => job.close())])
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
    const { commit, setup } = checkout
    // The seeds are built while the member reads and writes.
    void this.#warm.homes(setup)
    const warmUp = this.#warmUp(job.workspace, commit, setup)
    const beforeSetup = () => warmUp(setup.command!, signal)
    const { failedSetup, failedInstall } = await job.prepare(
      commit,
      setup,
      { ...options, beforeSetup },
      signal,
    )
    // Mending the setup may be the very task, so the member starts without it.
    if (failedSetup) await job.workspace.checkout(commit, options)
    const troubles = paragraphs(
      failedSetup && `The plan's setup failed here:\n${fenced(excerpt(failedSetup.output, 2000))}`,
      failedInstall &&
        `The changed dependencies could not be installed:\n${fenced(excerpt(failedInstall.output, 1000))}`,
    )
    const whole = paragraphs(message, troubles, `Your directory: ${job.workspace.path}`)
    const brief = recap?.brief === undefined ? whole : paragraphs(recap.brief, troubles)
    const assignment = { whole, brief, standing: message.slice(0, recap?.standing) }
    const beforeCommand = order.conversation.policy.readOnly ? undefined : warmUp
    this.#assignments.set(placement.workspace, { job, assignment, beforeCommand })
  }

  /** Gives a member a seed before its first command that builds, so that one who only reads pays nothing. */
  #warmUp(workspace: Workspace, commit: string, setup: Setup) {
    const planted = new Map<Seed, Promise<unknown>>()
    return async (line: string, signal: AbortSignal): Promise<void> => {
      const seed = await this.#warm.forMember(setup, line, signal)
      if (!seed) return
      if (!planted.has(seed)) planted.set(seed, workspace.plantSeed(seed, { commit, forCheck: false }))
      await planted.get(seed)!.catch(() => 'Its command runs all the same.')
    }
  }

  /** Runs a check once the machine has room for it. */
  #whenDue(order: CheckOrder, signal: AbortSignal, run: () => Promise<CheckEnd>): Promise<CheckEnd> {
    const inTurn = async () => {
      signal.throwIfAborted()
      const company = { overlapped: false }
      running.add(company)
      if (running.size > 1) for (const each of running) each.overlapped = true
      try {
        for (;;) {
          const { asleep } = readClock()
          const end = await run()
          // A sleep breaks a test's own timers and connections, so a failure across one says nothing.
          const slept = readClock().asleep - asleep > harmlessSleepMs
          if (end.exitCode === 0 || !slept) return { ...end, overlapped: company.overlapped }
        }
      } finally {
        running.delete(company)
      }
    }
    return machine.run(order.alone ?? false, () => this.#limit(inTurn), signal)
  }

  async #buildSeed(name: string, order: CheckOrder, toolchains: string[], signal: AbortSignal) {
    let startedAt = 0
    const before = async (workspace: Workspace) => {
      await workspace.backdate()
      startedAt = awakeTime()
      return false
    }
    const end = await this.#whenDue(order, signal, () => this.#checkIn({ name }, order, signal, { before }))
    const ms = awakeTime() - startedAt
    // A step that was cut off may have left half a file, and a warm build would skip one that rewrites a source.
    const isSound = end.exitCode !== null && !end.timedOut && !end.inSetup
    if (!isSound || Object.keys(end.rewritten ?? {}).length > 0) return { end, ms, seed: undefined }
    const compiled = end.exitCode === 0 || !failedBuild.test(end.output)
    const build = { snapshot: order.commit, toolchains, ms, compiled }
    const seed = await this.#workspaces
      .workspace(name)
      .takeSeed(build)
      .catch(() => undefined)
    return { end, ms, seed }
  }

  async #checkIn(slot: CheckSlot, order: CheckOrder, signal: AbortSignal, seeding?: Seeding) {
    const { commit, command, timeoutMs, setup } = order
    const job = await this.#open(slot.name, order)
    try {
      const clean = order.clean && slot.cleanFor !== commit
      slot.cleanFor = undefined
      let seeded: Promise<boolean> | undefined
      const seed = async () => (seeded ??= seeding?.before(job.workspace))
      const setupBuilds = seeding && (await this.#warm.toolchainsOf(setup, setup.command)).length > 0
      const options = { clean, forCheck: !order.clean, beforeSetup: setupBuilds ? seed : undefined }
      const { outdated, failedSetup, failedInstall } = await job.prepare(commit, setup, options, signal)
      if (order.clean) slot.cleanFor = commit
      const warm = await (failedSetup ? seeded : seed())
      const end = failedSetup ?? (await job.run(command, timeoutMs, signal))
      return {
        ...end,
        warm,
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
