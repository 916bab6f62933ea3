// An account of a mission that is fit for a pull request.
import type { CheckResult, Flag, Report, RoundView, TaskEvidence, Usage } from '../actors/view/mission.ts'
import { flakeText } from '../verification/check.ts'
import { onOldCode } from '../verification/fail-first.ts'
import { measuredOf } from '../support/measured-usage.ts'
import { counted, lines, paragraphs, someOf } from '../support/text.ts'

/** Escapes text from users and models, so that it can open no markup and leave no table cell. */
const plain = (text: string) =>
  text
    .trim()
    .replace(/\s*\n\s*/g, ' ')
    .replace(/[\\`*[\]<|~]|^[#>]|&(?=#?\w+;)|(?<![\p{L}\p{N}])_|_(?![\p{L}\p{N}])/gu, '\\$&')

function code(text: string): string {
  const ticks = '`'.repeat((text.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 0) + 1)
  const padding = ticks.length > 1 ? ' ' : ''
  return `${ticks}${padding}${text.replace(/\s*\n\s*/g, ' ')}${padding}${ticks}`
}

const table = (heads: string[], rows: string[][]) =>
  rows.length > 0 &&
  lines(...[heads, heads.map(() => '---'), ...rows].map((cells) => `| ${cells.join(' | ')} |`))

const section = (title: string, body: string | false) => body && `## ${title}\n\n${body}`

const list = (items: string[]) => items.map((item) => `- ${item}`).join('\n')

function checkItem({ command, outcome, excused, earlier, original, failFirst, flaky }: CheckResult): string {
  const worse = earlier?.newFailures.length
    ? `, but these fail only now: ${earlier.newFailures.map(code).join(', ')}`
    : ''
  const under = original ? ` under its original definition (${original.map(code).join(', ')})` : ''
  return `Check ${code(command)}${under}: ${excused ? `red, as before this task${worse}` : outcome}${failFirst ? `; fail-first: ${onOldCode[failFirst]}` : ''}${flaky ? `. It is flaky. ${flakeText(flaky)}` : ''}`
}

const flagText = ({ kind, subject, remark }: Flag) =>
  `${kind}: ${code(subject)}${remark ? ` (${remark})` : ''}`

/** A check can be dropped after the last round, also from accepted work. */
const flagsOf = ({ rounds, droppedChecks }: TaskEvidence): Flag[] => [
  ...(rounds.at(-1)?.flags.filter(({ kind }) => kind !== 'check dropped') ?? []),
  ...droppedChecks.map((subject) => ({ kind: 'check dropped', subject }) as const),
]

function setback({ verdict, conflict, checks }: RoundView): string {
  if (conflict)
    return conflict.files.length > 0
      ? `merge conflict in ${conflict.files.map(code).join(', ')}`
      : 'red once merged'
  if (verdict?.verdict === 'reject') return `rejected by ${plain(verdict.by)}: ${plain(verdict.reason)}`
  const red = checks.filter(({ outcome, excused }) => outcome === 'red' && !excused)
  return red.length > 0
    ? `red: ${red.map(({ command }) => code(command)).join(', ')}`
    : 'sent back by the owner'
}

function taskSection({ id, spec, state, basis, rounds, replacedBy, notes }: TaskEvidence): string {
  const last = rounds.at(-1)
  const verdict = last?.verdict
  const files = someOf(last?.changes.map(({ path }) => code(path)) ?? [])
  return paragraphs(
    `### ${plain(id)}`,
    `Objective: ${plain(spec.objective)}`,
    last && `Summary: ${plain(last.summary)}`,
    list([
      `State: ${state}${basis ? ` on ${basis === 'checks' ? 'checks and review' : 'review alone'}` : ''}${replacedBy ? `, replaced by ${plain(replacedBy)}` : ''}`,
      ...(last
        ? [
            `Author: ${plain(last.author)}; ${counted(last.changes.length, 'file')} changed${files && `: ${files}`}`,
            ...last.checks.map(checkItem),
          ]
        : []),
      ...(verdict ? [`Review by ${plain(verdict.by)}: ${verdict.verdict}. ${plain(verdict.reason)}`] : []),
      ...(verdict?.claims.map((claim) => `Confirmed by the reviewer: ${plain(claim)}`) ?? []),
      ...rounds
        .slice(0, -1)
        .map((round, place) =>
          [`Round ${place + 1}: ${setback(round)}`, ...round.flags.map(flagText)].join('; '),
        ),
      ...notes.map((note) => `Note: ${plain(note)}`),
    ]),
  )
}

/** What was measured, and apart from it what was only reserved. */
function costRows(who: string, usage: Usage): string[][] {
  const { tokens, requests, input, cached, output, usd } = measuredOf(usage)
  const { unknown, reserved } = usage
  const money = (part: number) => (usd === null ? 'no price in the config' : `$${part.toFixed(4)}`)
  const rows = [[who, requests, input, cached, output, money(usd ?? 0)]]
  if (unknown > 0) {
    const what = `${who}, not measured: at most ${counted(usage.tokens - tokens, 'token')}, as reserved`
    rows.push([what, unknown, '', '', '', money(reserved.usd)])
  }
  return rows.map((row) => row.map(String))
}

const flagLines = ({ droppedChecks, tasks }: Pick<Report, 'droppedChecks' | 'tasks'>): string[] => [
  ...droppedChecks.map((command) => `The mission: check dropped: ${code(command)}`),
  ...tasks.flatMap((task) => flagsOf(task).map((flag) => `${plain(task.id)}: ${flagText(flag)}`)),
]

/** The text of a pull request: what changed, how it was checked, and what a reader should look at. */
export function shortReport(report: Report): string {
  const { goal, state, checks, taskChecks, droppedChecks } = report
  const tasks = report.tasks.filter((task) => task.state === 'accepted')
  const changes = tasks.flatMap(({ rounds, spec }) =>
    spec.resolves || rounds.at(-1)!.changes.length === 0 ? [] : plain(rounds.at(-1)!.summary),
  )
  const ran = [...checks.map(({ command, after }) => ({ command, outcome: after })), ...taskChecks]
  return paragraphs(
    plain(goal),
    section('Changes', list(changes)),
    section(
      'Testing',
      paragraphs(
        list(ran.map(({ command, outcome }) => `${code(command)}: ${outcome ?? 'not run'}`)),
        `Written and reviewed by models.${state === 'completed' ? '' : ' The final checks have not passed.'}`,
      ),
    ),
    section(
      'Worth a look',
      list(
        flagLines({ droppedChecks, tasks: tasks.filter(({ rounds }) => rounds.at(-1)!.changes.length > 0) }),
      ),
    ),
  )
}

export function reportMarkdown(report: Report): string {
  const { id, goal, state, criteria, checks, tasks, accepted, notices, decisions } = report
  const { usage, primaryUsage, minutes } = report
  return paragraphs(
    `# ${plain(goal)}`,
    `Mission ${code(id)} is ${state}: ${accepted} of ${counted(tasks.length, 'task')} accepted, in ${minutes.toFixed(1)} minutes.`,
    section(
      'Criteria',
      table(
        ['', 'Criterion', 'Covered by', 'Met'],
        criteria.map((each) => [
          each.id,
          plain(each.text),
          plain(each.tasks.join(', ')),
          each.met ? 'yes' : 'no',
        ]),
      ),
    ),
    section(
      'Checks',
      table(
        ['Command', 'Before the mission', 'On the result'],
        [
          ...checks,
          ...report.taskChecks.map(({ command, outcome }) => ({ command, before: null, after: outcome })),
        ].map(({ command, before, after }) => [
          code(command).replaceAll('|', '\\|'),
          before ?? 'not run',
          after ?? 'not run',
        ]),
      ),
    ),
    section('Flags', list(flagLines(report))),
    section('Notices', list(notices.map((notice) => `${code(notice.code)} ${plain(notice.message)}`))),
    section('Tasks', paragraphs(...tasks.map(taskSection))),
    section(
      'Decisions',
      list(
        decisions.map(({ by, action, task, reason }) =>
          plain(`${by}: ${action}${task ? ` ${task}` : ''}${reason && `. ${reason}`}`),
        ),
      ),
    ),
    section(
      'Cost',
      table(
        ['', 'Requests', 'Uncached input', 'Cached input', 'Output', 'Money'],
        [
          ...costRows('Members', usage),
          ...(primaryUsage.requests > 0 ? costRows('Planner (the primary agent)', primaryUsage) : []),
        ],
      ),
    ),
  )
}
