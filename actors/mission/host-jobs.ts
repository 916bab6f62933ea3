// The three jobs that no model takes part in: checking a submission, merging it, and verifying the result.
import { allOf } from '../../support/concurrency.ts'
import { isFailure, isVouchedFor } from '../../verification/check.ts'
import type { Checker } from '../../verification/checker.ts'
import { BaseFiles } from '../../verification/base-files.ts'
import { checkSubmission, type Means } from '../../verification/submission-checks.ts'
import { failureOf, type HostJob, type Job, type Result } from '../../machines/messages.ts'
import type { Driver } from '../runtime/driver.ts'
import type { ObjectStore } from '../ports/repository.ts'
import { troubleIn } from './check-faults.ts'
import { FinalChecks } from './final-checks.ts'
import { Lookahead } from './lookahead.ts'
import { Merges } from './merges.ts'
import { Stack } from './stack.ts'
import { candidateOf } from './submission.ts'

export class HostJobs {
  readonly lookahead: Lookahead
  readonly #driver: Driver
  readonly #means: Means
  readonly #merges: Merges

  constructor(driver: Driver, objects: ObjectStore, checker: Checker) {
    const stack = new Stack(driver.ledger, objects)
    this.lookahead = new Lookahead(driver.state, stack, checker)
    this.#driver = driver
    this.#means = { objects, checker, bases: new BaseFiles(objects) }
    this.#merges = new Merges(driver, stack, checker, this.lookahead)
  }

  async baseline(signal: AbortSignal): Promise<void> {
    const { base, checks } = this.#driver.ledger.missionSpec
    const runs = await allOf(checks.map((command) => this.#means.checker.run(base!, command, signal)))
    this.#driver.record({ type: 'baseline', checks: runs })
  }

  run(job: HostJob, signal: AbortSignal): Promise<void> {
    if (job.kind === 'merge') return this.#merges.run(job, signal)
    if (job.kind === 'verify') return new FinalChecks(this.#driver, this.#means.checker).run(job, signal)
    return this.#check(job, signal)
  }

  async #check(job: Job, signal: AbortSignal): Promise<void> {
    const driver = this.#driver
    const task = driver.ledger.task(job.task)
    const candidate = await candidateOf(driver.state, task, this.#means.objects)
    const { checks, flags } = await checkSubmission(candidate, this.#means, signal)
    const trouble = troubleIn(driver.ledger, job, checks)
    if (trouble) return void driver.send(failureOf(job), trouble)
    const result: Result = checks.some(isFailure)
      ? { type: 'red' }
      : { type: 'green', checked: isVouchedFor(checks) }
    driver.send(
      { to: 'mission', event: { type: 'finish', job: job.id, result } },
      { type: 'checked', task: task.index, checks, flags },
    )
  }
}
