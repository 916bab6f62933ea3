// A task's evidence in words, the same for its author, its reviewer and the owner.
import { flakeText, isFailure, type CheckResult, type Flag } from '../../verification/check.ts'
import { onOldCode } from '../../verification/fail-first.ts'
import { bullets, clip, excerpt, fenced, lines, someOf, tail } from '../../support/text.ts'
import type { Choice } from '../ports/repository.ts'
import type { Ledger } from '../runtime/ledger.ts'
import type { Round, TaskRecord } from '../runtime/records.ts'

export const flagLine = ({ kind, subject, remark }: Flag): string =>
  `${kind}: ${subject}${remark ? ` (${remark})` : ''}`

export function checkLine(check: CheckResult): string {
  const { command, outcome, excused, earlier, original, failFirst, flaky, rewrites } = check
  const worse = earlier?.newFailures.length ? `, but these fail only now: ${someOf(earlier.newFailures)}` : ''
  const under = original ? ` with ${someOf(original)} as before` : ''
  const state = excused
    ? `red, as it was before this work${worse}`
    : outcome === 'fault'
      ? 'could not run'
      : outcome
  return lines(
    `\`${command}\`${under}: ${state}${failFirst ? `; fail-first: ${onOldCode[failFirst]}` : ''}`,
    flaky && `It is flaky. ${flakeText(flaky)}`,
    flaky?.output.trim() && fenced(flaky.output),
    outcome === 'green' && rewrites && `It rewrites ${someOf(rewrites, 10)}, whatever the work.`,
  )
}

/** Both ends of the output of each check that was red anyway, to tell whether it is the same failure. */
export const excusedOutputs = (checks: readonly CheckResult[]): string =>
  lines(
    ...checks
      .filter(({ earlier, output }) => earlier && (earlier.output + output).trim())
      .slice(0, 3)
      .flatMap(({ command, earlier, output }) => [
        `Before this work, \`${command}\` ended with:`,
        fenced(earlier!.output),
        'Now it ends with:',
        fenced(tail(output, 1000)),
      ]),
  )

/** Says which task, or the mission, lists a check, because that is what the owner must amend to change it. */
export function whoseCheck(ledger: Ledger, command: string, task: number | null): string {
  const owners = (task === null ? ledger.accepted : [ledger.task(task)])
    .filter(({ spec }) => spec.checks.includes(command))
    .map(({ spec }) => `the task "${spec.id}"`)
  const mission = ledger.missionSpec.checks.includes(command) ? ['the mission (name no task)'] : []
  const all = [...mission, ...owners]
  return all.length > 0 ? `To change this check, amend ${someOf(all, 5)}.` : ''
}

export function findingLine(ledger: Ledger, index: number): string {
  const { by, text, runs, challenges } = ledger.findings[index]!
  const basis = clip(`${runs.at(-1)?.tool} ${runs.at(-1)?.input}`, 120)
  return `f${index + 1} by ${ledger.member(by).name}${challenges.length > 0 ? ', challenged' : ''}: ${clip(text, 1000)} (after ${basis})`
}

function failureText(check: CheckResult, chars: number, isLocal: boolean): string {
  const { command, exitCode, output, log, original } = check
  const exit = !exitCode ? '' : ` (exit ${exitCode})`
  return lines(
    original
      ? `The check \`${command}\` fails${exit} under its original definition. The work must also pass with ${someOf(original)} unchanged, unless the task's scope or outputs names that very file; if the task calls for the change, escalate.`
      : `The check \`${command}\` failed${exit}.`,
    output.trim() && fenced(excerpt(output, chars)),
    isLocal && log && output.length > chars && `Its whole output is in ${log}`,
  )
}

/** For conflicts that have no markers. `ours` and `theirs` name the two versions. */
export function choicesText(choices: readonly Choice[], ours: string, theirs: string): string {
  const version = (copy?: string) => (copy ? `is ${copy}` : 'has no such file')
  return bullets(
    'Markers cannot show these conflicts of binary content, deletion, name or mode. Make each file what it should be, then delete the copies:',
    choices
      .slice(0, 50)
      .map(
        ({ path, accepted, submitted }) =>
          `${path}: ${ours} ${version(accepted)}, and ${theirs} ${version(submitted)}`,
      ),
  )
}

export const markedFiles = (files: readonly string[], choices: readonly Choice[]): string =>
  someOf(
    files.filter((file) => !choices.some(({ path }) => path === file)),
    50,
  )

function conflictText({ files, choices }: NonNullable<Round['conflict']>): string {
  const marked = markedFiles(files, choices)
  return lines(
    `It conflicts with work that was accepted meanwhile. The files now hold both${marked && `, with conflict markers in: ${marked}`}. Keep what both sides meant.`,
    choicesText(choices, 'the accepted version', 'yours'),
  )
}

/** Why the task's latest submission came back. Empty if it did not. */
export function setbackOf(ledger: Ledger, { rounds }: TaskRecord, chars = 6000): string {
  const round = rounds.at(-1)
  if (!round) return ''
  const { conflict, verdict } = round
  const failures = (conflict ?? round).checks.filter(isFailure)
  const shown = failures
    .slice(0, 4)
    .map((check) =>
      failureText(check, chars / Math.min(failures.length, 4), !ledger.missionSpec.settings.remote),
    )
  if (conflict?.files.length) return conflictText(conflict)
  if (conflict)
    return lines(
      'It passed alone, but not with work that was accepted meanwhile. The files now hold both.',
      ...shown,
    )
  if (verdict?.verdict === 'reject')
    return `${ledger.member(verdict.by).name} rejected it: ${clip(verdict.reason, 4 * chars)}`
  return lines(...shown)
}
