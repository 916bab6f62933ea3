// Delegations and strategies from the terminal. None of this needs a host.
import { realpath } from 'node:fs/promises'
import { resolve } from 'node:path'
import type { RunCommand } from '../actors/delegation/commands.ts'
import { receiptsText, reportText } from '../actors/delegation/report.ts'
import { runKind } from '../actors/runtime/run-facts.ts'
import type { Store } from '../actors/ports/store.ts'
import { loadState } from '../actors/runtime/state.ts'
import { viewRun, type RunView } from '../actors/view/runs.ts'
import { isOrIsIn } from '../support/paths.ts'
import { refusal } from '../support/refusal.ts'
import { lines, paragraphs } from '../support/text.ts'
import { withStore } from './lookup.ts'
import { show, type GlobalOptions } from './output.ts'

const listed = 20

export function storedRun(store: Store, id: string): RunView {
  if (store.mission(id)?.kind !== runKind)
    throw refusal('unknown_run', `There is no run "${id}".`, 'See "muster runs --all".')
  const { state } = loadState(store, id)
  // A run that nothing drives is not getting older, so its time stops at its last entry.
  return viewRun(state, store.isLeased(id) ? Date.now() : state.ledger.at)
}

export function showRun(store: Store, id: string, options: GlobalOptions): void {
  const view = storedRun(store, id)
  const driven = store.isLeased(id)
  const waits = view.resumable || (view.state === 'running' && !driven)
  show(options, { ...view, driven }, () =>
    paragraphs(view.title, reportText(view, Infinity), waits && `Go on with: muster resume ${id}`),
  )
}

export const runsCommand = (id: string | undefined, options: GlobalOptions & { all?: boolean }) =>
  withStore(async (store) => {
    if (id !== undefined) return showRun(store, id, options)
    const given = resolve(options.repo ?? '.')
    const here = [given, await realpath(given).catch(() => given)]
    const views = store
      .missions({ kind: runKind })
      .filter(({ root }) => options.all || here.some((path) => isOrIsIn(root, path)))
      .slice(0, listed)
      .map((row) => storedRun(store, row.id))
    show(
      options,
      { runs: views },
      () => paragraphs(...views.map((view) => lines(view.title, receiptsText(view)))) || 'No runs yet.',
    )
  })

export const controlRun = (id: string, command: RunCommand, options: GlobalOptions) =>
  withStore(async (store) => {
    storedRun(store, id)
    const { missions } = (await import('../app/runtime.ts')).openRuntime(store)
    await missions.command(id, command).finally(() => missions.close())
    showRun(store, id, options)
  })
