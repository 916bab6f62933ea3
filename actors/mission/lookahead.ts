import { allOf, unlessAborted } from '../../support/concurrency.ts'
import type { Checker } from '../../verification/checker.ts'
import { stateOf, type TaskState } from '../../machines/snapshot.ts'
import type { TaskRecord } from '../runtime/records.ts'
import type { State } from '../runtime/state.ts'
import { finalChecks } from './final-checks.ts'
import { headOf } from './services.ts'
import { submissionOf, type Stack } from './stack.ts'

const pastChecks: TaskState[] = ['checked', 'reviewing', 'approved', 'merging']
/** With more tasks than this still open, it is too likely that one comes back. */
const mostOpen = 64

/**
 * Once only reviews and merges are left, this runs the final checks on the tree that those would give. It decides
 * nothing: if that tree is the result, the merge queue and the final job find its runs and reuse them.
 */
export class Lookahead {
  readonly #state: State
  readonly #stack: Stack
  readonly #checker: Checker
  /** `basis` changes with anything that could give another tree or other checks. */
  #running: { basis: string; controller: AbortController } | undefined
  #ended: Promise<unknown> = Promise.resolve()

  constructor(state: State, stack: Stack, checker: Checker) {
    this.#state = state
    this.#stack = stack
    this.#checker = checker
  }

  /** Call it after each change of the mission. */
  update(): void {
    const { ledger, live } = this.#state
    const open = this.#openTasks()
    const basis = `${ledger.tasks.length} ${ledger.decisions.length}`
    if (!open || basis !== this.#running?.basis) this.#abort()
    if (!open?.length || this.#running || live.length === 0) return
    const controller = new AbortController()
    this.#running = { basis, controller }
    // An error is dropped here, because the job that needs the run meets it again and reports it.
    this.#ended = Promise.allSettled([this.#ended, this.#run(open, controller.signal)])
  }

  /** A check that it covers would only run twice, and take its slot. */
  ended(signal: AbortSignal): Promise<unknown> {
    return unlessAborted(this.#ended, signal)
  }

  async dispose(): Promise<void> {
    this.#abort()
    await this.#ended
  }

  #abort(): void {
    this.#running?.controller.abort()
    this.#running = undefined
  }

  /** In the order in which they may land. Undefined while any of them has more than its review and its merge ahead. */
  #openTasks(): TaskRecord[] | undefined {
    const state = this.#state
    const { mission, missionState, queue, ledger, live } = state
    if (!['working', 'settled', 'verifying'].includes(missionState)) return undefined
    if (mission!.context.open > mostOpen || queue?.context.deferred.length) return undefined
    if (live.some(({ kind }) => kind === 'work' || kind === 'check')) return undefined
    const others = ledger.tasks.filter(({ index }) => pastChecks.includes(stateOf(state.task(index))))
    const line = queue?.context.line.map((index) => ledger.task(index)) ?? []
    return others.length === mission!.context.open ? [...new Set([...line, ...others])] : undefined
  }

  async #run(open: TaskRecord[], signal: AbortSignal): Promise<void> {
    const { ledger } = this.#state
    const checks = finalChecks(ledger, [...ledger.accepted, ...open])
    if (checks.length === 0) return
    const result = (await this.#stack.build(open, headOf(this.#state), signal)).at(-1)!
    if (result.conflicts.length > 0) return
    const on = { commit: result.commit, tree: result.tree }
    const group = open.map(submissionOf)
    await allOf(
      checks.map(({ command, queue }) =>
        this.#checker.run(on, command, signal, { queue, purpose: 'final', group }),
      ),
    )
  }
}
