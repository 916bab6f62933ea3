// A mission in plain text, for models and terminals. Its length is bounded however large the mission is.
import { limits } from '../../schemas/limits.ts'
import { faultText } from '../../support/refusal.ts'
import { measuredOf } from '../../support/measured-usage.ts'
import { bullets, clip, counted, figure, firstLine, lines, paragraphs, someOf } from '../../support/text.ts'
import type { TaskRecord } from '../runtime/records.ts'
import type { State } from '../runtime/state.ts'
import { outageText, routeName, type Usage } from '../runtime/usage.ts'
import { checkLine, findingLine, flagLine, setbackOf } from './evidence.ts'
import { missionView, taskEvidence, type MissionView, type TaskView } from './mission.ts'
import { planText } from './plan-text.ts'

function money(usd: number): string {
  return usd > 0 ? `, $${usd.toFixed(usd < 1 ? 4 : 2)}` : ''
}

export function usageLine(usage: Usage): string {
  const { tokens, requests, cached, output, usd } = measuredOf(usage)
  const { unknown, reserved } = usage
  const measured = `${counted(tokens, 'token')} (${figure(cached)} cached, ${figure(output)} output) in ${counted(requests, 'request')}${money(usd ?? 0)}`
  if (unknown === 0) return measured
  return `${measured}. Budgets also count what was reserved for ${counted(unknown, 'request')} that reported no usage: ${counted(usage.tokens - tokens, 'token')}${money(usd === null ? 0 : reserved.usd)}`
}

/** One line for each provider's model that members wait for. */
function waitingLines(members: MissionView['members']): string[] {
  const waiting = members.flatMap(({ name, job }) => (job?.waiting ? { name, ...job.waiting } : []))
  return [...Map.groupBy(waiting, ({ route }) => routeName(route)).values()].map((all) => {
    const latest = all.reduce((one, other) => (other.since > one.since ? other : one))
    return `Waiting for the provider, with ${someOf(all.map(({ name }) => name))}: ${outageText(latest)}`
  })
}

function taskLine({ id, state, cause, author, reviewer, reworks, needs, replacedBy }: TaskView): string {
  const details = [
    author && `by ${author}`,
    reviewer && `reviewer ${reviewer}`,
    reworks > 0 && counted(reworks, 'rework'),
    state === 'waiting' && `needs ${someOf(needs, 5)}`,
    replacedBy && `see ${replacedBy}`,
  ].filter(Boolean)
  return `${id}: ${state}${cause ? ` (${cause})` : ''}${details.map((detail) => `, ${detail}`).join('')}`
}

/** Every state that is not listed means that the task is under way. */
const priorities: Partial<Record<TaskView['state'], number>> = {
  accepted: 0,
  waiting: 1,
  ready: 2,
  blocked: 4,
}
const priorityOf = ({ state }: TaskView) => priorities[state] ?? 3
const listedTasks = 40

/** A few tasks are all listed in order. Of many, only those that matter most are. */
function taskLines(tasks: readonly TaskView[]): string[] {
  if (tasks.length <= listedTasks) return tasks.map(taskLine)
  const ranked = tasks.toSorted((a, b) => priorityOf(b) - priorityOf(a))
  const rest = Map.groupBy(ranked.slice(listedTasks), ({ state }) => state)
  return [
    ...ranked.slice(0, listedTasks).map(taskLine),
    `and ${[...rest].map(([state, all]) => `${all.length} ${state}`).join(', ')}`,
  ]
}

function deliveryLine(delivery: NonNullable<MissionView['delivery']>): string {
  if (delivery.how === 'undone')
    return delivery.left ? `partly undone, with ${counted(delivery.left, 'file')} left` : 'undone'
  const where = delivery.how === 'branch' ? `on the branch ${delivery.branch}` : 'applied'
  return `${delivery.behind ? 'a part or an earlier version is ' : ''}${where}${delivery.unverified ? ', unverified' : ''}`
}

export function statusText(view: MissionView): string {
  const { id, state, goal, tasks, accepted, notices, members, checks, criteria } = view
  const { usage, primaryUsage, draft, delivery } = view
  const heading = `Mission ${id} is ${state === 'draft' ? 'a draft' : state}: ${firstLine(goal, 200)}`
  if (draft)
    return paragraphs(
      heading,
      draft.preview && planText(draft.preview),
      bullets('It cannot launch:', draft.faults.slice(0, 20).map(faultText)),
    )
  const listed = notices.slice(0, 8)
  const busy = members.flatMap(({ name, job }) =>
    job ? [`${name} (${job.kind} ${job.task}${job.place ? ` on ${job.place}` : ''})`] : [],
  )
  const red = checks
    .filter(({ before }) => before === 'red')
    .map(
      ({ command, after }) => `\`${firstLine(command)}\`${after === 'green' ? ' (green on the result)' : ''}`,
    )
  const unmet = criteria.filter(({ met }) => !met).map((criterion) => criterion.id)
  return paragraphs(
    lines(heading, ...waitingLines(members)),
    bullets('Notices:', [
      ...listed.map(({ code, message, actions }) =>
        lines(
          `[${code}] ${clip(message, 6000 / listed.length)}`,
          actions.length > 0 && `Actions: ${actions.join(', ')}`,
        ),
      ),
      ...(notices.length > listed.length ? [`and ${notices.length - listed.length} more`] : []),
    ]),
    bullets(`Tasks (${accepted} of ${tasks.length} accepted):`, taskLines(tasks)),
    lines(
      `Members: ${someOf([...busy, ...members.filter(({ job }) => !job).map(({ name }) => name)], 16)}`,
      unmet.length > 0 && `Criteria not met yet: ${someOf(unmet)}`,
      red.length > 0 && `Failing before the mission: ${someOf(red, 5)}`,
      `The members' usage: ${usageLine(usage)}`,
      primaryUsage.requests > 0 && `The planner's usage: ${usageLine(primaryUsage)}`,
      view.results > 1 && `Verified results: ${view.results}`,
      delivery && `Result: ${deliveryLine(delivery)}`,
    ),
  )
}

export function overview(state: State): string {
  const { ledger } = state
  const findings = [...ledger.findings.keys()]
    .slice(-10)
    .map((index) => clip(findingLine(ledger, index), 300))
  return clip(paragraphs(statusText(missionView(state)), bullets('Findings:', findings)), limits.replyChars)
}

export function taskReport(state: State, task: TaskRecord): string {
  const evidence = taskEvidence(state, task)
  const { spec, criteria, rounds, notes, usage } = evidence
  const last = rounds.at(-1)
  const text = paragraphs(
    lines(taskLine(evidence), clip(spec.objective, 2000)),
    bullets(
      'It must satisfy:',
      [...criteria, ...spec.acceptance].map((each) => clip(each, 300)),
    ),
    lines(
      spec.checks.length > 0 && `Checks: ${someOf(spec.checks)}`,
      spec.scope.length > 0 && `Scope: ${someOf(spec.scope)}`,
      `Usage: ${usageLine(usage)}`,
    ),
    last && `Submission ${rounds.length}, by ${last.author}: ${clip(last.summary, 4000)}`,
    last && last.changes.length > 0 && `Files: ${someOf(last.changes.map(({ path }) => path))}`,
    last && bullets('Its checks:', last.checks.map(checkLine)),
    last && bullets('Flagged:', last.flags.slice(0, 20).map(flagLine)),
    last?.verdict?.verdict === 'accept' &&
      `${last.verdict.by} accepted it: ${clip(last.verdict.reason, 1000)}`,
    setbackOf(state.ledger, task, 1000),
    bullets(
      'Findings:',
      task.findings.slice(-10).map((index) => findingLine(state.ledger, index)),
    ),
    bullets(
      'Notes:',
      notes.slice(-5).map((note) => clip(note, 500)),
    ),
  )
  return clip(text, limits.replyChars)
}
