// The commands that only read the store. They load no statechart, schema or Git library.
import type { CommandResult } from '../actors/mission/command-result.ts'
import { missionsOf } from '../actors/mission/location.ts'
import type { Store } from '../actors/ports/store.ts'
import { isSameRepository } from '../adapters/git/identity.ts'
import { isRunId } from '../actors/runtime/run-facts.ts'
import type { State } from '../actors/runtime/state.ts'
import { statusText, taskReport } from '../actors/view/text.ts'
import {
  missionView,
  reportOf,
  taskEvidence,
  type MissionView,
  type NoticeView,
} from '../actors/view/mission.ts'
import { refusal } from '../support/refusal.ts'
import { lines, paragraphs } from '../support/text.ts'
import { reportMarkdown, shortReport } from '../visualizations/report.ts'
import { repositoryRootOf, withState, withStore } from './lookup.ts'
import { show, type GlobalOptions } from './output.ts'

/** The command for the notice's first remedy, with placeholders for its required arguments. */
function suggestedDecision({ id, criteria }: MissionView, { actions: [action], task }: NoticeView): string {
  const unmet = criteria.filter(({ met }) => !met).map((criterion) => criterion.id)
  const covers = unmet.length > 0 ? `, covers: [${unmet.join(', ')}]` : ''
  return [
    `muster decide ${action} ${id}`,
    task && `--task ${task}`,
    action === 'answer' && "--reason 'ANSWER'",
    action === 'add' && `--changes '{id: ID, objective: TEXT, checks: [COMMAND]${covers}}'`,
  ]
    .filter(Boolean)
    .join(' ')
}

function nextStep(view: MissionView, driven: boolean): string | false {
  const { id, state, notices, delivery } = view
  const open = notices.find(({ actions }) => actions.length > 0)
  if (open) return `Decide with: ${suggestedDecision(view, open)}`
  if (state === 'completed')
    return (
      (delivery?.how !== 'applied' || delivery.behind === true) &&
      `See it with "muster diff ${id}", and take it with "muster apply ${id}". For a change to it: muster revise ${id} TEXT`
    )
  if (state === 'draft') return `Start it with: muster resume ${id}`
  return state !== 'stopped' && !driven && `Nothing drives it now. Go on with: muster resume ${id}`
}

export function showStatus(state: State, driven: boolean, options: GlobalOptions): void {
  const view = missionView(state)
  show(options, { ...view, driven }, () => paragraphs(statusText(view), nextStep(view, driven)))
}

export function showOutcome(store: Store, id: string, outcome: CommandResult, options: GlobalOptions): void {
  const { state } = store.mission(id)!
  const undriven = state === 'running' && !store.isLeased(id)
  show(options, { id, state, ...outcome }, () =>
    lines(outcome.text, undriven && `Go on with: muster resume ${id}`),
  )
}

export function requireTask({ ledger }: State, id: string) {
  const task = ledger.tasksById.get(id)
  if (task) return task
  throw refusal('unknown_task', `There is no task "${id}".`, 'See "muster status".')
}

export async function statusCommand(id: string | undefined, options: GlobalOptions & { task?: string }) {
  if (isRunId(id)) return (await import('./runs.ts')).runsCommand(id, options)
  return withState(id, options, (state, store) => {
    if (options.task === undefined) return showStatus(state, store.isLeased(state.row.id), options)
    const task = requireTask(state, options.task)
    show(options, taskEvidence(state, task), () => taskReport(state, task))
  })
}

export const listCommand = (options: GlobalOptions & { all?: boolean }) =>
  withStore(async (store) => {
    const missions = options.all
      ? store.missions({ kind: 'mission' })
      : await missionsOf(store, { isSame: isSameRepository }, repositoryRootOf(options))
    const rows = missions.map(({ id, state, accepted, tasks, createdAt, goal, root }) => {
      const day = new Date(createdAt).toISOString().slice(0, 10)
      const progress = `${accepted}/${tasks}`.padStart(7)
      return [id, state.padEnd(9), progress, day, ...(options.all ? [root] : []), goal].join('  ')
    })
    show(options, { missions }, () => lines(...rows) || 'No missions yet.')
  })

export const reportCommand = (id: string | undefined, options: GlobalOptions & { short?: boolean }) =>
  withState(id, options, (state) => {
    const account = reportOf(state)
    show(options, account, () => (options.short ? shortReport : reportMarkdown)(account))
  })
