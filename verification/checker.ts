import type { CheckEnd, CheckOrder, Executor } from '../actors/ports/executor.ts'
import type { Revision } from '../actors/ports/repository.ts'
import type { Task } from '../schemas/plan.ts'
import { awakeTime } from '../support/clock.ts'
import { allOf, KeyedQueue } from '../support/concurrency.ts'
import { messageOf, type Fault } from '../support/refusal.ts'
import { fenced, lines, someOf, excerpt } from '../support/text.ts'
import { flakeText, type CheckResult, type CheckRun, type Finding } from './check.ts'
import { setupOf, type CheckedMission } from './checked-mission.ts'
import { asResult, excuse, isGreen } from './classify.ts'
import { examine, findingOf } from './examine.ts'
import { GroupFailures } from './group-failures.ts'
import { isReusable, runKey } from './reuse.ts'
import { flakeOf } from './triage.ts'
import type { Trial } from './trial.ts'
import { confirmedCold } from './warm-run.ts'

export interface RunJournal {
  readonly ledger: CheckedMission
  record(fact: { type: 'ran'; key: string; run: CheckRun }): unknown
  /** Tells the owner, unless that was done already. */
  warn(fault: Fault): void
  /** Shows a run to whoever watches. */
  watch?(run: { command: string; task: string | null; isComparison: boolean }): {
    write: (text: string) => void
    end: () => void
  }
}

/** For work that is about to land: the commits that were submitted for it. */
interface Landing {
  /** Nobody is judged by this run, so a failure is taken as it comes. A pass counts like any other. */
  group?: readonly string[] | undefined
  /** The one task's, which groups may have held before. */
  submission?: string | undefined
}

export interface RunOptions extends Landing {
  queue?: string | undefined
  /** The task whose work it is, and the head that the work stands on. */
  work?: { task: string; before: Revision }
  /** `control`: nobody is judged by it, so a failure is taken as it comes. `final`: the delivered tree's own run. */
  purpose?: 'control' | 'final'
}

type Examined = Finding & { blamesNobody?: true }

/** Runs commands on commits, unless the journal holds a run that may be reused. */
export class Checker {
  readonly #journal: RunJournal
  readonly #executor: Pick<Executor, 'check' | 'environment'>
  readonly #objects: Trial['objects']
  /** A second request for the same run waits for the first, and then finds its result. */
  readonly #byKey = new KeyedQueue()
  /** The output of each task's latest run of each command, if that was red. */
  readonly #lastFailures = new Map<string, string>()
  readonly #groupFailures = new GroupFailures()
  readonly #withFixedPort = new Set<string>()
  /** The commands that have failed on warm output alone. */
  readonly #needsCold = new Set<string>()
  readonly #ranWarm = new Set<string>()
  /** Those of them that have then failed on the result. A warm pass may have hidden the cause, so none counts any more. */
  readonly #needsClean = new Set<string>()
  /** The commit on which each command last ran, and how often that has changed. */
  readonly #latest = new Map<string, { commit: string; changes: number }>()

  constructor(
    journal: RunJournal,
    executor: Pick<Executor, 'check' | 'environment'>,
    objects: Trial['objects'],
  ) {
    this.#journal = journal
    this.#executor = executor
    this.#objects = objects
  }

  run(on: Revision, command: string, signal: AbortSignal, given: RunOptions = {}): Promise<CheckRun> {
    const options: RunOptions = this.#needsClean.has(command) ? { purpose: 'final', ...given } : given
    const { queue, purpose, group } = options
    const setup = setupOf(this.#journal.ledger)
    const order = {
      commit: on.commit,
      command,
      timeoutMs: setup.timeoutMs,
      setup,
      queue,
      clean: purpose === 'final',
    }
    const environment = this.#executor.environment()
    const keyOf = ({ tree }: Revision, why?: string) => runKey(tree, order, environment, why)
    const key = keyOf(on, purpose)
    const groupKey = keyOf(on, 'group')
    const runOnce = async () => {
      const final = this.#known(keyOf(on, 'final'))
      const known =
        (purpose === 'control' && this.#known(keyOf(on))) ||
        this.#known(key) ||
        (final?.outcome === 'green' && final) ||
        (group && this.#known(groupKey))
      if (known) return known
      const startedAt = awakeTime()
      const { blamesNobody, ...found } = await this.#examine(on, order, options, keyOf, signal).catch(
        (error: unknown): Examined => ({ outcome: 'fault', exitCode: null, output: messageOf(error) }),
      )
      signal.throwIfAborted()
      const run = { command, tree: on.tree, ...found, ms: awakeTime() - startedAt }
      this.#journal.record({ type: 'ran', key: blamesNobody ? groupKey : key, run })
      if (purpose === 'final' && run.outcome === 'red' && !blamesNobody && this.#ranWarm.has(command))
        this.#needsClean.add(command)
      if (purpose !== 'control') this.#report(run)
      return run
    }
    return this.#byKey.run(key, runOnce, signal)
  }

  /** Runs a task's checks and the mission's. `before` is the head without the task's work. */
  judge(
    task: Task,
    on: Revision,
    before: Revision,
    signal: AbortSignal,
    landing?: Landing,
  ): Promise<CheckResult[]> {
    const { queue } = task
    const commands = new Set([...task.checks, ...this.#journal.ledger.missionSpec.checks])
    const results = [...commands].map(async (command) => {
      const run = await this.run(on, command, signal, { ...landing, queue, work: { task: task.id, before } })
      if (run.outcome !== 'red' || task.checks.includes(command)) return asResult(run)
      return excuse(run, await this.run(before, command, signal, { queue }))
    })
    return allOf(results)
  }

  #known(key: string): CheckRun | undefined {
    const { runs, decisions } = this.#journal.ledger
    const recorded = runs.get(key)
    return recorded && isReusable(recorded, decisions.length) ? recorded.run : undefined
  }

  #report({ command, outcome, flaky, rewrites }: CheckRun): void {
    if (flaky)
      this.#journal.warn({
        code: 'check_flaky',
        what: `The check \`${command}\` is flaky${flaky.older ? '' : ", perhaps through the mission's work"}.`,
        next: lines(flakeText(flaky), flaky.output.trim() && fenced(excerpt(flaky.output, 600))),
      })
    if (outcome === 'green' && rewrites)
      this.#journal.warn({
        code: 'check_rewrites',
        what: `The check \`${command}\` rewrites files that Git tracks.`,
        next: `That is not the work's doing, and the result has them as they were submitted: ${someOf(rewrites, 10)}.`,
      })
  }

  async #execute(
    order: CheckOrder,
    task: string | null,
    isComparison: boolean,
    signal: AbortSignal,
  ): Promise<CheckEnd> {
    const fixedPort = order.fixedPort ?? this.#withFixedPort.has(order.command)
    const alone = order.alone || fixedPort || this.#journal.ledger.flakes.get(order.command)?.beside
    const shown = this.#journal.watch?.({ command: order.command, task, isComparison })
    const end = await this.#executor
      .check({ ...order, alone, fixedPort, onOutput: shown?.write }, signal)
      .finally(shown?.end)
    const { command, commit } = order
    if (end.warm) this.#ranWarm.add(command)
    const latest = this.#latest.get(command) ?? { commit, changes: 0 }
    this.#latest.set(command, { commit, changes: latest.changes + Number(latest.commit !== commit) })
    if (end.failedTeardown !== undefined)
      this.#journal.warn({
        code: 'teardown_failed',
        what: "The plan's teardown failed, so what the setup made may remain.",
        next: `Amend it. It ended with:\n${fenced(excerpt(end.failedTeardown, 600))}`,
      })
    return end
  }

  async #examine(
    on: Revision,
    order: CheckOrder,
    options: RunOptions,
    keyOf: (on: Revision, why?: string) => string,
    signal: AbortSignal,
  ): Promise<Examined> {
    const { missionSpec, flakes } = this.#journal.ledger
    const { command, queue } = order
    const { work, purpose, group, submission } = options
    const trial: Trial = {
      command,
      on,
      snapshot: missionSpec.base!,
      before: work?.before,
      setup: order.setup,
      objects: this.#objects,
      useFixedPort: () => this.#withFixedPort.add(command),
      execute: (changes) => {
        const { commit = on.commit } = changes ?? {}
        const isComparison =
          purpose === 'control' || commit !== on.commit || commit === missionSpec.base!.commit
        return this.#execute({ ...order, ...changes }, work?.task ?? null, isComparison, signal)
      },
      control: (other) => this.run(other, command, signal, { queue, purpose: 'control' }),
    }
    const clean = purpose === 'final'
    const groupKey = keyOf(on, 'group')
    const first =
      (purpose !== 'control' && this.#known(groupKey) && this.#groupFailures.take(groupKey, clean)) ||
      (await trial.execute({ warm: !clean && !this.#needsCold.has(command) }))
    if (group && !isGreen(first)) {
      this.#groupFailures.add(groupKey, command, group, { end: first, tree: on.tree, clean })
      return { ...(await findingOf(trial, first)), blamesNobody: true }
    }
    const { end, isRepeat, needsCold, flake } = await confirmedCold(trial, first)
    if (needsCold) this.#needsCold.add(command)
    if (purpose === 'control') return findingOf(trial, end)
    const { changes } = this.#latest.get(command)!
    const round = JSON.stringify([work?.task, command])
    const earlier = work && this.#known(keyOf(work.before))
    const history = {
      flake: flakes.get(command),
      knownFailures: lines(this.#lastFailures.get(round), earlier?.outcome === 'red' && earlier.output),
      ranElsewhere: () => this.#latest.get(command)!.changes > changes,
      failedInGroup: submission && this.#groupFailures.elsewhere(submission, command, on.tree),
      isRepeat,
      isFinal: clean,
    }
    const found = await examine(trial, end, history)
    const finding = flake ? { ...found, flaky: await flakeOf(trial, flake, history) } : found
    if (work) this.#lastFailures.set(round, finding.outcome === 'red' ? finding.output : '')
    return finding
  }
}
