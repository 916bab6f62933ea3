// All that the host finds out about a submission before a reviewer sees it.
import type { ObjectStore, Revision } from '../actors/ports/repository.ts'
import type { Task } from '../schemas/plan.ts'
import { isReport } from '../schemas/report-files.ts'
import { allOf } from '../support/concurrency.ts'
import type { BaseFiles } from './base-files.ts'
import { Definitions } from './check-definitions.ts'
import { holds, type Changeset, type CheckResult, type Flag } from './check.ts'
import type { Checker, RunOptions } from './checker.ts'
import { asResult } from './classify.ts'
import { evidenceOf } from './fail-first.ts'
import { isTest } from './file-kinds.ts'
import { reviewHints } from './review-hints.ts'
import { testEdits } from './test-edits.ts'

export interface Candidate {
  task: Task
  work: Changeset & Revision
  /** The head that the work stands on. */
  base: Revision
  /** The files that the owner named for this task. Only these may change what a check does. */
  namedFiles: readonly string[]
  /** The checks of all the tasks that still count. */
  taskChecks: readonly string[]
  /** The checks that the task once had. */
  droppedChecks: readonly string[]
  /** How it settled the conflicts that had no markers. */
  settled: readonly Flag[]
  /** What is known to be wrong before any command runs. */
  failures: readonly CheckResult[]
}

/** What all of a mission's submissions are checked with. */
export interface Means {
  objects: ObjectStore
  bases: BaseFiles
  checker: Checker
}

interface Subject extends Candidate, Means {
  run(on: Revision, command: string, options?: RunOptions): Promise<CheckResult>
}

/** A missing program is the machine's fault, unless it is the submission that calls it. */
async function blameNewCalls({ work, objects }: Subject, checks: CheckResult[]): Promise<CheckResult[]> {
  const isSuspect = ({ missing, command }: CheckResult) => missing && !command.split(/\s+/).includes(missing)
  const paths = work.changes.map(({ path }) => path).filter((path) => !isReport(path))
  if (paths.length === 0 || !checks.some(isSuspect)) return checks
  const diff = await objects.diff(work.base, work.commit, { paths, maxBytes: 2 ** 22 })
  const wordsOf = (line: RegExp) =>
    new Set(diff.match(line)?.flatMap((text) => text.slice(1).split(/[^\w.+-]+/)))
  const [added, known] = [wordsOf(/^\+(?!\+\+ ).*/gm), wordsOf(/^[- ].*/gm)]
  return checks.map((check) =>
    isSuspect(check) && added.has(check.missing!) && !known.has(check.missing!)
      ? { ...check, outcome: 'red' }
      : check,
  )
}

/** A mission check vouches for a report only if the report turned it green. */
async function markUnrelated(subject: Subject, checks: CheckResult[]): Promise<CheckResult[]> {
  const { task, work, base } = subject
  if (task.kind !== 'research' || !work.changes.every(({ path }) => isReport(path))) return checks
  const marked = checks.map(async (check): Promise<CheckResult> =>
    !task.checks.includes(check.command) && (await subject.run(base, check.command)).outcome === 'green'
      ? { ...check, unrelated: true }
      : check,
  )
  return allOf(marked)
}

/**
 * A submission cannot pass by changing what a check does, be it its own, the mission's or another task's,
 * so such a check runs again as it was defined. Also returns the files whose change redefines a check.
 */
async function underOriginals(subject: Subject, checks: CheckResult[]) {
  const { work, base, objects, namedFiles, taskChecks } = subject
  const definitions = new Definitions(work, objects, subject.bases)
  const results: CheckResult[] = []
  const redefining = new Set<string>()
  for (const command of new Set([...checks.map((check) => check.command), ...taskChecks])) {
    const changed = await definitions.changedFor(command)
    for (const path of changed) redefining.add(path)
    const original = changed.filter((path) => !namedFiles.includes(path))
    if (original.length === 0) continue
    const own = checks.find((check) => check.command === command)
    const isGreenOn = async (on: Revision) => (await subject.run(on, command)).outcome === 'green'
    // A check that is red both with and without this work says nothing about it.
    if (!(await isGreenOn(work)) && (own || !(await isGreenOn(base)))) continue
    const run = await subject.run(await objects.overlay(work.commit, work.base, original), command)
    results.push({ ...run, original, ...((!own || own.unrelated) && { unrelated: true }) })
  }
  return { results, redefining }
}

/** Runs the submitted tests on the old code, to show that they can fail. */
async function failFirst(subject: Subject, checks: CheckResult[]): Promise<CheckResult[]> {
  const { task, work, objects } = subject
  const tests = work.changes.filter(({ path }) => isTest(path))
  const applies = ({ command, outcome, original }: CheckResult) =>
    outcome === 'green' && !original && (task.checks.length === 0 || task.checks.includes(command))
  if (!checks.some(applies) || tests.every(({ status }) => status === 'deleted')) return checks
  const paths = tests.map(({ path }) => path)
  const old = await objects.overlay(work.base, work.commit, paths)
  const tried = checks.map(async (check) =>
    applies(check)
      ? { ...check, failFirst: evidenceOf(await subject.run(old, check.command, { purpose: 'control' })) }
      : check,
  )
  return allOf(tried)
}

/** Each rule takes the results so far and returns new ones. The costly rules apply only while all checks hold. */
export async function checkSubmission(
  candidate: Candidate,
  means: Means,
  signal: AbortSignal,
): Promise<{ checks: CheckResult[]; flags: Flag[] }> {
  const { task, work, base, namedFiles, droppedChecks, failures } = candidate
  const { objects, checker } = means
  const run: Subject['run'] = (on, command, options) =>
    checker.run(on, command, signal, { ...options, queue: task.queue }).then(asResult)
  const subject = { ...candidate, ...means, run }
  const edits = Promise.all([testEdits(work, objects), reviewHints(work, objects)])
  edits.catch(() => undefined) // It is awaited below, unless something else fails first.
  let checks = await blameNewCalls(subject, [...failures, ...(await checker.judge(task, work, base, signal))])
  const flags: Flag[] = [
    ...(await edits).flat(),
    ...candidate.settled,
    ...droppedChecks.map((command) => ({ kind: 'check dropped', subject: command }) as const),
  ]
  if (work.changes.length === 0 && task.kind === 'code')
    flags.push({ kind: 'nothing changed', subject: 'The submission changes no file.' })
  if (checks.every(holds)) {
    checks = await markUnrelated(subject, checks)
    const { results, redefining } = await underOriginals(subject, checks)
    checks = [...checks, ...results]
    for (const path of redefining)
      if (!flags.some(({ kind, subject }) => subject === path && kind.startsWith('test')))
        flags.push({ kind: 'check changed', subject: path })
  }
  if (checks.every(holds)) checks = await failFirst(subject, checks)
  const remarked = (flag: Flag): Flag =>
    namedFiles.includes(flag.subject) && [...task.scope, ...task.outputs].includes(flag.subject)
      ? { ...flag, remark: `${flag.remark ? `${flag.remark}; ` : ''}the task names this file` }
      : flag
  return { checks, flags: flags.map(remarked) }
}
