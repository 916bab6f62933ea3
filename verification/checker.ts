import type { CheckOrder, Executor, Setup } from '../actors/ports/executor.ts'
import type { Revision } from '../actors/ports/repository.ts'
import type { Task } from '../schemas/plan.ts'
import { allOf, KeyedQueue } from '../support/concurrency.ts'
import { messageOf } from '../support/refusal.ts'
import type { CheckResult, CheckRun } from './check.ts'
import { classify, controlCommand, excuse, asResult, type Classification } from './classify.ts'
import { isReusable, runKey, type RecordedRun } from './reuse.ts'

/** What checks need to know of a mission. It is read anew for each run, since a decision can change it. */
interface CheckedMission {
  readonly missionSpec: {
    base: Revision | null
    checks: string[]
    setup?: string | undefined
    settings: { checkMinutes: number }
  }
  readonly runs: ReadonlyMap<string, RecordedRun>
  readonly decisions: readonly unknown[]
}

interface RunJournal {
  readonly ledger: CheckedMission
  record(fact: { type: 'ran'; key: string; run: CheckRun }): unknown
}

export function setupOf({ missionSpec: { setup, settings } }: CheckedMission): Setup | undefined {
  return setup === undefined ? undefined : { command: setup, timeoutMs: settings.checkMinutes * 60_000 }
}

/** Runs commands on commits, unless the journal holds a run that may be reused. */
export class Checker {
  readonly #journal: RunJournal
  readonly #executor: Pick<Executor, 'check'>
  /** A second request for the same run waits for the first, and then finds its result. */
  readonly #byKey = new KeyedQueue()

  constructor(journal: RunJournal, executor: Pick<Executor, 'check'>) {
    this.#journal = journal
    this.#executor = executor
  }

  run(on: Revision, command: string, signal: AbortSignal, queue?: string): Promise<CheckRun> {
    const { ledger } = this.#journal
    const timeoutMs = ledger.missionSpec.settings.checkMinutes * 60_000
    const order = { commit: on.commit, command, timeoutMs, setup: setupOf(ledger), queue }
    const key = runKey(on.tree, order)
    const runOnce = async () => {
      const known = ledger.runs.get(key)
      if (known && isReusable(known, ledger.decisions.length)) return known.run
      const startedAt = Date.now()
      const classification = await this.#execute(on, order, signal)
      signal.throwIfAborted()
      const run = { command, tree: on.tree, ...classification, ms: Date.now() - startedAt }
      this.#journal.record({ type: 'ran', key, run })
      return run
    }
    return this.#byKey.run(key, runOnce, signal)
  }

  /** Runs a task's checks and the mission's. `before` is the head without the task's work. */
  judge(task: Task, on: Revision, before: Revision, signal: AbortSignal): Promise<CheckResult[]> {
    const commands = new Set([...task.checks, ...this.#journal.ledger.missionSpec.checks])
    const results = [...commands].map(async (command) => {
      const run = await this.run(on, command, signal, task.queue)
      if (run.outcome !== 'red' || task.checks.includes(command)) return asResult(run)
      return excuse(run, await this.run(before, command, signal, task.queue))
    })
    return allOf(results)
  }

  async #execute(on: Revision, order: CheckOrder, signal: AbortSignal): Promise<Classification> {
    const { base, settings } = this.#journal.ledger.missionSpec
    try {
      const end = await this.#executor.check(order, signal)
      const command = controlCommand(order, end)
      if (command === undefined) return classify(end, settings.checkMinutes)
      const control =
        on.tree === base!.tree
          ? end
          : await this.#executor.check({ ...order, command, commit: base!.commit }, signal)
      return classify(end, settings.checkMinutes, control)
    } catch (error) {
      return { outcome: 'fault', exitCode: null, output: messageOf(error) }
    }
  }
}
