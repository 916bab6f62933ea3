import { hash } from 'node:crypto'
import { LocalExecutor } from '../actors/runtime/local-executor.ts'
import type { Host, ToolReply, TurnEnd } from '../actors/ports/host.ts'
import type { WorkerRepository } from '../actors/ports/repository.ts'
import type { CheckEnd, CheckOrder, JobSession, TurnOrder } from '../actors/ports/executor.ts'
import { CommitTransport } from '../adapters/temporal/commit-transport.ts'
import { progressRef, type AttemptParcel } from '../adapters/temporal/protocol.ts'
import type { Relay } from '../adapters/temporal/relay.ts'
import { clip } from '../support/text.ts'
import { Progress } from './progress.ts'

interface Directory {
  name: string
  busy: boolean
  /** The conversation that it served last. */
  conversation: string
}

const briefly = (end: TurnEnd): TurnEnd =>
  end.type === 'ended' ? { ...end, text: clip(end.text, 2000) } : end

/** One mission on a worker: the local executor, with commits that come and go through the Git remote. */
export class WorkerMission {
  readonly #repository: WorkerRepository
  readonly #transport: CommitTransport
  readonly #executor: LocalExecutor
  /** Only as many as jobs run at once, since each needs the plan's setup. */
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

  async attempt(order: AttemptParcel['order'], relay: Relay): Promise<TurnEnd> {
    const directory = this.#directoryFor(order.conversation.id)
    try {
      return await this.#attemptIn(directory.name, order, relay)
    } finally {
      directory.busy = false
      if (relay.signal.aborted) await this.#sweepIfOver(order.checkout.commit).catch(() => undefined)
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

  async #attemptIn(name: string, given: AttemptParcel['order'], relay: Relay): Promise<TurnEnd> {
    const { checkout, work, seat, conversation } = given
    const workspace = this.#repository.workspace(name)
    const { tree } = await this.#transport.receive(checkout.commit, relay.signal)
    const push = (commit: string) => this.#transport.remote().push(progressRef(seat.job), commit)
    const progress = work && new Progress(workspace, work, tree, push)

    let concluded: 'submitted' | 'otherwise' | undefined
    const noting = (reply: ToolReply, how: typeof concluded) => {
      if (reply.endsTurn) concluded = reply.refused ? 'otherwise' : how
      return reply
    }
    const session: JobSession = {
      call: async (tool, args) => noting(await relay.call(tool, args), 'otherwise'),
      submit: async (args, capture) => {
        await this.#transport.send(capture.commit, relay.signal)
        return noting(await relay.submit(args, capture), 'submitted')
      },
      observe(activity) {
        progress?.observe(activity)
        relay.observe(activity)
      },
      reserve: (request) => relay.reserve(request),
      settle: (grant, used) => relay.settle(grant, used),
      mail: () => relay.mail(),
      locate: (place) => relay.locate(place),
    }

    // The host binds a conversation to its directory, and the owner's conversation is on another machine.
    const where = hash('sha256', workspace.path).slice(0, 8)
    let order: TurnOrder = {
      ...given,
      seat: { ...seat, name },
      conversation: { ...conversation, id: `${conversation.id}-${where}`, owner: null },
    }
    try {
      for (;;) {
        const end = briefly(await this.#executor.turn(order, session, relay.signal))
        const message = end.type === 'ended' && !concluded ? await relay.ended(end) : null
        if (message === null) return end
        const { checkout: _, ...rest } = order
        order = { ...rest, message }
      }
    } finally {
      await (concluded === 'submitted' ? progress?.stop() : progress?.finish())
    }
  }

  /** A job that was given up may have pushed after the mission had removed its refs, the job's own start among them. */
  async #sweepIfOver(start: string): Promise<void> {
    const remote = this.#transport.remote()
    if (!(await remote.fetch(start))) await remote.remove()
  }
}
