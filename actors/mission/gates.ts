// The three jobs that no model takes part in: checking a submission, merging it, and verifying the result.
import { taskSchema } from '../../catalog/plan.ts'
import { fenced, firstLine, paragraphs, tail } from '../../catalog/text.ts'
import type { Job, Result } from '../../machines/messages.ts'
import { failureOf, type Driver } from '../driver.ts'
import type { CheckResult, CheckRun, Fact, Flag, TaskSpec } from '../facts.ts'
import { newTasks } from '../new-task.ts'
import type { Depot, Revision } from '../ports/repository.ts'
import type { Round, TaskRecord } from '../records.ts'
import { isFailure } from '../view-evidence.ts'
import { evidenceOf } from './check-output.ts'
import { allOf, type Checker } from './checker.ts'
import { changedDefinitions } from './definitions.ts'
import { isTest } from './file-kinds.ts'
import { headOf } from './services.ts'
import { freshId, specOf } from './specs.ts'
import { testEdits } from './test-edits.ts'

export const commitMessage = ({ spec }: TaskRecord, summary = ''): string =>
  paragraphs(`${spec.id}: ${firstLine(spec.objective, 60)}`, summary).replaceAll('\0', '')

export class Gates {
  readonly #driver: Driver
  readonly #depot: Depot
  readonly #checker: Checker

  constructor(driver: Driver, depot: Depot, checker: Checker) {
    this.#driver = driver
    this.#depot = depot
    this.#checker = checker
  }

  async baseline(signal: AbortSignal): Promise<void> {
    const { base, checks } = this.#driver.ledger.charter
    const runs = await allOf(checks.map((command) => this.#checker.run(base!, command, signal)))
    this.#driver.record({ type: 'baseline', checks: runs })
  }

  async check(job: Job, signal: AbortSignal): Promise<void> {
    const { ledger } = this.#driver
    const task = ledger.task(job.task)
    const round = task.rounds.at(-1)!
    const edits = testEdits(round, this.#depot)
    edits.catch(() => undefined) // It is awaited below, unless something else fails first.
    const checks = await this.#checker.judge(task, round, ledger.heads.get(round.base)!, signal)
    const flags: Flag[] = [
      ...(await edits),
      ...task.dropped.map((subject) => ({ kind: 'check dropped', subject }) as const),
    ]
    if (round.changes.length === 0 && task.spec.kind === 'code')
      flags.push({ kind: 'nothing changed', subject: 'The submission changes no file.' })
    const passing = checks.filter(({ outcome }) => outcome === 'green')
    const holds = () => checks.every((check) => check.outcome !== 'fault' && !isFailure(check))
    if (holds()) checks.push(...(await this.#underOriginals(task, round, passing, flags, signal)))
    if (holds()) await this.#failFirst(task, round, passing, signal)
    if (this.#faulted(job, checks)) return
    const result: Result = holds() ? { type: 'green', checked: passing.length > 0 } : { type: 'red' }
    this.#finish(job, result, { type: 'checked', task: task.index, checks, flags })
  }

  async merge(job: Job, signal: AbortSignal): Promise<void> {
    const task = this.#driver.ledger.task(job.task)
    const { base, commit: work, summary } = task.rounds.at(-1)!
    const head = headOf(this.#driver.state)
    const message = commitMessage(task, summary)
    const { conflicts, commit, tree } = await this.#depot.merge({ head: head.commit, base, work, message })
    const checks = conflicts.length > 0 ? [] : await this.#checker.judge(task, { commit, tree }, head, signal)
    if (this.#faulted(job, checks)) return
    const failures = checks.filter(isFailure)
    if (conflicts.length + failures.length === 0)
      return this.#finish(
        job,
        { type: 'merged', head: commit },
        { type: 'merged', task: task.index, head: { commit, tree } },
      )
    this.#finish(
      job,
      { type: 'conflict' },
      { type: 'conflicted', task: task.index, files: conflicts, checks: failures },
      { type: 'saved', task: task.index, job: job.id, work: { commit, base: head.commit } },
    )
  }

  async verify(job: Job, signal: AbortSignal): Promise<void> {
    const { ledger, state } = this.#driver
    const head = headOf(state)
    // For each command, the last merge at which it was green by the rules, and where it ran.
    const sources = new Map<string, { merges: number; queue?: string | undefined }>()
    for (const command of ledger.charter.checks) sources.set(command, { merges: 0 })
    for (const [place, { spec }] of ledger.accepted.entries())
      for (const command of spec.checks) sources.set(command, { merges: place + 1, queue: spec.queue })
    const checks = await allOf(
      [...sources].map(([command, { queue }]) => this.#checker.run(head, command, signal, queue)),
    )
    if (this.#faulted(job, checks)) return
    const final: Fact = { type: 'final', checks }
    const failures = checks.filter(isFailure)
    if (failures.length === 0)
      return void this.#driver.send(
        { to: 'mission', event: { type: 'verified', job: job.id, head: head.commit } },
        final,
      )

    for (const run of failures) {
      const culprit = await this.#culprit(run.command, sources.get(run.command)!, signal)
      if (!culprit) continue
      const spec = this.#repairOf(run, culprit)
      const [repair = null] = newTasks([spec], ledger, ledger.members)
      const input = { to: 'mission', event: { type: 'refuted', job: job.id, repair } } as const
      // Whether another repair is allowed is for the machine to say.
      const outcome = this.#driver.preview(input)
      const opens = outcome.taken && outcome.changed.has(`task/${ledger.tasks.length}`)
      const text = `The merge of "${culprit.spec.id}" broke it, and the automatic repairs are used up.`
      const then: Fact = opens ? { type: 'tasks', tasks: [spec] } : { type: 'trouble', task: null, text }
      return void this.#driver.send(input, final, then)
    }
    const text = 'It was red before any merge, so no task is to blame.'
    const input = { to: 'mission', event: { type: 'refuted', job: job.id, repair: null } } as const
    this.#driver.send(input, final, { type: 'trouble', task: null, text })
  }

  /** Bisects the merges since the command was last known to be green. */
  async #culprit(
    command: string,
    { merges, queue }: { merges: number; queue?: string | undefined },
    signal: AbortSignal,
  ): Promise<TaskRecord | undefined> {
    const { accepted, charter } = this.#driver.ledger
    const isGreenAfter = async (count: number) => {
      const head: Revision = accepted[count - 1]?.merged ?? charter.base!
      return (await this.#checker.run(head, command, signal, queue)).outcome === 'green'
    }
    if (!(await isGreenAfter(merges))) return undefined
    let [green, red] = [merges, accepted.length]
    while (red - green > 1) {
      const middle = (green + red) >> 1
      if (await isGreenAfter(middle)) green = middle
      else red = middle
    }
    return accepted[red - 1]
  }

  #repairOf({ command, output }: CheckRun, culprit: TaskRecord): TaskSpec {
    const { ledger } = this.#driver
    const objective = paragraphs(
      `The check \`${command}\` has failed since the task "${culprit.spec.id}" was merged. Make it pass again, and keep what that task did: ${firstLine(culprit.spec.objective, 500)}`,
      fenced(tail(output, 4000)),
    )
    const id = freshId(ledger, 'repair')
    const task = taskSchema.parse({ id, objective, checks: [command], needs: [culprit.spec.id] })
    return specOf({ ...task, queue: culprit.spec.queue }, 'repair', ledger.charter.settings)
  }

  /** A submission cannot pass by changing what a check does, unless its task names the very file. */
  async #underOriginals(
    task: TaskRecord,
    round: Round,
    passing: CheckResult[],
    flags: Flag[],
    signal: AbortSignal,
  ) {
    const { scope, outputs, queue } = task.spec
    const results = passing.map(async ({ command }): Promise<CheckResult[]> => {
      const changed = await changedDefinitions(command, round, this.#depot)
      for (const subject of changed)
        if (!flags.some((flag) => flag.subject === subject)) flags.push({ kind: 'check changed', subject })
      const original = changed.filter((path) => !scope.includes(path) && !outputs.includes(path))
      if (original.length === 0) return []
      const restored = await this.#depot.overlay(round.commit, round.base, original)
      const run = await this.#checker.run(restored, command, signal, queue)
      return [{ ...run, output: tail(run.output, 6000), original }]
    })
    return (await allOf(results)).flat()
  }

  /** Runs the submitted tests on the old code, to show that they can fail. */
  async #failFirst(
    { spec }: TaskRecord,
    round: Round,
    passing: CheckResult[],
    signal: AbortSignal,
  ): Promise<void> {
    const tests = round.changes.filter(({ path }) => isTest(path))
    const own = passing.filter(({ command }) => spec.checks.length === 0 || spec.checks.includes(command))
    if (own.length === 0 || tests.every(({ status }) => status === 'deleted')) return
    const old = await this.#depot.overlay(
      round.base,
      round.commit,
      tests.map(({ path }) => path),
    )
    await allOf(
      own.map(async (check) => {
        check.failFirst = evidenceOf(await this.#checker.run(old, check.command, signal, spec.queue))
      }),
    )
  }

  /** A check that could not run says nothing about the work, unless another is red anyway. */
  #faulted(job: Job, checks: readonly CheckResult[]): boolean {
    const fault = checks.find(({ outcome }) => outcome === 'fault')
    if (!fault || (job.kind !== 'verify' && checks.some(isFailure))) return false
    const text = `\`${fault.command}\`: ${tail(fault.output, 1500)}`
    this.#driver.send(failureOf(job), { type: 'trouble', task: job.task, text })
    return true
  }

  #finish(job: Job, result: Result, ...facts: Fact[]): void {
    this.#driver.send({ to: 'mission', event: { type: 'finish', job: job.id, result } }, ...facts)
  }
}
