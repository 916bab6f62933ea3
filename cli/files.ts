// The commands that read or tidy Muster's private Git store.
import { depotOf, headOf } from '../actors/mission/services.ts'
import type { State } from '../actors/state.ts'
import { gitRepositories } from '../adapters/git/index.ts'
import { musterHome } from '../app/home.ts'
import { faultsIn, faultText, type Fault } from '../catalog/refusal.ts'
import { counted, lines } from '../catalog/text.ts'
import { withState, withStore } from './lookup.ts'
import { printable, say, show, type Options } from './output.ts'
import { taskIn } from './status.ts'

function rangeOf(state: State, task: string | undefined) {
  if (task !== undefined) return taskIn(state, task).work
  const base = state.ledger.launched && state.ledger.charter.base
  return base ? { base: base.commit, commit: headOf(state).commit } : null
}

export const diff = (id: string | undefined, options: Options & { task?: string; stat?: boolean }) =>
  withState(id, options, async (state) => {
    const depot = depotOf(gitRepositories(musterHome()), state)
    const range = rangeOf(state, options.task)
    const listChanges = async () => (range ? depot.changes(range.base, range.commit) : [])
    if (options.stat) {
      const changes = await listChanges()
      return show(options, { id: state.row.id, changes }, () =>
        lines(
          changes.map(({ status, path }) => `${status.padEnd(9)} ${path}`).join('\n'),
          `${counted(changes.length, 'file')} changed.`,
        ),
      )
    }
    const text = range ? await depot.diff(range.base, range.commit) : ''
    if (options.json)
      return show(options, { id: state.row.id, changes: await listChanges(), diff: text }, () => text)
    if (text === '')
      say(options.task === undefined ? 'No accepted change yet.' : 'The task has no saved change.')
    // A pipe gets the exact bytes, so that "git apply" takes them.
    process.stdout.write(process.stdout.isTTY ? printable(text) : text)
  })

/** Frees the directories of missions that nobody drives. Their content is saved, and they are rebuilt on resume. */
export const clean = (options: Options) =>
  withStore(async (store) => {
    const repositories = gitRepositories(musterHome())
    const freed: { id: string; bytes: number }[] = []
    const kept: Fault[] = []
    const busy: string[] = []
    for (const { id, root } of store.missions({ kind: 'mission' })) {
      const depot = repositories.depot(root, id)
      if (!(await depot.hasDirectories())) continue
      const lease = store.isLeased(id) ? undefined : store.lease(id)
      if (!lease) {
        busy.push(id)
        continue
      }
      try {
        const result = await depot.release()
        freed.push({ id, bytes: result.freedBytes ?? 0 })
        kept.push(...result.kept)
      } catch (error) {
        kept.push(...faultsIn(error)) // The other missions' space can still be freed.
      } finally {
        lease.release()
      }
    }
    const size = (bytes: number) => `${(bytes / 1e6).toFixed(1)} MB`
    const freedBytes = freed.reduce((sum, { bytes }) => sum + bytes, 0)
    show(options, { freed, freedBytes, busy, kept }, () =>
      lines(
        ...freed.map(({ id, bytes }) => `${id}  ${size(bytes)}`),
        ...busy.map((id) => `${id}  running, left alone`),
        ...kept.map(faultText),
        `Freed ${size(freedBytes)} from ${counted(freed.length, 'mission')}. All work and results are kept.`,
      ),
    )
    if (kept.length > 0) process.exitCode = 1
  })
