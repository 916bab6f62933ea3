// A merge job: it puts a group's work on the head, checks that, and tells the queue what it found.
import { allOf } from '../../support/concurrency.ts'
import { holds, isFailure, type CheckResult } from '../../verification/check.ts'
import type { Checker } from '../../verification/checker.ts'
import { groupOf, type MergeJob, type Result } from '../../machines/messages.ts'
import { ahead } from '../../machines/rules.ts'
import type { Merge, Revision } from '../ports/repository.ts'
import type { Driver } from '../runtime/driver.ts'
import type { Fact } from '../runtime/facts.ts'
import type { TaskRecord } from '../runtime/records.ts'
import { troubleIn } from './check-faults.ts'
import type { Lookahead } from './lookahead.ts'
import { headOf } from './services.ts'
import { submissionOf, type Stack } from './stack.ts'

type Outcome = [Result, ...Fact[]]

const pathsOf = ({ rounds }: TaskRecord) => rounds.at(-1)!.changes.map(({ path }) => path)

function sharesFileWith(task: TaskRecord): (other: TaskRecord) => boolean {
  const paths = new Set(pathsOf(task))
  return (other) => pathsOf(other).some((path) => paths.has(path))
}

const deferral = (task: TaskRecord, behind: TaskRecord): Outcome => [
  { type: 'defer', task: task.index, behind: behind.index },
  { type: 'deferred', task: task.index, behind: behind.index },
]

/** The author goes on from the merged files. */
function conflict(
  job: MergeJob,
  task: TaskRecord,
  head: Revision,
  merge: Merge,
  checks: CheckResult[],
): Outcome {
  const { conflicts: files, choices, commit } = merge
  const work = { commit, base: head.commit }
  return [
    { type: 'conflict', ...(task.index !== job.task && { task: task.index }) },
    { type: 'conflicted', task: task.index, files, choices, checks, work },
    { type: 'saved', task: task.index, job: job.id, work },
  ]
}

/** A mission check that one of the tasks has passed is not excused, or another task could break it again unseen. */
const checksOf = ({ spec, rounds }: TaskRecord, missionChecks: readonly string[]): string[] => [
  ...spec.checks,
  ...rounds
    .at(-1)!
    .checks.filter(({ command, outcome }) => outcome === 'green' && missionChecks.includes(command))
    .map(({ command }) => command),
]

export class Merges {
  readonly #driver: Driver
  readonly #stack: Stack
  readonly #checker: Checker
  readonly #lookahead: Lookahead

  constructor(driver: Driver, stack: Stack, checker: Checker, lookahead: Lookahead) {
    this.#driver = driver
    this.#stack = stack
    this.#checker = checker
    this.#lookahead = lookahead
  }

  /** What it finds holds only for the head and the turns that it saw. To look again is cheap, as runs are reused. */
  async run(job: MergeJob, signal: AbortSignal): Promise<void> {
    const { state, ledger } = this.#driver
    const basis = () => [headOf(state).commit, state.queue?.context.turns].join()
    while (state.isLive(job.id)) {
      const seen = basis()
      const group = groupOf(job)
        .map((index) => ledger.task(index))
        .filter(({ merged }) => !merged)
      const [result, ...facts] = this.#turnToWaitFor(group) ?? (await this.#merge(job, group, signal))
      if (basis() !== seen) continue
      this.#driver.send({ to: 'mission', event: { type: 'finish', job: job.id, result } }, ...facts)
      for (const task of group) if (task.merged) this.#stack.forget(task)
      return
    }
  }

  /** If other work in its files landed while a task resolves a conflict, it might have to resolve another. */
  #turnToWaitFor(group: TaskRecord[]): Outcome | undefined {
    const { state, ledger } = this.#driver
    for (const [place, task] of group.entries()) {
      const earlier = ahead(state.queue!.context.turns, task.index)
        .map((index) => ledger.task(index))
        .filter((other) => !group.slice(0, place).includes(other))
        .find(sharesFileWith(task))
      if (earlier) return deferral(task, earlier)
    }
    return undefined
  }

  async #merge(job: MergeJob, group: TaskRecord[], signal: AbortSignal): Promise<Outcome> {
    const { state, ledger } = this.#driver
    const head = headOf(state)
    const merges = await this.#stack.build(group, head, signal)
    const last = merges.at(-1)!
    if (last.conflicts.length > 0) return this.#conflictIn(job, group.slice(0, merges.length), head)
    await this.#lookahead.ended(signal)
    const checks = await this.#judge(group, last, head, signal)
    const failures = checks.filter(isFailure)
    const trouble = troubleIn(ledger, job, checks)
    if (group.length > 1 && (trouble || failures.length > 0)) {
      const tasks = group.map(({ index }) => index)
      const commands = checks.filter((check) => !holds(check)).map(({ command }) => command)
      return [{ type: trouble ? 'fault' : 'red' }, { type: 'group_failed', tasks, commands }]
    }
    if (trouble) return [{ type: 'fault' }, trouble]
    if (failures.length > 0) return conflict(job, group[0]!, head, last, failures)
    const landed = merges.map(({ commit, tree }, place): Fact => {
      const inGroup = commit !== last.commit
      return {
        type: 'merged',
        task: group[place]!.index,
        head: { commit, tree },
        ...(inGroup && { inGroup }),
      }
    })
    return [{ type: 'merged', head: last.commit }, ...landed]
  }

  /** The last of `tasks` conflicts. It goes back only once the work that it must fit is on the head. */
  async #conflictIn(job: MergeJob, tasks: TaskRecord[], head: Revision): Promise<Outcome> {
    const [task, before] = [tasks.at(-1)!, tasks.slice(0, -1)]
    const rival = before.findLast(sharesFileWith(task))
    if (rival) return deferral(task, rival)
    const alone = await this.#stack.put(task, head)
    return alone.conflicts.length > 0 ? conflict(job, task, head, alone, []) : deferral(task, before.at(-1)!)
  }

  async #judge(group: TaskRecord[], { commit, tree }: Revision, head: Revision, signal: AbortSignal) {
    const on = { commit, tree }
    const submissions = group.map(submissionOf)
    if (group.length === 1)
      return this.#checker.judge(group[0]!.spec, on, head, signal, { submission: submissions[0] })
    const { checks: missionChecks } = this.#driver.ledger.missionSpec
    const byMachine = [...Map.groupBy(group, ({ spec }) => spec.queue).values()].map((tasks) => {
      const checks = tasks.flatMap((task) => checksOf(task, missionChecks))
      return this.#checker.judge({ ...tasks.at(-1)!.spec, checks }, on, head, signal, { group: submissions })
    })
    return (await allOf(byMachine)).flat()
  }
}
