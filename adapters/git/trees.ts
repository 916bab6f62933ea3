import type { Change, Revision } from '../../actors/ports/repository.ts'
import { within } from './disk.ts'
import { git, joinRaw, raw, records, run, shown } from './git.ts'
import type { Difference, GitStore } from './store.ts'

const cutMark = '\n[The diff is cut here.]\n'

export const asChange = ({ path, status }: Pick<Difference, 'path' | 'status'>): Change => ({
  path: shown(path),
  status,
})

interface DiffOptions {
  paths?: readonly string[]
  maxBytes?: number
}

/** Files may be in any encoding, so only these bytes make a patch that applies. */
export async function diffBytes(
  store: GitStore,
  from: string,
  to: string,
  { paths = [], maxBytes }: DiffOptions = {},
): Promise<Buffer> {
  const pathspecs = paths.map((path) => `:(literal)${path}`)
  const args = ['diff-tree', '-p', '-M', '--end-of-options', from, to, '--', ...pathspecs]
  return (await run(store.context, args, { maxBytes })).stdout
}

export async function diff(
  store: GitStore,
  from: string,
  to: string,
  options: DiffOptions = {},
): Promise<string> {
  const { maxBytes = Infinity } = options
  const stdout = await diffBytes(store, from, to, options)
  if (stdout.length <= maxBytes) return stdout.toString()
  // Decoding as a stream drops a character that the cut has split.
  return (
    new TextDecoder().decode(stdout.subarray(0, Math.max(0, maxBytes - cutMark.length)), { stream: true }) +
    cutMark
  )
}

export async function readText(store: GitStore, commit: string, path: string): Promise<string | undefined> {
  const name = `${await store.treeOf(commit)}:${path.replace(/^(\.\/)+/, '')}`
  if (path.includes('\0') || path.startsWith('../')) return undefined
  const { stdout } = await run(store.context, ['cat-file', '--batch', '-z'], { input: `${name}\0` })
  const start = stdout.indexOf('\n') + 1
  return /^\w+ blob \d+\n/.test(stdout.toString('latin1', 0, start))
    ? stdout.subarray(start, -1).toString()
    : undefined
}

export async function files(store: GitStore, commit: string): Promise<string[]> {
  return (
    await records(store.context, ['ls-tree', '-r', '-z', '--name-only', '--end-of-options', commit])
  ).map(shown)
}

/** `tree` with these files put in. Mode 0 removes one. */
export function withEntries(
  store: GitStore,
  tree: string,
  entries: readonly Pick<Difference, 'mode' | 'object' | 'path'>[],
): Promise<string> {
  return store.withIndex(tree, async (context) => {
    const input = joinRaw(entries.map(({ mode, object, path }) => `${mode} ${object}\t${path}`))
    await git(context, ['update-index', '-z', '--index-info'], { input })
    return git(context, ['write-tree'])
  })
}

export async function overlayPaths(
  store: GitStore,
  onto: string,
  from: string,
  paths: readonly string[],
): Promise<Revision> {
  const wanted = within(paths.map(raw))
  const entries = (await store.differences(onto, from)).filter(({ path }) => wanted(path))
  return store.commit(await withEntries(store, onto, entries), onto, 'Overlay')
}

export async function filesWith(
  store: GitStore,
  commit: string,
  word: string,
  { anyCase = false } = {},
): Promise<string[]> {
  const tree = await store.treeOf(commit)
  const names = await records(store.context, ['grep', anyCase ? '-zlIwFi' : '-zlIwF', '-e', word, tree], {
    accept: [1],
  })
  return names.map((name) => shown(name.slice(tree.length + 1)))
}
