import { messageOf } from '../../support/refusal.ts'
import { tail } from '../../support/text.ts'
import type { Driver } from '../runtime/driver.ts'
import type { CheckResult, CheckRun } from '../runtime/facts.ts'
import type { Ledger } from '../runtime/ledger.ts'
import type { Revision } from '../ports/repository.ts'
import type { Setup, Executor } from '../ports/executor.ts'
import type { TaskRecord } from '../runtime/records.ts'
import { newFailures, outcomeOf, unbuiltPackage } from '../../verification/check-output.ts'

export function setupOf({ missionSpec: { setup, settings } }: Ledger): Setup | undefined {
  return setup === undefined ? undefined : { command: setup, timeoutMs: settings.checkMinutes * 60_000 }
}

/** Waits for all, so that no command is left running when one fails. */
export async function allOf<Value>(pending: Promise<Value>[]): Promise<Value[]> {
  await Promise.allSettled(pending)
  return Promise.all(pending)
}

/** Runs commands on commits, each at most once for a tree. */
export class Checker {
  readonly #driver: Driver
  readonly #executor: Executor
  readonly #running = new Map<string, Promise<unknown>>()

  constructor(driver: Driver, executor: Executor) {
    this.#driver = driver
    this.#executor = executor
  }

  async run(on: Revision, command: string, signal: AbortSignal, queue?: string): Promise<CheckRun> {
    const key = on.tree + command
    while (this.#running.has(key)) await Promise.allSettled([this.#running.get(key)])
    const known = this.#driver.ledger.knownRun(on.tree, command)
    if (known) return known
    const running = this.#execute(on, command, signal, queue).finally(() => this.#running.delete(key))
    this.#running.set(key, running)
    return running
  }

  /** A task's checks and the mission's. A mission check that was not green on `before` is not the task's fault. */
  judge({ spec }: TaskRecord, on: Revision, before: Revision, signal: AbortSignal): Promise<CheckResult[]> {
    const commands = new Set([...spec.checks, ...this.#driver.ledger.missionSpec.checks])
    const results = [...commands].map(async (command): Promise<CheckResult> => {
      const run = await this.run(on, command, signal, spec.queue)
      const brief = { ...run, output: tail(run.output, 6000) }
      if (run.outcome !== 'red' || spec.checks.includes(command)) return brief
      const earlier = await this.run(before, command, signal, spec.queue)
      if (earlier.outcome === 'green') return brief
      // It never ran, as when its worker was lost, so it excuses nothing.
      if (earlier.outcome === 'fault' && earlier.exitCode === null) return earlier
      const added = newFailures(run.output, earlier.output)
      return { ...brief, excused: true, earlier: { output: tail(earlier.output, 1000), newFailures: added } }
    })
    return allOf(results)
  }

  async #execute(on: Revision, command: string, signal: AbortSignal, queue?: string): Promise<CheckRun> {
    const { ledger } = this.#driver
    const { base, settings } = ledger.missionSpec
    const order = { command, timeoutMs: settings.checkMinutes * 60_000, setup: setupOf(ledger), queue }
    const startedAt = Date.now()
    let verdict: Pick<CheckRun, 'outcome' | 'output' | 'exitCode'>
    try {
      const end = await this.#executor.check({ ...order, commit: on.commit }, signal)
      verdict = { ...outcomeOf(end, settings.checkMinutes), exitCode: end.exitCode }
      // A setup that fails on the snapshot too is the plan's fault.
      const onBase = () => this.#executor.check({ ...order, command: 'true', commit: base!.commit }, signal)
      if (end.inSetup && (on.tree === base!.tree || (await onBase()).inSetup)) verdict.outcome = 'fault'
      // So is a package that nothing builds.
      const unbuilt = verdict.outcome === 'red' && !order.setup && unbuiltPackage(end.output)
      if (unbuilt) {
        const before =
          on.tree === base!.tree
            ? end
            : await this.#executor.check({ ...order, commit: base!.commit }, signal)
        const output = `The package "${unbuilt}" is not built: build output that Git ignores is not copied. Give the mission a setup that builds it, such as "npm run build".`
        if (unbuiltPackage(before.output) === unbuilt) verdict = { ...verdict, outcome: 'fault', output }
      }
    } catch (error) {
      signal.throwIfAborted()
      verdict = { outcome: 'fault', output: messageOf(error), exitCode: null }
    }
    const run = { command, tree: on.tree, ...verdict, ms: Date.now() - startedAt }
    signal.throwIfAborted()
    this.#driver.record({ type: 'ran', run })
    return run
  }
}
