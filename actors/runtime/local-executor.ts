import getPort from 'get-port'
import pLimit, { type LimitFunction } from 'p-limit'
import { memberTools } from '../../schemas/member-tools.ts'
import { asReply, refusal } from '../../support/refusal.ts'
import { fenced, paragraphs, tail } from '../../support/text.ts'
import { toolArguments } from '../../schemas/tool-schema.ts'
import type { CommandEnd, TurnSession, Host } from '../ports/host.ts'
import type { CheckoutOptions, WorkerRepository, Workspace } from '../ports/repository.ts'
import type { CheckEnd, CheckOrder, Seat, Setup, Executor, JobSession, TurnOrder } from '../ports/executor.ts'

const envOf = async (workspace: Workspace) => ({ ...workspace.env, PORT: String(await getPort()) })

/** Runs turns and checks in this host, in directories of the repository. */
export class LocalExecutor implements Executor {
  readonly #repository: WorkerRepository
  readonly #host: Pick<Host, 'agents' | 'shell'> | undefined
  readonly #limit: LimitFunction
  /** The last one freed is used next: it holds the nearest tree, and needs no new copy of anything. */
  readonly #free: string[]

  /** Without a host it can only save. */
  constructor(
    repository: WorkerRepository,
    host: Pick<Host, 'agents' | 'shell'> | undefined,
    checkSlots: number,
  ) {
    this.#repository = repository
    this.#host = host
    this.#limit = pLimit(checkSlots)
    this.#free = Array.from({ length: checkSlots }, (_, slot) => `check-${checkSlots - slot}`)
  }

  async turn(
    { seat, checkout, work, conversation, message }: TurnOrder,
    session: JobSession,
    signal: AbortSignal,
  ) {
    const workspace = this.#repository.workspace(seat.name)
    let remarks = ''
    if (checkout) {
      const options = work ? { label: work.label, files: work.files } : {}
      const { failure } = await this.#checkout(workspace, checkout.commit, checkout.setup, options, signal)
      // Mending the set-up may be the very task, so the member starts without it.
      if (failure) await workspace.checkout(checkout.commit, options)
      remarks = paragraphs(
        failure && `The plan's setup failed here:\n${fenced(tail(failure.output, 2000))}`,
        `Your directory: ${workspace.path}`,
      )
    }
    const call: TurnSession['call'] = async (tool, args) => {
      if (tool !== 'swarm_submit' || !work) return session.call(tool, args)
      const given = toolArguments(memberTools.swarm_submit, args)
      const files = [...work.files, ...given.deliverables]
      return session.submit(given, await workspace.capture({ ...work, files }))
    }
    return this.#needHost().agents.turn(
      { ...conversation, directory: workspace.path, env: await envOf(workspace) },
      paragraphs(message, remarks),
      {
        call: (tool, args) => call(tool, args).catch(asReply),
        reserve: (request) => session.reserve(request),
        settle: (grant, used) => session.settle(grant, used),
        mail: () => session.mail(),
        observe: (activity) => session.observe(activity),
      },
      signal,
    )
  }

  save(seat: Seat) {
    return this.#repository.workspace(seat.name).save()
  }

  check({ commit, command, timeoutMs, setup }: CheckOrder, signal: AbortSignal): Promise<CheckEnd> {
    return this.#limit(async () => {
      signal.throwIfAborted()
      const name = this.#free.pop()!
      try {
        const workspace = this.#repository.workspace(name)
        const { outdated, failure } = await this.#checkout(workspace, commit, setup, {}, signal)
        const end = failure ?? (await this.#run(workspace, { command, timeoutMs }, signal))
        return { ...end, inSetup: failure !== undefined, outdated }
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

  async #checkout(
    workspace: Workspace,
    commit: string,
    setup: Setup | undefined,
    options: CheckoutOptions,
    signal: AbortSignal,
  ): Promise<{ outdated: string[]; failure?: CommandEnd }> {
    let failure: CommandEnd | undefined
    const setUp = async () => {
      const end = await this.#run(workspace, setup!, signal)
      if (end.exitCode === 0) return
      failure = end
      throw new Error('setup failed')
    }
    try {
      return await workspace.checkout(
        commit,
        setup ? { ...options, setup: setUp, command: setup.command } : options,
      )
    } catch (error) {
      if (failure) return { outdated: [], failure }
      throw error
    }
  }
}
