import { join } from 'node:path'
import { limits } from '../../schemas/limits.ts'
import { refusal } from '../../support/refusal.ts'
import { someOf } from '../../support/text.ts'
import { copyIndex, each, globFor, inspect, inspectInside, parentsOf, topmost } from './disk.ts'
import { git, joinRaw, onDisk, records, run, shown, splitRaw, withEnv, type GitContext } from './git.ts'
import type { Project } from './project.ts'
import { submoduleMode, type GitStore } from './store.ts'

// Turning a directory into a tree, for the user's checkout and for workspaces alike. Names are raw.

export const fileLimit = `${limits.fileBytes / 2 ** 20} MiB`

export const listed = (rawNames: readonly string[]): string => someOf(rawNames.map(shown), 10)

/** Git's options to pass over these paths. */
export const excluding = (paths: readonly string[]): string[] =>
  paths.map((path) => `--exclude=/${globFor(path)}`)

/** New files that are not ignored. A nested repository is one name with a final slash. */
export async function untracked(
  context: GitContext,
  skipped: readonly string[] = [],
  { orModified = false } = {},
): Promise<string[]> {
  const { stdout, stderr } = await run(context, [
    'ls-files',
    '-z',
    '-o',
    '--exclude-standard',
    ...(orModified ? ['-m'] : []),
    ...excluding(skipped),
  ])
  // Git only warns, and the directory would pass for empty.
  const unread = /could not open directory (.*)/.exec(stderr)?.[1]
  if (unread) {
    const what = `Git cannot read a directory in ${context.cwd}: ${unread}.`
    throw refusal('directory_unreadable', what, 'Make it readable, or ignore it.')
  }
  return splitRaw(stdout)
}

/** Ignored files, and whole ignored directories by their name alone. */
export async function ignored(context: GitContext): Promise<string[]> {
  const names = await records(context, ['ls-files', '-z', '-o', '-i', '--exclude-standard', '--directory'])
  return names.map((name) => name.replace(/\/$/, ''))
}

export async function oversized(directory: string, names: readonly string[]): Promise<string[]> {
  const found = await each(names, (name) => inspect(onDisk(directory, name)))
  return names.filter((_, index) => (found[index]?.size ?? 0) > limits.fileBytes)
}

/** Adds files to the index, ignored or not. One that has vanished meanwhile is no error. */
export async function addToIndex(context: GitContext, names: readonly string[]): Promise<void> {
  if (names.length === 0) return
  await git(context, ['update-index', '--add', '--remove', '--replace', '-z', '--stdin'], {
    input: joinRaw(names),
  })
}

export interface Staged {
  /** The user's working tree, with a private index. */
  context: GitContext
  tracked: string[]
  submodules: { path: string; commit: string }[]
}

/** Copies the user's index into `directory`, and brings the copy up to date with the tracked files. */
export async function stageTracked(store: GitStore, project: Project, directory: string): Promise<Staged> {
  const index = join(directory, 'index')
  await copyIndex(project.index, index)
  const context = withEnv(project.context, {
    GIT_INDEX_FILE: index,
    GIT_OBJECT_DIRECTORY: join(store.gitDirectory, 'objects'),
  })
  const list = async () =>
    (await records(context, ['ls-files', '-z', '-v', '-s'])).map((record) => {
      const tab = record.indexOf('\t')
      const [tag = '', mode, commit = '', stage] = record.slice(0, tab).split(' ')
      return { tag, mode, commit, stage, path: record.slice(tab + 1) }
    })
  const entries = await list()
  const unmerged = [...new Set(entries.filter(({ stage }) => stage !== '0').map(({ path }) => path))]
  if (unmerged.length > 0) {
    const next = 'Resolve them and `git add` the files, or abort the merge or rebase.'
    throw refusal('unresolved_conflicts', `These files have unresolved conflicts: ${listed(unmerged)}.`, next)
  }
  // Both flags hide edits. A skipped file that is absent belongs to a sparse checkout, and stays as it is.
  const assumed = entries.filter(({ tag }) => tag === tag.toLowerCase())
  const skipped = entries.filter(({ tag }) => tag.toUpperCase() === 'S')
  const present = await each(skipped, ({ path }) => inspectInside(project.root, path))
  for (const [flag, flagged] of [
    ['--no-assume-unchanged', assumed],
    ['--no-skip-worktree', skipped.filter((_, at) => present[at])],
  ] as const) {
    const input = joinRaw(flagged.map(({ path }) => path))
    if (flagged.length > 0) await git(context, ['update-index', flag, '-z', '--stdin'], { input })
  }
  await git(context, ['add', '--update', '--sparse'])
  const isSubmodule = ({ mode }: { mode?: string }): boolean => mode === submoduleMode
  const submodules = entries.some(isSubmodule) ? (await list()).filter(isSubmodule) : []
  return { context, tracked: entries.map(({ path }) => path), submodules }
}

/**
 * The installed dependencies among names that Git does not track. A directory must be ignored to count
 * as `vendor`, since that name is also used for a project's own files.
 */
export async function dependenciesAmong(
  directory: string,
  names: { ignored: readonly string[]; untracked: readonly string[]; tracked: readonly string[] },
): Promise<string[]> {
  const packages =
    /(^|\/)(node_modules|vendor(\/[^/]+)?|\.yarn\/(cache|unplugged)|\.pnp\.[\w.]+|[^/]+\.egg-info)$/s
  const isEnvironment = await each(names.ignored, (name) => inspectInside(directory, `${name}/pyvenv.cfg`))
  const found = [
    ...names.ignored.filter(
      (name, at) => packages.test(name) || (isEnvironment[at] && !/(^|\/)\.(tox|nox)/.test(name)),
    ),
    ...names.untracked.flatMap(
      (name) => /^(?:.*?\/)??node_modules(?=\/)|^.+(?=\/pyvenv\.cfg$)/s.exec(name) ?? [],
    ),
  ]
  const occupied = new Set(found.length > 0 ? names.tracked.flatMap(parentsOf) : [])
  return topmost(found.filter((name) => !occupied.has(name) && !name.includes('__pycache__')))
}
