// The three jobs that no model takes part in: checking a submission, merging it, and verifying the result.
import { limits } from '../../schemas/limits.ts'
import { taskSchema } from '../../schemas/plan.ts'
import { allOf } from '../../support/concurrency.ts'
import { fenced, firstLine, paragraphs, excerpt } from '../../support/text.ts'
import { isFailure, isVouchedFor, type CheckResult, type CheckRun } from '../../verification/check.ts'
import type { Checker } from '../../verification/checker.ts'
import { checkSubmission } from '../../verification/submission-checks.ts'
import { failureOf, type Job, type Result } from '../../machines/messages.ts'
import { opensTasks, type Driver } from '../runtime/driver.ts'
import type { Fact, TaskSpec } from '../runtime/facts.ts'
import { newTasks } from './new-task.ts'
import type { ObjectStore, Revision } from '../ports/repository.ts'
import type { Ledger } from '../runtime/ledger.ts'
import type { TaskRecord } from '../runtime/records.ts'
import { whoseCheck } from '../view/evidence.ts'
import { headOf } from './services.ts'
import { freshId, missionScope, specOf } from './specs.ts'
import { candidateOf } from './submission.ts'

export const commitMessage = ({ spec }: TaskRecord, summary = ''): string =>
  paragraphs(`${spec.id}: ${firstLine(spec.objective, 60)}`, summary).replaceAll('\0', '')

/** A command, the kind of machine that runs it, and the number of merges after which it was last green. */
interface FinalCheck {
  command: string
  queue?: string | undefined
  merges: number
}

function finalChecks({ missionSpec, accepted }: Ledger): FinalCheck[] {
  const all: FinalCheck[] = [
    ...missionSpec.checks.map((command) => ({ command, merges: 0 })),
    ...accepted.flatMap(({ spec: { checks, queue } }, place) =>
      checks.map((command) => ({ command, queue, merges: place + 1 })),
    ),
  ]
  return [...new Map(all.map((check) => [JSON.stringify([check.command, check.queue]), check])).values()]
}

export class HostJobs {
  readonly #driver: Driver
  readonly #objects: ObjectStore
  readonly #checker: Checker

  constructor(driver: Driver, objects: ObjectStore, checker: Checker) {
    this.#driver = driver
    this.#objects = objects
    this.#checker = checker
  }

  async baseline(signal: AbortSignal): Promise<void> {
    const { base, checks } = this.#driver.ledger.missionSpec
    const runs = await allOf(checks.map((command) => this.#checker.run(base!, command, signal)))
    this.#driver.record({ type: 'baseline', checks: runs })
  }

  async check(job: Job, signal: AbortSignal): Promise<void> {
    const task = this.#driver.ledger.task(job.task)
    const candidate = await candidateOf(this.#driver.state, task, this.#objects)
    const { checks, flags } = await checkSubmission(candidate, this.#objects, this.#checker, signal)
    if (this.#faulted(job, checks)) return
    const result: Result = checks.some(isFailure)
      ? { type: 'red' }
      : { type: 'green', checked: isVouchedFor(checks) }
    this.#finish(job, result, { type: 'checked', task: task.index, checks, flags })
  }

  async merge(job: Job, signal: AbortSignal): Promise<void> {
    const task = this.#driver.ledger.task(job.task)
    const { base, commit: work, summary } = task.rounds.at(-1)!
    const head = headOf(this.#driver.state)
    const message = commitMessage(task, summary)
    const { conflicts, choices, commit, tree } = await this.#objects.merge({
      head: head.commit,
      base,
      work,
      message,
    })
    const checks =
      conflicts.length > 0 ? [] : await this.#checker.judge(task.spec, { commit, tree }, head, signal)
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
      { type: 'conflicted', task: task.index, files: conflicts, choices, checks: failures },
      { type: 'saved', task: task.index, job: job.id, work: { commit, base: head.commit } },
    )
  }

  async verify(job: Job, signal: AbortSignal): Promise<void> {
    const { ledger, state } = this.#driver
    const head = headOf(state)
    const sources = finalChecks(ledger)
    const checks = await allOf(
      sources.map(({ command, queue }) =>
        this.#checker.run(head, command, signal, { queue, purpose: 'final' }),
      ),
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
      const culprit = await this.#culprit(sources[checks.indexOf(run)]!, signal)
      if (!culprit) continue
      const spec = this.#repairOf(run, culprit)
      const [repair = null] = newTasks([spec], ledger, ledger.members)
      const input = { to: 'mission', event: { type: 'refuted', job: job.id, repair } } as const
      const text = `The merge of "${culprit.spec.id}" broke it, and the automatic repairs are used up.`
      return void this.#driver.send(input, final, (effects) => [
        opensTasks(effects) ? { type: 'tasks', tasks: [spec] } : { type: 'trouble', task: null, text },
      ])
    }
    const text = 'It was never green, so no merge is to blame.'
    const input = { to: 'mission', event: { type: 'refuted', job: job.id, repair: null } } as const
    this.#driver.send(input, final, { type: 'trouble', task: null, text })
  }

  /** Bisects the merges since the command was last known to be green. */
  async #culprit(
    { command, merges, queue }: FinalCheck,
    signal: AbortSignal,
  ): Promise<TaskRecord | undefined> {
    const { accepted, missionSpec } = this.#driver.ledger
    const isGreenAfter = async (count: number) => {
      const head: Revision = accepted[count - 1]?.merged ?? missionSpec.base!
      const { outcome, output } = await this.#checker.run(head, command, signal, { queue })
      // To take this for red would blame a merge at random. The job fails instead, and is tried again.
      if (outcome === 'fault')
        throw new Error(`\`${command}\`, on an earlier merge: ${excerpt(output, 1500)}`)
      return outcome === 'green'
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
      fenced(excerpt(output, 4000)),
    )
    const id = freshId(ledger, 'repair')
    // The culprit's own checks keep the repair from simply undoing it.
    const checks = [...new Set([command, ...culprit.spec.checks])].slice(0, limits.checksPerList)
    const task = taskSchema.parse({ id, objective, checks, needs: [culprit.spec.id] })
    return specOf(
      { ...task, scope: missionScope(ledger), queue: culprit.spec.queue },
      'repair',
      ledger.missionSpec.settings,
    )
  }

  /** A check that could not run says nothing about the work, unless another is red anyway. */
  #faulted(job: Job, checks: readonly CheckResult[]): boolean {
    const fault = checks.find(({ outcome }) => outcome === 'fault')
    if (!fault || (job.kind !== 'verify' && checks.some(isFailure))) return false
    const whose = whoseCheck(this.#driver.ledger, fault.command, job.task)
    const text = `\`${fault.command}\`: ${excerpt(fault.output, 1500).trimEnd()}\n${whose}`
    this.#driver.send(failureOf(job), { type: 'trouble', task: job.task, text, cause: fault.cause })
    return true
  }

  #finish(job: Job, result: Result, ...facts: Fact[]): void {
    this.#driver.send({ to: 'mission', event: { type: 'finish', job: job.id, result } }, ...facts)
  }
}
