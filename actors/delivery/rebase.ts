// Puts a version's commits, or some of them, onto other files.
import { commitMessage } from '../mission/commit-message.ts'
import { prerequisitesOf } from '../mission/specs.ts'
import type { History, Merge, Revision } from '../ports/repository.ts'
import type { Landed } from '../runtime/facts.ts'
import type { Ledger } from '../runtime/ledger.ts'
import type { Version } from '../runtime/records.ts'

export interface Rebased {
  history: Landed[]
  head: Revision
  /** The tasks that do not fit, or that need one which does not. They are not in `history`. */
  skipped: number[]
  conflicts: string[]
}

/** A task that changes nothing there gets no commit. */
export async function replay(
  repository: History,
  ledger: Ledger,
  version: Version,
  onto: Revision,
  isWanted: (task: number) => boolean = () => true,
): Promise<Rebased> {
  const history: Landed[] = []
  const skipped = new Set<number>()
  const conflicts: string[] = []
  let head = onto
  for (const [place, landed] of version.history.entries()) {
    if (!isWanted(landed.task)) continue
    const parent = version.history[place - 1]?.head ?? version.base
    const isCutOff =
      skipped.size > 0 &&
      prerequisitesOf(ledger, ledger.task(landed.task)).some(({ index }) => skipped.has(index))
    const made: Revision & Partial<Merge> =
      isCutOff || parent.tree === landed.head.tree
        ? head
        : parent.commit === head.commit
          ? landed.head
          : await repository.graft({ base: parent.commit, result: landed.head.commit }, head.commit)
    conflicts.push(...(made.conflicts ?? []))
    if (isCutOff || made.conflicts?.length) {
      skipped.add(landed.task)
      continue
    }
    if (made.tree !== head.tree) head = { commit: made.commit, tree: made.tree }
    history.push({ ...landed, head })
  }
  return { history, head, skipped: [...skipped], conflicts }
}

/** A child of `parent` with the files of another commit. */
export async function recommit(
  repository: History,
  files: Revision,
  parent: Revision,
  message: string,
): Promise<Revision> {
  const { commit, tree } = await repository.graft(
    { base: parent.commit, result: files.commit },
    parent.commit,
    { message },
  )
  return { commit, tree }
}

/** The whole change may merge where its steps do not. Then one last commit holds the rest, and ends at `whole`. */
export async function completed(
  repository: History,
  ledger: Ledger,
  rebased: Rebased,
  onto: Revision,
  whole: Revision,
): Promise<Landed[]> {
  const { history, head, skipped } = rebased
  if (head.tree === whole.tree) return [...history, ...skipped.map((task) => ({ task, head }))]
  const [kept, rest] =
    skipped.length > 0 ? [history, skipped] : [history.slice(0, -1), [history.at(-1)!.task]]
  const parent = kept.at(-1)?.head ?? onto
  const message = commitMessage(ledger, ...rest.map((task) => ledger.task(task)))
  const last = { task: rest.at(-1)!, head: await recommit(repository, whole, parent, message) }
  return [...kept, ...rest.slice(0, -1).map((task) => ({ task, head: parent, carriedBy: last.task })), last]
}
