import { hash } from 'node:crypto'
import { LocalExecutor } from '../actors/runtime/local-executor.ts'
import type { Host, TurnEnd } from '../actors/ports/host.ts'
import type { WorkerRepository } from '../actors/ports/repository.ts'
import type { CheckEnd, CheckOrder, TurnOrder } from '../actors/ports/executor.ts'
import { CommitTransport } from '../adapters/temporal/commit-transport.ts'
import { progressRef, type AttemptInput } from '../adapters/temporal/protocol.ts'
import type { CoordinatorClient } from '../adapters/temporal/coordinator-client.ts'
import { clip } from '../support/text.ts'
import { Autosave } from './autosave.ts'
import { WorkerSession } from './session.ts'

interface Directory {
  name: string
  busy: boolean
  /** The conversation that it served last. */
  conversation: string
}

const clipped = (end: TurnEnd): TurnEnd =>
  end.type === 'ended' ? { ...end, text: clip(end.text, 2000) } : end

/** One mission on a worker: the local executor, with commits that come and go through the Git remote. */
export class WorkerMission {
  readonly #repository: WorkerRepository
  readonly #transport: CommitTransport
  readonly #executor: LocalExecutor
  /** There are only as many directories as jobs run at once, because each needs the plan's setup. */
  readonly #directories: Directory[] = []

  constructor(repository: WorkerRepository, git: string, host: Host, checkSlots: number) {
    this.#repository = repository
    this.#transport = new CommitTransport(repository, git)
    this.#executor = new LocalExecutor(repository, host, checkSlots)
  }

  async check(order: CheckOrder, signal: AbortSignal): Promise<CheckEnd> {
    await this.#transport.receive(order.commit, signal)
    return this.#executor.check(order, signal)
  }

  /** Ends what it does ahead of the jobs. */
  release(): Promise<void> {
    return this.#executor.release()
  }

  async attempt(order: AttemptInput['order'], coordinator: CoordinatorClient): Promise<TurnEnd> {
    const directory = this.#directoryFor(order.conversation.id)
    try {
      return await this.#attemptIn(directory.name, order, coordinator)
    } finally {
      directory.busy = false
      if (coordinator.signal.aborted)
        await this.#removeRefsIfOver(order.checkout.commit).catch(() => undefined)
    }
  }

  #directoryFor(conversation: string): Directory {
    const all = this.#directories
    const free = all.filter(({ busy }) => !busy)
    const directory = free.find((each) => each.conversation === conversation) ??
      free[0] ?? { name: `member-${all.length + 1}`, busy: true, conversation }
    if (!all.includes(directory)) all.push(directory)
    return Object.assign(directory, { busy: true, conversation })
  }

  async #attemptIn(
    name: string,
    given: AttemptInput['order'],
    coordinator: CoordinatorClient,
  ): Promise<TurnEnd> {
    const { checkout, work, placement, conversation } = given
    const workspace = this.#repository.workspace(name)
    const { tree } = await this.#transport.receive(checkout.commit, coordinator.signal)
    const push = (commit: string) => this.#transport.remote().push(progressRef(placement.job), commit)
    const autosave = work && new Autosave(workspace, work, tree, push)
    const session = new WorkerSession(coordinator, this.#transport, autosave)

    // The host binds a conversation to its directory, and the owner's conversation is on another machine.
    const where = hash('sha256', workspace.path).slice(0, 8)
    let order: TurnOrder = {
      ...given,
      placement: { ...placement, workspace: name },
      conversation: { ...conversation, id: `${conversation.id}-${where}`, owner: null },
    }
    try {
      for (;;) {
        const end = clipped(await this.#executor.turn(order, session, coordinator.signal))
        if (end.type !== 'ended' || session.concluded) return end
        const message = await coordinator.ask<string | null>({ type: 'ended', end })
        if (message === null) return end
        order = { ...order, checkout: undefined, message }
      }
    } finally {
      await this.#executor.tearDown(name)
      await (session.concluded === 'submitted' ? autosave?.stop() : autosave?.finish())
    }
  }

  /** An abandoned job may push after its mission has removed all refs. A missing `start` commit shows that it has. */
  async #removeRefsIfOver(start: string): Promise<void> {
    const remote = this.#transport.remote()
    if (!(await remote.fetch(start))) await remote.remove()
  }
}
