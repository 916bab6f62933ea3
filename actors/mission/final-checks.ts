// The final job: every check runs on the head, and a failure is traced to the merge that caused it.
import { limits } from '../../schemas/limits.ts'
import { taskSchema } from '../../schemas/plan.ts'
import { allOf } from '../../support/concurrency.ts'
import { fenced, firstLine, paragraphs, excerpt } from '../../support/text.ts'
import { isFailure, type CheckRun } from '../../verification/check.ts'
import type { Checker } from '../../verification/checker.ts'
import { failureOf, type Job } from '../../machines/messages.ts'
import { opensTasks, type Driver } from '../runtime/driver.ts'
import type { Fact, TaskSpec } from '../runtime/facts.ts'
import { newTasks } from './new-task.ts'
import type { Revision } from '../ports/repository.ts'
import type { Ledger } from '../runtime/ledger.ts'
import type { TaskRecord } from '../runtime/records.ts'
import { troubleIn } from './check-faults.ts'
import { headOf } from './services.ts'
import { freshId, missionScope, specOf } from './specs.ts'

/** A command, the kind of machine that runs it, and the number of merges after which it was last green. */
export interface FinalCheck {
  command: string
  queue?: string | undefined
  merges: number
}

export function finalChecks({ missionSpec }: Ledger, accepted: readonly TaskRecord[]): FinalCheck[] {
  const all: FinalCheck[] = [
    ...missionSpec.checks.map((command) => ({ command, merges: 0 })),
    ...accepted.flatMap(({ spec: { checks, queue } }, place) =>
      checks.map((command) => ({ command, queue, merges: place + 1 })),
    ),
  ]
  return [...new Map(all.map((check) => [JSON.stringify([check.command, check.queue]), check])).values()]
}

export class FinalChecks {
  readonly #driver: Driver
  readonly #checker: Checker

  constructor(driver: Driver, checker: Checker) {
    this.#driver = driver
    this.#checker = checker
  }

  async run(job: Job, signal: AbortSignal): Promise<void> {
    const { ledger, state } = this.#driver
    const head = headOf(state)
    const sources = finalChecks(ledger, ledger.accepted)
    const checks = await allOf(
      sources.map(({ command, queue }) =>
        this.#checker.run(head, command, signal, { queue, purpose: 'final' }),
      ),
    )
    const trouble = troubleIn(ledger, job, checks)
    if (trouble) return void this.#driver.send(failureOf(job), trouble)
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
    const text = ledger.isSynced
      ? 'It fails on your own files too, so the work is not to blame. Mend them, and sync again.'
      : 'It was never green, so no merge is to blame.'
    const input = { to: 'mission', event: { type: 'refuted', job: job.id, repair: null } } as const
    this.#driver.send(input, final, { type: 'trouble', task: null, text })
  }

  /** Bisects the merges since the command was last known to be green. */
  async #culprit(
    { command, merges, queue }: FinalCheck,
    signal: AbortSignal,
  ): Promise<TaskRecord | undefined> {
    const { accepted, missionSpec, results, isSynced } = this.#driver.ledger
    const isGreenAfter = async (count: number) => {
      const head: Revision = accepted[count - 1]?.merged ?? missionSpec.base!
      const { outcome, output } = await this.#checker.run(head, command, signal, { queue })
      // To take this for red would blame a merge at random. The job fails instead, and is tried again.
      if (outcome === 'fault')
        throw new Error(`\`${command}\`, on an earlier merge: ${excerpt(output, 1500)}`)
      return outcome === 'green'
    }
    let [green, red] = [merges, accepted.length]
    // A task that landed in a group was checked on the group's last commit.
    while (accepted[green - 1]?.inGroup) green++
    if (!(await isGreenAfter(green))) {
      // It was green before the sync. A check of the mission's that was red without the work is the work's to mend.
      const wasRed = results.some(({ baseline }) =>
        baseline?.some((run) => run.command === command && isFailure(run)),
      )
      const task = accepted[merges - 1] ?? (wasRed ? accepted.at(-1) : undefined)
      return isSynced ? task : undefined
    }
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
      `The check \`${command}\` ${culprit.isMoved ? `fails now that the task "${culprit.spec.id}" stands on the user's latest changes. Keep those. Make` : `has failed since the task "${culprit.spec.id}" was merged. Make`} it pass again, and keep what that task did: ${firstLine(culprit.spec.objective, 500)}`,
      fenced(excerpt(output, 4000)),
    )
    const id = freshId(ledger, 'repair')
    // The culprit's own checks keep the repair from simply undoing it.
    const checks = [...new Set([command, ...culprit.spec.checks])].slice(0, limits.checksPerList)
    const task = taskSchema.parse({ id, objective, checks, needs: [culprit.spec.id] })
    return specOf(
      { ...task, scope: ledger.reopened > 0 ? [] : missionScope(ledger), queue: culprit.spec.queue },
      'repair',
      ledger.missionSpec.settings,
    )
  }
}
