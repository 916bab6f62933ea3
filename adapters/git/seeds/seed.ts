// A seed is what the compilers made of the snapshot. It lies out of every command's reach, and is only ever copied.
import { lstat, mkdir, rename, rm, writeFile } from 'node:fs/promises'
import { dirname, join, relative } from 'node:path'
import type { Change, Seed, SeedBuild, SeedUse } from '../../../actors/ports/repository.ts'
import { copyFlags, find, stamp } from '../dependency-copies.ts'
import {
  blockingParent,
  each,
  inspect,
  inspectInside,
  removeTree,
  runProgram,
  textOf,
  topmost,
  within,
} from '../disk.ts'
import { raw, records, shown, type GitContext } from '../git.ts'
import { ignored, untracked } from '../staging.ts'
import { submoduleMode, type GitStore } from '../store.ts'
import { dateFiles } from './dates.ts'
import { manifestsFor } from './detection.ts'
import { filesNaming, relocate } from './relocation.ts'
import { toolchains, type Output, type Toolchain } from './toolchains.ts'

/** A workspace, as far as seeds go. */
export interface Site {
  store: GitStore
  context: GitContext
  /** The folders that hold all of its paths. */
  tops: readonly string[]
  builds: string
  /** Where output for either place is made ready: on its file system, but out of every command's reach. */
  staging: Record<'directory' | 'builds', string>
  /** The dependencies and included files in its directory. */
  supplied: readonly string[]
}

/** One tool's share of a seed. */
interface Part extends Output {
  tool: Toolchain
  folder: string
  /** The ignored files and folders that hold it. */
  roots: string[]
  /** The files that name the workspace that made it. */
  naming: string[]
}

export interface StoredSeed extends Seed {
  snapshot: string
  tops: readonly string[]
  parts: Part[]
  /** All of it is older than this. */
  madeAt: number
}

/** What copying takes on a slow disk, in milliseconds. */
const copyMs = (sizes: readonly number[]): number =>
  sizes.reduce((sum, size) => sum + 0.1 + size / 100_000, 0)

const negligibleMs = 500

const baseOf = ({ cache }: Toolchain, site: Site): string => (cache ? site.builds : site.context.cwd)

async function filesIn(base: string, roots: readonly string[]): Promise<string[]> {
  const files: string[] = []
  for (let at = 0; at < roots.length; at += 500) {
    const some = roots.slice(at, at + 500).map((root) => join(base, root))
    for (const path of await find([...some, '-name', 'node_modules', '-prune', '-o', '!', '-type', 'd']))
      files.push(relative(base, path))
  }
  return files
}

async function move(from: string, to: string): Promise<void> {
  await mkdir(dirname(to), { recursive: true })
  await rename(from, to).catch(() => runProgram('mv', [from, to])) // It may lie on another file system.
}

async function takePart(site: Site, tool: Toolchain, folder: string, build: SeedBuild) {
  const { store, context, supplied } = site
  const base = baseOf(tool, site)
  const isSupplied = within(supplied)
  const candidates = tool.cache ? [tool.cache] : topmost((await ignored(context)).map(shown))
  const present = await each(candidates, async (root) => !isSupplied(root) && inspect(join(base, root)))
  const tops = candidates.filter((_, at) => present[at])
  const tracked = (await records(context, ['ls-files', '-z'])).map(shown)
  const made = (await filesIn(base, tops)).filter((file) => !isSupplied(file))
  const files = tool.products(made, tracked)
  // What Git does not ignore would pass for a member's work, and the rest is wrong without it.
  const unignored = tool.cache ? [] : (await untracked(context, supplied)).map(shown)
  if (files.length === 0 || tool.products([...made, ...unignored], tracked).length > files.length)
    return undefined
  const found = await each(files, (file) => lstat(join(base, file)))
  const now = Date.now() + 1
  if (
    found.some(({ mtimeMs }) => mtimeMs > now) ||
    copyMs(found.map(({ size }) => size)) > Math.max(build.ms, negligibleMs)
  )
    return undefined

  await each(tool.cache ? tops : files, (path) => move(join(base, path), join(folder, path)))
  for (const [name, text] of Object.entries(tool.additions?.() ?? {})) {
    await rm(join(folder, tool.cache!, name), { force: true })
    await writeFile(join(folder, tool.cache!, name), text)
  }
  const manifests = await each(
    await manifestsFor(store, build.snapshot, tool),
    async (path) => [path, await textOf(join(context.cwd, path))] as const,
  )
  const kept = await each(tops, (root) => inspect(join(folder, root)))
  return {
    tool,
    folder,
    files,
    manifests: new Map(manifests),
    roots: tops.filter((_, at) => kept[at]),
    naming: tool.moved === 'some' ? [] : await filesNaming(folder, site.tops),
  } satisfies Part
}

/** Moves what a command has just built into `folder`. */
export async function takeSeed(
  site: Site,
  folder: string,
  build: SeedBuild,
): Promise<StoredSeed | undefined> {
  await removeTree(folder)
  const parts: Part[] = []
  for (const tool of toolchains) {
    if (!build.toolchains.includes(tool.name) || !(build.compiled || tool.servesAll)) continue
    const part = await takePart(site, tool, join(folder, tool.name), build)
    if (part) parts.push(part)
  }
  if (parts.length === 0) return undefined
  await stamp(join(folder, 'stamp'))
  return {
    snapshot: build.snapshot,
    tops: site.tops,
    parts,
    madeAt: Date.now(),
    isBound: parts.some(({ tool }) => tool.moved !== 'all'),
    exact: parts.filter(({ tool }) => tool.isExact).map(({ tool }) => tool.name),
    servesAll: parts.filter(({ tool }) => tool.servesAll).map(({ tool }) => tool.name),
  }
}

/** How the directory differs from the snapshot, by content and in raw names. Undefined if that is too hard to say. */
async function changesIn({ store, context, supplied }: Site, snapshot: string, commit: string) {
  const [committed, edited, added] = await Promise.all([
    store.differences(snapshot, commit),
    records(context, ['ls-files', '-z', '-m']),
    untracked(context, supplied),
  ])
  const isPlain = (mode: string) => mode !== submoduleMode && mode !== '120000'
  if (!committed.every(({ mode, oldMode }) => isPlain(mode) && isPlain(oldMode))) return undefined
  const since = await each(edited, async (path): Promise<Change> => {
    return { path, status: (await inspectInside(context.cwd, path)) ? 'modified' : 'deleted' }
  })
  return [...committed, ...since, ...added.map((path): Change => ({ path, status: 'added' }))]
}

/** All of the part that is still good, or nothing. Returns whether it was planted. */
async function plantPart(site: Site, seed: StoredSeed, part: Part, changes: Change[], use: SeedUse) {
  const { tool } = part
  const base = baseOf(tool, site)
  const isMoved = site.tops[0] !== seed.tops[0]
  if (use.forCheck && ((isMoved && tool.moved === 'none') || !(use.sameCommand || tool.servesAll)))
    return false
  if (use.onlyExact && !tool.isExact) return false
  const isTaken = async (root: string) =>
    (await blockingParent(base, raw(root))) !== undefined || (await inspect(join(base, root))) !== undefined
  if ((await each(part.roots, isTaken)).includes(true)) return false
  const stale = tool.stale(changes, part)
  if (stale === 'all') return false

  const staging = site.staging[tool.cache ? 'builds' : 'directory']
  const isStale = within(stale)
  try {
    await removeTree(staging)
    await runProgram('cp', [...copyFlags, part.folder, staging])
    await each(new Set(stale), (path) => rm(join(staging, path), { recursive: true, force: true }))
    const moves = seed.tops.map((top, at) => [top, site.tops[at]!] as const)
    // One at a time, since each is read whole.
    for (const file of isMoved ? part.naming : [])
      if (!isStale(file)) await relocate(join(staging, file), moves, use.forCheck)
    await each(part.roots, async (root) => {
      if (await inspect(join(staging, root))) await move(join(staging, root), join(base, root))
    })
    return true
  } catch {
    // A full disk, or a binary that cannot be moved: the build is cold.
    await each(
      part.roots,
      async (root) => (await inspectInside(base, raw(root))) && removeTree(join(base, root)),
    )
    return false
  } finally {
    await removeTree(staging)
  }
}

/** Copies the seed into a workspace that has no output yet. Returns whether a failure may now be its doing. */
export async function plantSeed(site: Site, seed: StoredSeed, use: SeedUse): Promise<boolean> {
  const changes = await changesIn(site, seed.snapshot, use.commit)
  if (!changes) return false
  const telling = changes.map(({ path, status }) => ({ path: shown(path), status }))
  const planted: Part[] = []
  for (const part of seed.parts) if (await plantPart(site, seed, part, telling, use)) planted.push(part)
  if (planted.some(({ tool }) => !tool.cache)) {
    const renewed = planted.flatMap(({ tool, manifests }) =>
      tool.renewsManifests ? [...manifests.keys()].map(raw) : [],
    )
    await dateFiles(site.context, new Set([...changes.map(({ path }) => path), ...renewed]))
  }
  return planted.some(({ tool }) => !tool.isExact)
}
