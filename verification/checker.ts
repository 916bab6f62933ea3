import type { CheckEnd, CheckOrder, Executor, Setup } from '../actors/ports/executor.ts'
import type { Revision } from '../actors/ports/repository.ts'
import type { Task } from '../schemas/plan.ts'
import { allOf, KeyedQueue } from '../support/concurrency.ts'
import { messageOf, type Fault } from '../support/refusal.ts'
import { fenced, lines, someOf, tail } from '../support/text.ts'
import { flakeText, type CheckResult, type CheckRun, type Flake } from './check.ts'
import { asResult, classify, controlCommand, excuse, faultOf, type Classification } from './classify.ts'
import { obstaclesIn } from './obstacles.ts'
import { isReusable, runKey, type RecordedRun } from './reuse.ts'
import { unsubmittedChanges } from './rewrites.ts'
import { triage } from './triage.ts'
import type { Trial } from './trial.ts'

/** What checks need to know of a mission. It is read anew for each run, since a decision can change it. */
interface CheckedMission {
  readonly missionSpec: {
    base: Revision | null
    checks: string[]
    setup?: string | undefined
    teardown?: string | undefined
    settings: { checkMinutes: number }
  }
  readonly runs: ReadonlyMap<string, RecordedRun>
  readonly flakes: ReadonlyMap<string, Flake>
  readonly decisions: readonly unknown[]
}

export interface RunJournal {
  readonly ledger: CheckedMission
  record(fact: { type: 'ran'; key: string; run: CheckRun }): unknown
  /** Tells the owner, unless that was done already. */
  warn(fault: Fault): void
}

export interface RunOptions {
  queue?: string | undefined
  /** The head that the work stands on. */
  before?: Revision
  /** `control`: nobody is judged by it, so a failure is taken as it comes. `final`: the delivered tree's own run. */
  purpose?: 'control' | 'final'
}

export function setupOf({ missionSpec: { setup, teardown, settings } }: CheckedMission): Setup {
  return { command: setup, teardown, timeoutMs: settings.checkMinutes * 60_000 }
}

/** What a run showed besides its outcome, for when it serves as a control. */
function observed(command: string, end: CheckEnd): Partial<CheckRun> {
  const [obstacles, rewrites] = [obstaclesIn(command, end), Object.keys(end.rewritten ?? {})]
  return { ...(obstacles.length > 0 && { obstacles }), ...(rewrites.length > 0 && { rewrites }) }
}

/** Runs commands on commits, unless the journal holds a run that may be reused. */
export class Checker {
  readonly #journal: RunJournal
  readonly #executor: Pick<Executor, 'check' | 'environment'>
  readonly #objects: Trial['objects']
  /** A second request for the same run waits for the first, and then finds its result. */
  readonly #byKey = new KeyedQueue()
  readonly #lastFailures = new Map<string, string | undefined>()

  constructor(
    journal: RunJournal,
    executor: Pick<Executor, 'check' | 'environment'>,
    objects: Trial['objects'],
  ) {
    this.#journal = journal
    this.#executor = executor
    this.#objects = objects
  }

  run(on: Revision, command: string, signal: AbortSignal, options: RunOptions = {}): Promise<CheckRun> {
    const { ledger } = this.#journal
    const { queue, purpose } = options
    const setup = setupOf(ledger)
    const order = {
      commit: on.commit,
      command,
      timeoutMs: setup.timeoutMs,
      setup,
      queue,
      clean: purpose === 'final',
    }
    const keyFor = (use?: string) => runKey(on.tree, order, this.#executor.environment(), use)
    const key = keyFor(purpose)
    const runOnce = async () => {
      const known = (purpose === 'control' ? [keyFor(), key] : [key])
        .map((each) => ledger.runs.get(each))
        .find((recorded) => recorded && isReusable(recorded, ledger.decisions.length))
      if (known) return known.run
      const startedAt = Date.now()
      const found = await this.#examine(on, order, options, signal).catch(
        (error: unknown): Classification => ({ outcome: 'fault', exitCode: null, output: messageOf(error) }),
      )
      signal.throwIfAborted()
      const run = { command, tree: on.tree, ...found, ms: Date.now() - startedAt }
      this.#journal.record({ type: 'ran', key, run })
      if (purpose !== 'control') this.#report(run)
      return run
    }
    return this.#byKey.run(key, runOnce, signal)
  }

  /** Runs a task's checks and the mission's. `before` is the head without the task's work. */
  judge(task: Task, on: Revision, before: Revision, signal: AbortSignal): Promise<CheckResult[]> {
    const { queue } = task
    const commands = new Set([...task.checks, ...this.#journal.ledger.missionSpec.checks])
    const results = [...commands].map(async (command) => {
      const run = await this.run(on, command, signal, { queue, before })
      if (run.outcome !== 'red' || task.checks.includes(command)) return asResult(run)
      return excuse(run, await this.run(before, command, signal, { queue }))
    })
    return allOf(results)
  }

  #report({ command, outcome, output, flaky, rewrites }: CheckRun): void {
    this.#lastFailures.set(command, outcome === 'red' ? output : undefined)
    if (flaky)
      this.#journal.warn({
        code: 'check_flaky',
        what: `The check \`${command}\` is flaky.`,
        next: lines(flakeText(flaky), flaky.output.trim() && fenced(tail(flaky.output, 600))),
      })
    if (outcome === 'green' && rewrites)
      this.#journal.warn({
        code: 'check_rewrites',
        what: `The check \`${command}\` rewrites files that Git tracks.`,
        next: `That is not the work's doing, and the result has them as they were submitted: ${someOf(rewrites, 10)}.`,
      })
  }

  async #execute(order: CheckOrder, signal: AbortSignal): Promise<CheckEnd> {
    const takesTurns = this.#journal.ledger.flakes.get(order.command)?.beside
    const end = await this.#executor.check({ ...order, alone: order.alone || takesTurns }, signal)
    if (end.failedTeardown !== undefined)
      this.#journal.warn({
        code: 'teardown_failed',
        what: "The plan's teardown failed, so what the setup made may remain.",
        next: `Amend it. It ended with:\n${fenced(tail(end.failedTeardown, 600))}`,
      })
    return end
  }

  async #classify(
    { on, snapshot, execute }: Trial,
    order: CheckOrder,
    end: CheckEnd,
  ): Promise<Classification> {
    const { checkMinutes } = this.#journal.ledger.missionSpec.settings
    const command = controlCommand(order, end)
    if (command === undefined) return classify(end, checkMinutes)
    const control = on.tree === snapshot.tree ? end : await execute({ command, commit: snapshot.commit })
    return classify(end, checkMinutes, control)
  }

  async #examine(on: Revision, order: CheckOrder, options: RunOptions, signal: AbortSignal) {
    const { missionSpec, flakes } = this.#journal.ledger
    const { command, queue } = order
    let end = await this.#execute(order, signal)
    const trial: Trial = {
      command,
      on,
      snapshot: missionSpec.base!,
      before: options.before,
      objects: this.#objects,
      execute: (changes) => this.#execute({ ...order, ...changes }, signal),
      control: async (other) =>
        other.tree === on.tree ? first : this.run(other, command, signal, { queue, purpose: 'control' }),
    }
    const first: CheckRun = {
      command,
      tree: on.tree,
      ms: 0,
      ...(await this.#classify(trial, order, end)),
      ...observed(command, end),
    }
    if (options.purpose === 'control' || (first.outcome === 'fault' && !end.inSetup)) return first

    let found: Classification & Pick<CheckRun, 'flaky'> = first
    if (first.outcome !== 'green') {
      const history = {
        flake: flakes.get(command),
        lastFailure: this.#lastFailures.get(command),
        isFinal: options.purpose === 'final',
      }
      const { cause, flaky, remark, ...last } = await triage(trial, end, history)
      end = last.end
      if (cause) return { ...faultOf(cause, end), ...observed(command, end) }
      if (!flaky) return { ...first, output: lines(first.output, remark) }
      found = { ...(await this.#classify(trial, order, end)), ...observed(command, end), flaky }
    }
    const changed = found.outcome === 'green' ? await unsubmittedChanges(trial, end) : []
    if (changed.length === 0) return found
    const output = `It exits with 0, but only after changing ${someOf(changed)}, so it has not passed on the submitted files. Run it, and submit the files as it leaves them. If they are only its own output, restore them instead.`
    return { ...found, outcome: 'red', output } as const
  }
}
