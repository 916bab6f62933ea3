// What a setup has made of tracked files is not the member's work, so it stays out of captures.
import { captureTree, type CaptureSource } from './capture.ts'
import { within } from './disk.ts'
import { raw } from './git.ts'
import type { Difference, GitStore } from './store.ts'
import { withEntries } from './trees.ts'

export interface SetupEdits {
  /** The tree that was checked out. */
  from: string
  edits: Difference[]
}

/** Call this right after the setup. */
export async function setupEditsIn(
  store: GitStore,
  source: CaptureSource,
  from: string,
): Promise<SetupEdits> {
  return { from, edits: await store.differences(from, (await captureTree(store, source)).tree) }
}

const nameOf = ({ path, mode, object }: Difference) => `${mode} ${object} ${path}`

/** Puts back each file that is still as the setup left it, unless it is among the named `files`. */
export async function withoutSetupEdits(
  store: GitStore,
  tree: string,
  setup: SetupEdits | undefined,
  files: readonly string[],
): Promise<string> {
  if (!setup) return tree
  const [bySetup, isNamed] = [new Set(setup.edits.map(nameOf)), within(files.map(raw))]
  const edits = await store.differences(setup.from, tree)
  return withEntries(
    store,
    setup.from,
    edits.filter((edit) => !bySetup.has(nameOf(edit)) || isNamed(edit.path)),
  )
}
