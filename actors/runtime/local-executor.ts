import getPort from 'get-port'
import pLimit, { type LimitFunction } from 'p-limit'
import { refusal } from '../../support/refusal.ts'
import { fenced, paragraphs, tail } from '../../support/text.ts'
import type {
  CheckEnd,
  CheckOrder,
  Executor,
  JobSession,
  Placement,
  Setup,
  TurnOrder,
} from '../ports/executor.ts'
import type { CommandEnd, Host } from '../ports/host.ts'
import type { Workspace, Workspaces } from '../ports/repository.ts'

const envOf = async (workspace: Workspace) => ({ ...workspace.env, PORT: String(await getPort()) })

/** Runs turns and checks in this host, in directories of the repository. */
export class LocalExecutor implements Executor {
  readonly #workspaces: Workspaces
  readonly #host: Pick<Host, 'agents' | 'shell'> | undefined
  readonly #limit: LimitFunction
  /** The free check workspaces. The one freed last is used next, because it needs the fewest changes. */
  readonly #free: string[]

  /** Without a host it can only save. */
  constructor(workspaces: Workspaces, host: Pick<Host, 'agents' | 'shell'> | undefined, checkSlots: number) {
    this.#workspaces = workspaces
    this.#host = host
    this.#limit = pLimit(checkSlots)
    this.#free = Array.from({ length: checkSlots }, (_, slot) => `check-${checkSlots - slot}`)
  }

  async turn(order: TurnOrder, session: JobSession, signal: AbortSignal) {
    const { placement, checkout, work, conversation, message } = order
    const workspace = this.#workspaces.workspace(placement.workspace)
    let remarks = ''
    if (checkout) {
      const options = { origin: work?.origin, files: work?.files }
      const setup = this.#setupIn(workspace, checkout.setup, signal)
      const { failedSetup } = await workspace.checkout(checkout.commit, { ...options, setup })
      // Mending the setup may be the very task, so the member starts without it.
      if (failedSetup) await workspace.checkout(checkout.commit, options)
      remarks = paragraphs(
        failedSetup && `The plan's setup failed here:\n${fenced(tail(failedSetup.output, 2000))}`,
        `Your directory: ${workspace.path}`,
      )
    }
    if (work)
      session.attach((files) =>
        workspace.capture({
          parent: work.origin.base,
          message: work.message,
          files: [...work.files, ...files],
        }),
      )
    return this.#needHost().agents.turn(
      { ...conversation, directory: workspace.path, env: await envOf(workspace) },
      paragraphs(message, remarks),
      session,
      signal,
    )
  }

  save({ workspace }: Placement) {
    return this.#workspaces.workspace(workspace).save()
  }

  check({ commit, command, timeoutMs, setup }: CheckOrder, signal: AbortSignal): Promise<CheckEnd> {
    return this.#limit(async () => {
      signal.throwIfAborted()
      const name = this.#free.pop()!
      try {
        const workspace = this.#workspaces.workspace(name)
        const options = { setup: this.#setupIn(workspace, setup, signal) }
        const { outdated, failedSetup } = await workspace.checkout(commit, options)
        const end = failedSetup ?? (await this.#run(workspace, { command, timeoutMs }, signal))
        return { ...end, inSetup: failedSetup !== undefined, outdated }
      } finally {
        this.#free.push(name)
      }
    })
  }

  #needHost() {
    if (this.#host) return this.#host
    throw refusal('needs_host', 'This process runs no DSH host.', 'Run "muster resume".')
  }

  async #run(workspace: Workspace, { command, timeoutMs }: Setup, signal: AbortSignal): Promise<CommandEnd> {
    const env = await envOf(workspace)
    const end = await this.#needHost().shell.run(
      { line: command, directory: workspace.path, env, timeoutMs },
      signal,
    )
    signal.throwIfAborted() // A command that we killed has not failed.
    return end
  }

  #setupIn(workspace: Workspace, setup: Setup | undefined, signal: AbortSignal) {
    return setup && { command: setup.command, run: () => this.#run(workspace, setup, signal) }
  }
}
