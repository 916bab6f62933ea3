import type { ObjectStore, Revision } from '../../actors/ports/repository.ts'
import { KeyedQueue } from '../../support/concurrency.ts'
import { refusal } from '../../support/refusal.ts'

/** A remote that stalls must not hold a job, let alone a stop, for ever. */
const timeoutMs = { job: 30 * 60_000, shutdown: 2 * 60_000 }

/** Carries a mission's commits through its Git remote, each at most once, under a ref named by its id. */
export class CommitTransport {
  readonly #repository: ObjectStore
  readonly #git: string
  /** The commits that are both here and on the remote. */
  readonly #sent = new Set<string>()
  readonly #received = new Map<string, Revision>()
  readonly #byCommit = new KeyedQueue()

  constructor(repository: ObjectStore, git: string) {
    this.#repository = repository
    this.#git = git
  }

  /** Without a signal it serves a job that is ending, and waits less. */
  remote(signal?: AbortSignal) {
    const deadline = AbortSignal.timeout(signal ? timeoutMs.job : timeoutMs.shutdown)
    return this.#repository.remote(this.#git, signal ? AbortSignal.any([signal, deadline]) : deadline)
  }

  send(commit: string, signal: AbortSignal): Promise<void> {
    return this.#byCommit.run(commit, async () => {
      if (!this.#sent.has(commit)) await this.remote(signal).push(commit, commit)
      this.#sent.add(commit)
    })
  }

  receive(commit: string, signal: AbortSignal): Promise<Revision> {
    return this.#byCommit.run(commit, async () => {
      const revision = this.#received.get(commit) ?? (await this.remote(signal).fetch(commit))
      if (revision?.commit !== commit)
        throw refusal(
          'remote_failed',
          `The Git remote ${this.#git} does not hold the commit ${commit}.`,
          'Make sure that this address leads to the same repository on every machine.',
        )
      this.#received.set(commit, revision)
      this.#sent.add(commit)
      return revision
    })
  }
}
