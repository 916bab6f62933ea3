import type { Merge, ObjectStore, Revision } from '../ports/repository.ts'
import type { Ledger } from '../runtime/ledger.ts'
import type { TaskRecord } from '../runtime/records.ts'
import { commitMessage } from './commit-message.ts'

export const submissionOf = ({ rounds }: TaskRecord): string => rounds.at(-1)!.commit

/** Makes each task's commit on a parent once, so that groups which begin alike share their commits. */
export class Stack {
  readonly #ledger: Ledger
  readonly #objects: ObjectStore
  readonly #made = new Map<TaskRecord, Map<string, Promise<Merge>>>()

  constructor(ledger: Ledger, objects: ObjectStore) {
    this.#ledger = ledger
    this.#objects = objects
  }

  put(task: TaskRecord, { commit: head }: Revision): Promise<Merge> {
    const { base, commit: work } = task.rounds.at(-1)!
    const request = { head, base, work, message: commitMessage(this.#ledger, task) }
    const key = JSON.stringify(request)
    const made = this.#made.get(task) ?? new Map<string, Promise<Merge>>()
    this.#made.set(task, made)
    const merging = made.get(key) ?? this.#objects.merge(request)
    made.set(key, merging)
    merging.catch(() => made.delete(key))
    return merging
  }

  /** The tasks' commits in order, up to and including the first that conflicts. */
  async build(tasks: readonly TaskRecord[], head: Revision, signal: AbortSignal): Promise<Merge[]> {
    const merges: Merge[] = []
    for (const task of tasks) {
      signal.throwIfAborted()
      merges.push(await this.put(task, merges.at(-1) ?? head))
      if (merges.at(-1)!.conflicts.length > 0) break
    }
    return merges
  }

  forget(task: TaskRecord): void {
    this.#made.delete(task)
  }
}
