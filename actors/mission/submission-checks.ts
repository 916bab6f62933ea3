// All that the host finds out about a submission before a reviewer sees it.
import { isOrIsIn } from '../../support/paths.ts'
import { faultText } from '../../support/refusal.ts'
import { isReport } from '../../schemas/report-files.ts'
import { tail } from '../../support/text.ts'
import { stateOf } from '../../machines/snapshot.ts'
import type { CheckResult, Flag } from '../runtime/facts.ts'
import type { MissionRepository, Revision } from '../ports/repository.ts'
import type { Round, TaskRecord } from '../runtime/records.ts'
import type { State } from '../runtime/state.ts'
import { isFailure } from '../view/evidence.ts'
import { evidenceOf } from '../../verification/check-output.ts'
import { allOf, type Checker } from './checker.ts'
import { Definitions } from '../../verification/check-definitions.ts'
import { isTest } from '../../verification/file-kinds.ts'
import { unfitFaults } from './submission.ts'
import { testEdits } from '../../verification/test-edits.ts'

interface Subject {
  state: State
  task: TaskRecord
  round: Round
  /** The head that the work stands on. */
  base: Revision
  repository: MissionRepository
  run(on: Revision, command: string): Promise<CheckResult>
}

/** A scope that a member proposed has no say in what a check may become. */
const isNamed = ({ spec }: TaskRecord, path: string) =>
  spec.origin !== 'member' && (spec.scope.includes(path) || spec.outputs.includes(path))

/** A decision may have narrowed the task, or asked for more, since `swarm_submit` let the work in. */
async function misfits({ state, task, round, repository }: Subject): Promise<CheckResult[]> {
  if (!round.amended) return []
  const files = await repository.files(round.commit)
  const missing = task.spec.outputs.filter((output) => !files.some((file) => isOrIsIn(file, output)))
  const output = (await unfitFaults(state.ledger, task, round, missing, repository)).map(faultText).join('\n')
  const { tree } = round
  return output ? [{ command: 'the amended task', tree, outcome: 'red', exitCode: null, output, ms: 0 }] : []
}

/** A missing program is the machine's fault, unless it is the submission that calls it. */
async function blameNewCalls({ round, repository }: Subject, checks: CheckResult[]): Promise<void> {
  const faults = checks.filter(({ missing, command }) => missing && !command.split(/\s+/).includes(missing))
  if (faults.length === 0) return
  const paths = round.changes.map(({ path }) => path).filter((path) => !isReport(path))
  const diff =
    paths.length > 0 ? await repository.diff(round.base, round.commit, { paths, maxBytes: 2 ** 22 }) : ''
  const wordsOf = (line: RegExp) =>
    new Set(diff.match(line)?.flatMap((text) => text.slice(1).split(/[^\w.+-]+/)))
  const [added, known] = [wordsOf(/^\+(?!\+\+ ).*/gm), wordsOf(/^[- ].*/gm)]
  for (const check of faults)
    if (added.has(check.missing!) && !known.has(check.missing!)) check.outcome = 'red'
}

/** A mission check vouches for a report only if the report turned it green. */
async function markUnrelated(subject: Subject, checks: CheckResult[]): Promise<void> {
  const { task, round, base } = subject
  if (task.spec.kind !== 'research' || !round.changes.every(({ path }) => isReport(path))) return
  for (const check of checks)
    if (
      !task.spec.checks.includes(check.command) &&
      (await subject.run(base, check.command)).outcome === 'green'
    )
      check.unrelated = true
}

/**
 * A submission cannot pass by changing what a check does, be it its own, the mission's or another task's.
 * Only the owner can allow that, by naming the very file.
 */
async function underOriginals(
  subject: Subject,
  checks: CheckResult[],
  flags: Flag[],
): Promise<CheckResult[]> {
  const { state, task, round, base, repository } = subject
  const others = state.ledger.tasks
    .filter(({ index, successor }) => successor === null && stateOf(state.task(index)) !== 'cancelled')
    .flatMap(({ spec }) => spec.checks)
  const definitions = new Definitions(round, repository)
  const results: CheckResult[] = []
  for (const command of new Set([...checks.map((check) => check.command), ...others])) {
    const changed = await definitions.changedFor(command)
    for (const path of changed)
      if (!flags.some((flag) => flag.subject === path)) flags.push({ kind: 'check changed', subject: path })
    const original = changed.filter((path) => !isNamed(task, path))
    if (original.length === 0) continue
    const own = checks.find((check) => check.command === command)
    const isGreenOn = async (on: Revision) => (await subject.run(on, command)).outcome === 'green'
    // A check that is red with and without this work is not this work's affair.
    if (!(await isGreenOn(round)) && (own || !(await isGreenOn(base)))) continue
    const run = await subject.run(await repository.overlay(round.commit, round.base, original), command)
    results.push({ ...run, original, ...((!own || own.unrelated) && { unrelated: true }) })
  }
  return results
}

/** Runs the submitted tests on the old code, to show that they can fail. */
async function failFirst(subject: Subject, checks: CheckResult[]): Promise<void> {
  const { task, round, repository } = subject
  const own = task.spec.checks
  const tests = round.changes.filter(({ path }) => isTest(path))
  const passing = checks.filter(
    ({ command, outcome, original }) =>
      outcome === 'green' && !original && (own.length === 0 || own.includes(command)),
  )
  if (passing.length === 0 || tests.every(({ status }) => status === 'deleted')) return
  const old = await repository.overlay(
    round.base,
    round.commit,
    tests.map(({ path }) => path),
  )
  await allOf(
    passing.map(async (check) => (check.failFirst = evidenceOf(await subject.run(old, check.command)))),
  )
}

export async function checkSubmission(
  state: State,
  task: TaskRecord,
  repository: MissionRepository,
  checker: Checker,
  signal: AbortSignal,
): Promise<{ checks: CheckResult[]; flags: Flag[] }> {
  const round = task.rounds.at(-1)!
  const base = state.ledger.heads.get(round.base)!
  const run = async (on: Revision, command: string) => {
    const result = await checker.run(on, command, signal, task.spec.queue)
    return { ...result, output: tail(result.output, 6000) }
  }
  const subject = { state, task, round, base, repository, run }
  const edits = testEdits(round, repository)
  edits.catch(() => undefined) // It is awaited below, unless something else fails first.
  const checks = [...(await misfits(subject)), ...(await checker.judge(task, round, base, signal))]
  await blameNewCalls(subject, checks)
  const flags: Flag[] = [
    ...(await edits),
    ...task.dropped.map((command) => ({ kind: 'check dropped', subject: command }) as const),
  ]
  if (round.changes.length === 0 && task.spec.kind === 'code')
    flags.push({ kind: 'nothing changed', subject: 'The submission changes no file.' })
  const holds = () => checks.every((check) => check.outcome !== 'fault' && !isFailure(check))
  if (holds()) await markUnrelated(subject, checks)
  if (holds()) checks.push(...(await underOriginals(subject, checks, flags)))
  if (holds()) await failFirst(subject, checks)
  for (const flag of flags.filter(({ subject: path }) => isNamed(task, path)))
    flag.remark = [flag.remark, 'the task names this file'].filter(Boolean).join('; ')
  return { checks, flags }
}
