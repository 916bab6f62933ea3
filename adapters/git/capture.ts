import { hash } from 'node:crypto'
import { mkdir, readFile, rename, rm, stat, utimes } from 'node:fs/promises'
import { join, relative, resolve } from 'node:path'
import { limits } from '../../schemas/limits.ts'
import { refusal } from '../../support/refusal.ts'
import { copyIndex, digest, each, filesUnder, inspect, inspectInside, namesIn, within } from './disk.ts'
import { git, GitError, joinRaw, onDisk, raw, records, run, shown, withEnv, type GitContext } from './git.ts'
import { addToIndex, fileLimit, listed, oversized, untracked } from './staging.ts'
import { emptyTreeLike, type GitStore } from './store.ts'
import { skipRereading, trustIndex } from './racy-index.ts'

export interface CaptureSource {
  /** The directory, with the index of what was checked out there. */
  context: GitContext
  commit: string
  /** These and the `included` files are never captured. */
  dependencies?: readonly string[]
  included?: readonly string[]
  /** Products of `setup`, captured only once they are newer than `stampFile`. */
  generated?: { paths: readonly string[]; stampFile: string }
  /** Captured even when ignored. */
  files?: readonly string[]
  refuseOversized?: boolean
}

/** New files, also those in a repository that was made or cloned in the directory. */
async function newFiles(context: GitContext, { commit, dependencies }: CaptureSource): Promise<string[]> {
  const names = await untracked(context, dependencies)
  const nested = names.filter((name) => name.endsWith('/'))
  if (nested.length === 0) return names
  // Git enters a nested repository once the index has a path in it. `addToIndex` drops the path again, as absent.
  const placeholders = nested.map((name) => `${name}.muster-placeholder`)
  const input = joinRaw(placeholders.map((name) => `100644 ${emptyTreeLike(commit)}\t${name}`))
  await git(context, ['update-index', '-z', '--index-info'], { input })
  return [...placeholders, ...(await newFiles(context, { context, commit, dependencies }))]
}

async function withoutProducts(
  directory: string,
  names: string[],
  { generated }: CaptureSource,
): Promise<string[]> {
  const stamp = generated?.paths.length ? await inspect(generated.stampFile) : undefined
  if (!generated || !stamp) return names
  const isProduct = within(generated.paths.map(raw))
  const untouched = await each(
    names,
    async (name) =>
      isProduct(name) && ((await inspect(onDisk(directory, name)))?.ctimeMs ?? Infinity) <= stamp.mtimeMs,
  )
  return names.filter((_, at) => !untouched[at])
}

const capturable = ({ dependencies = [], included = [] }: CaptureSource): ((name: string) => boolean) => {
  const isProvided = within([...dependencies, ...included].map(raw))
  return (name) => !isProvided(name) && !/(^|\/)\.git(\/|$)/i.test(name)
}

/** For each of the source's `files`, what exists under that name. */
function namedFiles(source: CaptureSource): Promise<string[][]> {
  const { cwd: directory } = source.context
  const mayCapture = capturable(source)
  return each(source.files ?? [], async (file) => {
    const name = relative(directory, resolve(directory, file))
    const isOutside = /^(\.\.(\/|$)|$)/.test(name) || name.includes('\0')
    return isOutside ? [] : (await filesUnder(directory, raw(name))).filter(mayCapture)
  })
}

async function writeTree(
  context: GitContext,
  source: CaptureSource,
  named: readonly string[],
): Promise<string> {
  const { cwd: directory } = context
  const report = (await run(context, ['add', '--update', '--verbose'])).stdout.toString('latin1')
  const edited = [...report.matchAll(/^add '(.*)'$/gm)].map(([, name]) => name!)
  const fresh = await withoutProducts(directory, await newFiles(context, source), source)
  const names = [...fresh.filter(capturable(source)), ...named]
  const huge = source.refuseOversized ? await oversized(directory, [...edited, ...names]) : []
  if (huge.length > 0) {
    const what = `These files are larger than ${fileLimit}: ${listed(huge)}.`
    throw refusal('file_too_large', what, 'Delete or ignore them, then submit again.')
  }
  // The tracked files have just been compared, and the next two commands need not do it again.
  await trustIndex(context)
  await addToIndex(context, names)
  await trustIndex(context)
  return git(context, ['write-tree'])
}

/** Holds the index of the last capture, named after its tree. It answers for one commit and set of named files. */
const memoFolder = ({ context }: CaptureSource): string => `${context.env!.GIT_INDEX_FILE}.captured`
const memoPrefix = ({ commit }: CaptureSource, named: readonly string[]): string =>
  `${digest([commit, ...new Set(named.toSorted())].join('\0'))}-`

/** The tree of the last capture, if one look at every file shows that nothing has changed since. */
export async function unchangedTree(source: CaptureSource): Promise<string | undefined> {
  const prefix = memoPrefix(source, (await namedFiles(source)).flat())
  const memo = (await namesIn(memoFolder(source))).find((name) => name.startsWith(prefix))
  if (!memo) return undefined
  const context = withEnv(source.context, { GIT_INDEX_FILE: join(memoFolder(source), memo) })
  const changed = await untracked(context, source.dependencies, { orModified: true }).catch(() => undefined)
  return changed?.length === 0 ? memo.slice(prefix.length) : undefined
}

/** The checked-out files that are no longer as they were, each with a digest of what it holds now. */
export function rewrittenFiles(store: GitStore, source: GitContext, skipped: readonly string[]) {
  return store.withTemporary(async (temporary) => {
    const context = withEnv(source, { GIT_INDEX_FILE: join(temporary, 'index') })
    await copyIndex(source.env!.GIT_INDEX_FILE!, join(temporary, 'index'))
    await skipRereading(source, context, skipped)
    const names = (await records(context, ['ls-files', '-z', '-m'])).slice(0, limits.pathsPerList)
    return each(names, async (name): Promise<[string, string]> => {
      const isFile = (await inspectInside(source.cwd, name))?.isFile()
      return [shown(name), isFile ? hash('sha1', await readFile(onDisk(source.cwd, name))) : '']
    })
  })
}

/** The tree of a directory's files. It works on a copy of the index, so no capture affects the next. */
export function captureTree(
  store: GitStore,
  source: CaptureSource,
): Promise<{ tree: string; missing: string[] }> {
  return store.withTemporary(async (temporary) => {
    const started = Math.floor((await stat(temporary)).mtimeMs / 1000)
    const named = await namedFiles(source)
    const missing = (source.files ?? []).filter((_, at) => named[at]?.length === 0)
    const index = join(temporary, 'index')
    const context = withEnv(source.context, { GIT_INDEX_FILE: index })
    await copyIndex(source.context.env!.GIT_INDEX_FILE!, index)
    await rm(memoFolder(source), { recursive: true, force: true })
    try {
      const isRacy = await skipRereading(source.context, context, source.dependencies ?? [])
      if (await inspect(index)) {
        const tree = await writeTree(context, source, named.flat())
        if (isRacy) return { tree, missing }
        // The index is dated back, so that Git reads again whatever may have been edited during this capture.
        await utimes(index, started, started)
        await mkdir(memoFolder(source))
        await rename(index, join(memoFolder(source), memoPrefix(source, named.flat()) + tree))
        return { tree, missing }
      }
    } catch (error) {
      if (!(error instanceof GitError)) throw error
    }
    // The index only saves time. When it is lost or damaged, every file is read.
    const rebuilt = withEnv(context, { GIT_INDEX_FILE: join(temporary, 'rebuilt') })
    await git(rebuilt, ['read-tree', source.commit])
    return { tree: await writeTree(rebuilt, source, named.flat()), missing }
  })
}
