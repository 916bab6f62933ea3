// The one view model of the CLI, the tools and the panel. Plain JSON.
import type { Budget } from '../../schemas/budget.ts'
import { criterionId } from '../../schemas/criteria.ts'
import { firstLine } from '../../support/text.ts'
import type { Job } from '../../machines/messages.ts'
import { stateOf, type TaskState } from '../../machines/snapshot.ts'
import type { Delivery, TaskSpec, ToolRun } from '../runtime/facts.ts'
import type { Outage } from '../ports/host.ts'
import type { Change } from '../ports/repository.ts'
import type { MissionRow } from '../ports/store.ts'
import type { Presence, Signal } from '../runtime/presence.ts'
import type { Draft, TaskRecord } from '../runtime/records.ts'
import type { State } from '../runtime/state.ts'
import { goalOf } from '../runtime/summary.ts'
import { routeName, type Usage } from '../runtime/usage.ts'
import { isVouchedFor, type CheckResult, type CheckRun, type Flag } from '../../verification/check.ts'
import { noticeViews, type NoticeView } from './notices.ts'

export type { CheckResult, CheckRun, Change, Flag, MissionRow, NoticeView, Usage }

export interface TaskView {
  id: string
  title: string
  state: TaskState
  cause: string | null
  needs: string[]
  author: string | null
  reviewer: string | null
  reworks: number
  maxRework: number
  conflicts: number
  replacedBy: string | null
  tokens: number
}

export interface MemberView {
  name: string
  role: string | null
  specialist: string | null
  model: string | null
  job: {
    kind: 'work' | 'review'
    task: string
    since: number
    conversation: string
    /** The remote worker that runs it. */
    place: string | null
    /** Set while its provider fails or pushes back. */
    waiting: (Outage & { since: number }) | null
    /** Null when this process has seen nothing of it. */
    signal: Signal | null
  } | null
}

export interface MissionView extends Omit<MissionRow, 'tasks'> {
  /** Grows with every change. */
  seq: number
  criteria: { id: string; text: string; tasks: string[]; met: boolean }[]
  /** The mission's checks, on the snapshot and on the result. Null: not run yet. */
  checks: { command: string; before: CheckRun['outcome'] | null; after: CheckRun['outcome'] | null }[]
  tasks: TaskView[]
  members: MemberView[]
  notices: NoticeView[]
  usage: Usage
  primaryUsage: Usage
  budget: Budget
  minutes: number
  /** The latest apply, undo or branch. `behind`: it was of an earlier result, or of only some tasks. */
  delivery: (Delivery & { behind?: true }) | null
  /** How many verified results it has had. */
  results: number
  draft: Draft | null
}

export interface RoundView {
  at: number
  author: string
  summary: string
  commit: string
  changes: Change[]
  checks: CheckResult[]
  flags: Flag[]
  verdict: {
    by: string
    verdict: 'accept' | 'reject'
    reason: string
    claims: string[]
    runs: ToolRun[]
  } | null
  conflict: { files: string[]; checks: CheckResult[] } | null
}

export interface TaskEvidence extends TaskView {
  spec: TaskSpec
  /** The text of the mission's criteria that it answers for. */
  criteria: string[]
  basis: 'checks' | 'review evidence' | null
  rounds: RoundView[]
  findings: {
    id: string
    by: string
    text: string
    runs: ToolRun[]
    challenges: { by: string; text: string }[]
  }[]
  notes: string[]
  /** Checks that it, or a task that it replaces, once had and no longer has. */
  droppedChecks: string[]
  usage: Usage
}

/** A member keeps one conversation for a task through all its reworks, unless an attempt is abandoned. */
export function conversationOf({ row, ledger }: State, { kind, task, member }: Job): string {
  const generation = ledger.task(task).abandoned[kind === 'work' ? 'work' : 'review']
  return `muster-${row.id}-${kind}-${task}-${member}-${generation}`
}

export function taskView(state: State, { index, spec, successor, usage }: TaskRecord): TaskView {
  const { ledger } = state
  const snapshot = state.task(index)
  const { cause, author, reviewer, reworks, allowance, conflicts } = snapshot.context
  const nameOf = (member: number | null) => (member === null ? null : ledger.member(member).name)
  return {
    id: spec.id,
    title: firstLine(spec.objective),
    state: stateOf(snapshot),
    cause,
    needs: spec.needs.map((id) => ledger.successorOf(ledger.tasksById.get(id)!).spec.id),
    author: nameOf(author),
    reviewer: nameOf(reviewer),
    reworks,
    maxRework: allowance,
    conflicts,
    replacedBy: successor === null ? null : ledger.task(successor).spec.id,
    tokens: usage.tokens,
  }
}

export function taskEvidence(state: State, task: TaskRecord): TaskEvidence {
  const { ledger } = state
  const nameOf = (member: number) => ledger.member(member).name
  const checked = isVouchedFor(task.rounds.at(-1)?.checks ?? [])
  return {
    ...taskView(state, task),
    spec: task.spec,
    criteria: state
      .task(task.index)
      .context.covers.flatMap((index) => ledger.missionSpec.criteria[index] ?? []),
    basis: task.merged && (checked ? 'checks' : 'review evidence'),
    rounds: task.rounds.map(({ at, author, summary, commit, changes, checks, flags, verdict, conflict }) => ({
      at,
      author: nameOf(author),
      summary,
      commit,
      changes,
      checks,
      flags,
      verdict: verdict && { ...verdict, by: nameOf(verdict.by) },
      conflict,
    })),
    findings: task.findings.map((index) => {
      const { by, text, runs, challenges } = ledger.findings[index]!
      const against = challenges.map((each) => ({ ...each, by: nameOf(each.by) }))
      return { id: `f${index + 1}`, by: nameOf(by), text, runs, challenges: against }
    }),
    notes: task.notes,
    droppedChecks: task.dropped,
    usage: task.usage,
  }
}

function memberViews(state: State, presence: Presence | undefined): MemberView[] {
  const { ledger, row } = state
  const jobs = new Map([...ledger.jobs.values()].map((job) => [job.member, job]))
  return ledger.members.map(({ name, role = null, specialist = null, route, policy }, index) => {
    const job = jobs.get(index)
    const model = route ?? policy.routes[0]
    return {
      name,
      role,
      specialist,
      model: model ? routeName(model) : null,
      job: job
        ? {
            kind: job.kind === 'work' ? 'work' : 'review',
            task: ledger.task(job.task).spec.id,
            since: job.startedAt,
            conversation: conversationOf(state, job),
            place: job.place ?? null,
            waiting: job.waiting ?? null,
            signal: presence?.of(row.id, job.id) ?? null,
          }
        : null,
    }
  })
}

function deliveryOf({ ledger }: State): MissionView['delivery'] {
  const last = ledger.deliveries.latest
  if (!last || last.how === 'undone') return last ?? null
  const given = ledger.deliveries.given.findLast(({ isSnapshot }) => !isSnapshot)!
  const isLatest =
    given.base === ledger.missionSpec.base!.commit && given.tasks.length === ledger.accepted.length
  return isLatest ? last : { ...last, behind: true }
}

export function missionView(state: State, presence?: Presence): MissionView {
  const { ledger, row, mission } = state
  const { criteria = [], checks = [], budget = {} } = ledger.launched ? ledger.missionSpec : {}
  const covering = criteria.map((): string[] => [])
  for (const { index, spec, successor } of ledger.tasks)
    if (successor === null && stateOf(state.task(index)) !== 'cancelled')
      for (const criterion of state.task(index).context.covers) covering[criterion]?.push(spec.id)
  const outcome = (runs: CheckRun[] | null, command: string) =>
    runs?.find((run) => run.command === command)?.outcome ?? null
  return {
    ...row,
    goal: goalOf(state),
    seq: ledger.seq,
    criteria: criteria.map((text, index) => ({
      id: criterionId(index),
      text,
      tasks: covering[index]!,
      met: !mission?.context.uncovered.includes(index),
    })),
    checks: checks.map((command) => ({
      command,
      before: outcome(ledger.baseline, command),
      after: outcome(ledger.final, command),
    })),
    tasks: ledger.tasks.map((task) => taskView(state, task)),
    members: memberViews(state, presence),
    notices: noticeViews(state),
    usage: ledger.usage,
    primaryUsage: ledger.primaryUsage,
    budget,
    minutes: ledger.ms / 60_000,
    delivery: deliveryOf(state),
    results: ledger.results.length,
    draft: ledger.draft,
  }
}

export interface Report extends Omit<MissionView, 'tasks'> {
  tasks: TaskEvidence[]
  /** The accepted tasks' own checks, as they ran on the result. */
  taskChecks: Pick<CheckRun, 'command' | 'outcome'>[]
  /** Mission checks that a decision removed. */
  droppedChecks: string[]
  decisions: { at: number; action: string; task: string | null; reason: string; by: string }[]
}

export function reportOf(state: State): Report {
  const { tasks, dropped, decisions, final } = state.ledger
  return {
    ...missionView(state),
    tasks: tasks.map((task) => taskEvidence(state, task)),
    taskChecks: (final ?? [])
      .filter(({ command }) => !state.ledger.missionSpec.checks.includes(command))
      .map(({ command, outcome }) => ({ command, outcome })),
    droppedChecks: dropped,
    decisions: decisions.map((each) => ({ ...each, task: tasks[each.task ?? -1]?.spec.id ?? null })),
  }
}
