import { criterionId } from '../../schemas/criteria.ts'
import { clip, counted, fenced, lines, someOf, excerpt } from '../../support/text.ts'
import type { MissionCause, TaskCause } from '../../machines/messages.ts'
import { missionRemedies, taskRemedies, type Remedy } from '../../machines/remedies.ts'
import { wholeAgain } from '../../machines/rules.ts'
import { everyOpenNotice, machineCauseOf, openNotices } from '../runtime/open-notices.ts'
import type { Ledger } from '../runtime/ledger.ts'
import type { Notice, TaskRecord } from '../runtime/records.ts'
import type { State } from '../runtime/state.ts'
import { isFailure } from '../../verification/check.ts'
import { setbackOf, whoseCheck } from './evidence.ts'

export interface NoticeView {
  id: number
  at: number
  code: string
  message: string
  /** The id of the task that it is about. */
  task: string | null
  /** The decisions that resolve it. None for a warning. */
  actions: readonly Remedy[]
}

const overrule = 'If the work is at fault after all, uphold sends a task back to its author.'

function aboutTask(state: State, task: TaskRecord, cause: TaskCause): string {
  const { ledger } = state
  const { reworks, authors } = state.task(task.index).context
  const challenges = task.findings.flatMap((index) => {
    const { text, judgeable, challenges: all } = ledger.findings[index]!
    return judgeable
      ? all.map((each) => `"${text}" is challenged by ${ledger.member(each.by).name}: ${each.text}`)
      : []
  })
  const red = task.rounds.at(-1)?.checks.find(isFailure)
  const texts: Record<TaskCause, string> = {
    question: `waits for an answer. ${task.trouble}`,
    provider_failed: `cannot reach its model, and no other route is listed. ${task.trouble}`,
    task_budget_exhausted: `is out of budget; its work is kept. ${task.trouble}`,
    rework_exhausted: `has come back again after ${counted(reworks, 'rework')}, which is all that it is allowed.\n${lines(setbackOf(ledger, task, 1500), red && whoseCheck(ledger, red.command, task.index))}`,
    conflicts_exhausted: `keeps colliding with accepted work.\n${setbackOf(ledger, task, 1500)}`,
    member_failed: `was given to a fresh member, who did not finish either; the work is kept. ${task.trouble}`,
    check_faulted: `has a check that could not run, twice, through no fault of its author. ${task.trouble}${task.machineCause ? `\n${overrule}` : ''}`,
    review_path_missing: `has nobody to review it: ${someOf(authors.map((each) => ledger.member(each).name))} all worked on it.`,
    challenge_open: lines(
      'passed review with a challenge open. retry dismisses the challenge.',
      ...challenges.slice(-5),
    ),
    prerequisite_cancelled: 'needs a task that was cancelled. retry goes on without that task.',
  }
  return `Task "${task.spec.id}" ${texts[cause]}`.trim()
}

function failing(ledger: Ledger): string {
  const { final, trouble } = ledger
  const [first, ...others] = (final ?? []).filter(({ outcome }) => outcome === 'red')
  return lines(
    `Every task is accepted, but the check \`${first?.command}\` fails on the result. ${trouble}`,
    fenced(excerpt(first?.output ?? '', 1500)),
    first && whoseCheck(ledger, first.command, null),
    others.length > 0 && `Also red: ${someOf(others.map(({ command }) => `\`${command}\``))}`,
  )
}

function aboutMission({ ledger, mission }: State, cause: MissionCause): string {
  if (cause === 'criteria_uncovered' && ledger.beforeSync)
    return 'The conflicts of the last sync are not resolved, and no added task can do that. Sync again, or stop the mission: its last verified result stays.'
  const uncovered = (mission?.context.uncovered ?? [])
    .filter((index) => index !== wholeAgain)
    .map((index) => `${criterionId(index)} ("${clip(ledger.missionSpec.criteria[index]!, 200)}")`)
  switch (cause) {
    case 'criteria_uncovered':
      return `No task is left, and ${uncovered.length > 0 ? `no accepted work covers ${someOf(uncovered)}` : 'none was accepted'}.`
    case 'check_failing':
      return failing(ledger)
    case 'check_faulted':
      return `A final check could not run. ${ledger.trouble}`
    case 'budget_exhausted':
      return `The mission is out of budget; all work is kept. ${ledger.trouble}`
  }
}

/** The tasks that one cause on the machine holds up. A decision about the mission lets them all go on. */
function heldAlike(state: State, notice: Notice): string[] {
  const cause = machineCauseOf(state, notice)
  return (cause ? everyOpenNotice(state) : []).flatMap((other) =>
    other.kind === 'task' && machineCauseOf(state, other) === cause
      ? `"${state.ledger.task(other.task).spec.id}"`
      : [],
  )
}

export function noticeView(state: State, notice: Notice): NoticeView {
  const { id, at } = notice
  if (notice.kind === 'warning')
    return { id, at, code: notice.code, message: notice.message, task: null, actions: [] }
  if (notice.kind === 'task') {
    const task = state.ledger.task(notice.task)
    const { cause } = notice
    const held = heldAlike(state, notice)
    if (held.length > 1) {
      const message = `A check could not run for the tasks ${someOf(held)}, through no fault of their authors. ${task.trouble}\n${overrule}`
      return { id, at, code: cause, message, task: null, actions: missionRemedies.check_faulted.offered }
    }
    return {
      id,
      at,
      code: cause,
      message: aboutTask(state, task, cause),
      task: task.spec.id,
      actions: taskRemedies[cause].offered,
    }
  }
  const cause = notice.cause as MissionCause | 'completed'
  if (cause === 'completed')
    return { id, at, code: cause, message: 'The mission is complete.', task: null, actions: [] }
  return {
    id,
    at,
    code: cause,
    message: aboutMission(state, cause),
    task: null,
    actions: missionRemedies[cause].offered,
  }
}

/** What a user should see: decisions first, then warnings. Completion is a state, not a notice. */
export const noticeViews = (state: State): NoticeView[] =>
  openNotices(state)
    .map((notice) => noticeView(state, notice))
    .filter(({ code }) => code !== 'completed')
    .sort((a, b) => Math.sign(b.actions.length) - Math.sign(a.actions.length))
