// What the user takes: a verified result, or some of its tasks.
import { refusal } from '../../support/refusal.ts'
import { someOf } from '../../support/text.ts'
import { prerequisitesOf, taskNamed } from '../mission/specs.ts'
import type { History } from '../ports/repository.ts'
import { givenOf } from '../runtime/deliveries.ts'
import type { Given } from '../runtime/facts.ts'
import type { Ledger } from '../runtime/ledger.ts'
import type { Version } from '../runtime/records.ts'
import type { State } from '../runtime/state.ts'
import { replay } from './rebase.ts'
import { resultNumbered } from './versions.ts'

export interface ResultChoice {
  /** Counted from 1. Default: the latest. */
  result?: number | undefined
  tasks?: string[] | undefined
}

export interface Selection extends Version {
  /** The final checks have passed on its head. */
  isVerified: boolean
  /** Tasks of the result are left out. */
  isPart: boolean
  /** What the user should know of the choice. */
  remark?: string
}

function versionOf(state: State, number: number | undefined): Selection {
  const { ledger, missionState, row } = state
  const whole = { isVerified: true, isPart: false }
  if (number !== undefined) return { ...resultNumbered(state, number), ...whole }
  if (missionState === 'stopped' && ledger.results.length > 0)
    return {
      ...ledger.results.at(-1)!,
      ...whole,
      remark: 'This is the last verified result, from before the work that was stopped.',
    }
  if (ledger.accepted.length === 0)
    throw refusal('nothing_accepted', `Mission ${row.id} has no accepted work.`, 'See "muster status".')
  return { ...ledger.version, ...whole, isVerified: missionState === 'completed' }
}

/** The named tasks, what they build on, what shares a commit with them, and the follow-ups about those alone. */
function closure(ledger: Ledger, { history }: Version, ids: readonly string[]): Set<number> {
  const landed = new Map(history.map((each) => [each.task, each]))
  const chosen = new Set(ids.map((id) => ledger.successorOf(taskNamed(ledger, id)).index))
  const missing = [...chosen]
    .filter((task) => !landed.has(task))
    .map((task) => `"${ledger.task(task).spec.id}"`)
  if (missing.length > 0)
    throw refusal('not_accepted', `The result does not hold ${someOf(missing)}.`, 'Name only accepted tasks.')
  const carried = Map.groupBy(history, ({ carriedBy }) => carriedBy)
  const needsOf = (task: number) =>
    ledger.task(task).spec.resolves
      ? []
      : prerequisitesOf(ledger, ledger.task(task))
          .map(({ index }) => index)
          .filter((need) => landed.has(need))
  const followUps = history
    .map(({ task }) => task)
    .filter(
      (task) => ['follow-up', 'repair'].includes(ledger.task(task).spec.origin) && needsOf(task).length > 0,
    )
  for (const task of chosen) {
    const together = [
      landed.get(task)!.carriedBy ?? [],
      (carried.get(task) ?? []).map((each) => each.task),
    ].flat()
    for (const other of [...needsOf(task), ...together]) chosen.add(other)
    for (const other of followUps) if (needsOf(other).every((need) => chosen.has(need))) chosen.add(other)
  }
  return chosen
}

export async function select(
  state: State,
  repository: History,
  { result, tasks = [] }: ResultChoice,
): Promise<Selection> {
  const { ledger } = state
  const version = versionOf(state, result)
  if (tasks.length === 0) return version
  const chosen = closure(ledger, version, tasks)
  const { history, head, conflicts } = await replay(repository, ledger, version, version.base, (task) =>
    chosen.has(task),
  )
  const idsOf = (some: Version['history']) => someOf(some.map(({ task }) => ledger.task(task).spec.id))
  if (conflicts.length > 0) {
    const touches = (task: number) =>
      ledger
        .task(task)
        .rounds.at(-1)!
        .changes.some(({ path }) => conflicts.includes(path))
    throw refusal(
      'tasks_inseparable',
      `That work builds on other tasks' changes to ${someOf(conflicts)}. Nothing was written.`,
      `Take these too: ${idsOf(version.history.filter(({ task }) => !chosen.has(task) && touches(task)))}.`,
    )
  }
  const isVerified = version.isVerified && head.tree === version.head.tree
  return {
    ...version,
    history,
    head,
    isVerified,
    isPart: !isVerified,
    remark: `It holds the tasks ${idsOf(history)}.`,
  }
}

/** The earlier deliveries that this version builds on, which the user's files may hold. */
export function givenBefore({ deliveries: { given } }: Ledger, version: Version): Given[] {
  const tasks = new Set(givenOf(version).tasks)
  return given.filter(
    (each) => each.base === version.base.commit && each.tasks.every((task) => tasks.has(task)),
  )
}

export const commitsOf = (given: readonly Given[]): string[] => given.map(({ commit }) => commit)
