import { cp, rm } from 'node:fs/promises'
import { join } from 'node:path'
import type { CheckoutEnd, CheckoutOptions } from '../../actors/ports/repository.ts'
import { copyDependency, removeAdditions, sealOf, stamp, tampered, type Seal } from './copies.ts'
import { blockingParent, each, ifPresent, inspectInside, removeTree, topmost, within } from './disk.ts'
import { raw, records, shown, type Place } from './git.ts'
import { dependenciesAmong, ignored, untracked } from './staging.ts'
import { changedManifests, type Manifests, type Supplies } from './dependencies.ts'

// All that a workspace holds besides its commit: dependencies, included files and what `setup` made.

/** A path that may stay from one checkout to the next. */
interface Kept extends Seal {
  /** A plain copy of the user's, dependencies that `setup` made or changed, or another product of `setup`. */
  kind: 'copied' | 'installed' | 'generated'
  isVirtualEnvironment: boolean
}

export interface Furnishing {
  kept: Kept[]
  /** What `setup` last ran on. `installsOnly`: its products depend on the manifests alone. */
  setup?: {
    tree: string
    manifests: Manifests
    command?: string
    installsOnly: boolean
    editsTracked: boolean
  }
}

export interface Executor {
  directory: string
  place: Place
  stampFile: string
  supplies: Supplies
}

export interface Wanted {
  tree: string
  manifests: Manifests
  setup: CheckoutOptions['setup']
  /** Asked after `setup` has run. */
  installsOnly: () => Promise<boolean>
}

async function remove(directory: string, path: string): Promise<void> {
  if (await inspectInside(directory, raw(path))) await removeTree(join(directory, path))
}

async function seal({ directory, stampFile }: Executor, kinds: Map<string, Kept['kind']>): Promise<Kept[]> {
  const kept = await each(kinds, async ([path, kind]) => {
    const found = await sealOf(directory, path)
    return found ? [{ ...found, kind, isVirtualEnvironment: found.names.includes('pyvenv.cfg') }] : []
  })
  if (kinds.size > 0) await stamp(stampFile)
  return kept.flat()
}

async function copyIncluded({ directory, supplies: { root, included } }: Executor): Promise<void> {
  await each(included, async (path) => {
    if (!root || (await blockingParent(directory, raw(path)))) return
    await rm(join(directory, path), { recursive: true, force: true })
    await ifPresent(cp(join(root, path), join(directory, path), { recursive: true, dereference: true }))
  })
}

/** Finds out what `setup` has done, given what was there before it ran. */
async function products(site: Executor, before: readonly Kept[]): Promise<Map<string, Kept['kind']>> {
  const { directory, place, stampFile, supplies } = site
  const [hidden, fresh, tracked] = await Promise.all([
    ignored(place),
    untracked(place),
    records(place, ['ls-files', '-z']),
  ])
  const damage = await tampered(directory, before, stampFile)
  const kinds = new Map(
    before.map(({ path, kind }, at) => [path, damage[at]!.length > 0 ? 'installed' : kind]),
  )
  const dependencies = await dependenciesAmong(directory, { ignored: hidden, untracked: fresh, tracked })
  const isOld = within(kinds.keys())
  for (const path of dependencies.map(shown)) if (!isOld(path)) kinds.set(path, 'installed')
  const known = [...kinds.keys(), ...supplies.included]
  const isKnown = within(known)
  const others = [...hidden, ...fresh].map((name) => shown(name).replace(/\/$/, ''))
  const isOther = (path: string): boolean =>
    !isKnown(path) && !known.some((inner) => inner.startsWith(`${path}/`))
  for (const path of topmost(others.filter(isOther))) kinds.set(path, 'generated')
  return kinds
}

/** Runs `setup` in a furnished directory, and records what may be kept of its work. */
async function setUp(
  site: Executor,
  before: readonly Kept[],
  wanted: Wanted,
): Promise<Furnishing & Pick<CheckoutEnd, 'failedSetup'>> {
  const { tree, manifests } = wanted
  const { command } = wanted.setup!
  const end = await wanted.setup!.run()
  if (end.exitCode !== 0) return { kept: [], failedSetup: end }
  const kinds = await products(site, before)
  const editsTracked = (await records(site.place, ['ls-files', '-z', '-m'])).length > 0
  const installsOnly = ![...kinds.values()].includes('generated') && (await wanted.installsOnly())
  return { kept: await seal(site, kinds), setup: { tree, manifests, command, installsOnly, editsTracked } }
}

/**
 * Repairs or removes what the last checkout kept, and returns what is good for the next.
 * Nobody knows what `setup` reads, so its products serve only the tree that it ran on, unless it just installs.
 */
export async function salvage(site: Executor, previous: Furnishing, wanted: Wanted): Promise<Furnishing> {
  const { directory, stampFile, supplies } = site
  const { tree, manifests } = wanted
  const last = previous.setup
  await each(previous.kept, (kept) => removeAdditions(directory, kept))
  const damages = await tampered(directory, previous.kept, stampFile)
  const inspected = previous.kept.map((kept, at) => ({ ...kept, damage: damages[at]! }))
  const isIntact = (kind: Kept['kind']): boolean =>
    inspected.every((kept) => kept.kind !== kind || kept.damage.length === 0)
  const installed =
    wanted.setup !== undefined &&
    last !== undefined &&
    last.command === wanted.setup.command &&
    changedManifests(last.manifests, manifests).length === 0 &&
    isIntact('installed')
  const current =
    installed && !last.editsTracked && (last.installsOnly || last.tree === tree) && isIntact('generated')
  const stays = { copied: true, installed, generated: current }

  const kept = await each(inspected, async ({ damage, ...entry }) => {
    if (!stays[entry.kind]) return remove(directory, entry.path).then(() => [])
    await each(damage, (part) => copyDependency(supplies.root!, directory, part, entry.path))
    // Under a parent that has become a link, nothing can be put back yet.
    return (await sealOf(directory, entry.path)) ? [entry] : []
  })
  return { kept: kept.flat(), setup: current ? last : undefined }
}

/** Adds what is missing to a directory that holds a clean commit and what was salvaged. */
export async function furnish(
  site: Executor,
  salvaged: Furnishing,
  wanted: Wanted,
): Promise<Furnishing & Pick<CheckoutEnd, 'failedSetup'>> {
  const { directory, supplies } = site
  const kinds = new Map(salvaged.kept.map(({ path, kind }) => [path, kind]))
  await each(supplies.dependencies, async (path) => {
    if (kinds.has(path)) return
    await copyDependency(supplies.root!, directory, path)
    kinds.set(path, 'copied')
  })
  await copyIncluded(site)
  const kept = await seal(site, kinds)
  return wanted.setup && !salvaged.setup ? setUp(site, kept, wanted) : { kept, setup: salvaged.setup }
}
