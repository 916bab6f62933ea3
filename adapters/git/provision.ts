import { cp, rm } from 'node:fs/promises'
import { join } from 'node:path'
import type { CommandEnd } from '../../actors/ports/host.ts'
import type { CheckoutOptions } from '../../actors/ports/repository.ts'
import {
  changesSince,
  copyDependency,
  pathStateOf,
  removeAdditions,
  stamp,
  type PathState,
} from './dependency-copies.ts'
import { blockingParent, each, ifPresent, inspectInside, removeTree, topmost, within } from './disk.ts'
import { raw, records, shown, type GitContext } from './git.ts'
import { installsOnly } from './package-managers.ts'
import type { MissionFiles } from './mission-files.ts'
import { dependenciesAmong, ignored, untracked } from './staging.ts'
import { changedManifests, type Manifests } from './workspace-inputs.ts'

// All that a workspace holds besides its commit: dependencies, included files and what `setup` made.

/** A path that may stay from one checkout to the next. */
interface KeptPath extends PathState {
  /** A plain copy of the user's, dependencies that `setup` made or changed, or another product of `setup`. */
  kind: 'copied' | 'installed' | 'generated'
}

type Kinds = Map<string, KeptPath['kind']>

export interface Provisioned {
  kept: KeptPath[]
  /** What `setup` last ran on. `installsOnly`: its products depend on the manifests alone. */
  setup?: {
    tree: string
    manifests: Manifests
    command?: string
    installsOnly: boolean
    editsTracked: boolean
    /** It started from a seed, so its products would make a cold run warm. */
    warm?: boolean
  }
}

/** A directory, and the tree that it is being made ready for. */
interface Target {
  mission: MissionFiles
  directory: string
  context: GitContext
  stampFile: string
  tree: string
  manifests: Manifests
  setup: CheckoutOptions['setup']
  clean: boolean
}

async function recordKept({ directory, stampFile }: Target, kinds: Kinds): Promise<KeptPath[]> {
  const kept = await each(kinds, async ([path, kind]) => {
    const found = await pathStateOf(directory, path)
    return found ? [{ ...found, kind }] : []
  })
  if (kinds.size > 0) await stamp(stampFile)
  return kept.flat()
}

/** Finds out what `setup` has done, given what was there before it ran. */
async function products(target: Target, before: readonly KeptPath[]): Promise<Kinds> {
  const { directory, context, stampFile, mission } = target
  const [hidden, fresh, tracked] = await Promise.all([
    ignored(context),
    untracked(context),
    records(context, ['ls-files', '-z']),
  ])
  const changed = await changesSince(directory, before, stampFile)
  const kinds = new Map(
    before.map(({ path, kind }, at) => [path, changed[at]!.length > 0 ? 'installed' : kind]),
  )
  const dependencies = await dependenciesAmong(directory, { ignored: hidden, untracked: fresh, tracked })
  const isOld = within(kinds.keys())
  for (const path of dependencies.map(shown)) if (!isOld(path)) kinds.set(path, 'installed')
  const known = [...kinds.keys(), ...mission.inputs.included, ...(mission.inputs.installed ?? [])]
  const isKnown = within(known)
  const others = [...hidden, ...fresh].map((name) => shown(name).replace(/\/$/, ''))
  const isOther = (path: string): boolean =>
    !isKnown(path) && !known.some((inner) => inner.startsWith(`${path}/`))
  for (const path of topmost(others.filter(isOther))) kinds.set(path, 'generated')
  return kinds
}

/**
 * Repairs or removes what the last checkout kept, and returns what is good for the next.
 * It is unknown what `setup` reads, so its products serve only the tree that it ran on, unless it just installs.
 */
export async function keepReusable(target: Target, previous: Provisioned): Promise<Provisioned> {
  const { directory, stampFile, mission, tree, manifests, setup } = target
  const last = target.clean ? undefined : previous.setup
  await each(previous.kept, (kept) => removeAdditions(directory, kept))
  const changes = await changesSince(directory, previous.kept, stampFile)
  const inspected = previous.kept.map((kept, at) => ({ ...kept, changed: changes[at]! }))
  const isIntact = (kind: KeptPath['kind']): boolean =>
    inspected.every((kept) => kept.kind !== kind || kept.changed.length === 0)
  const installed =
    setup !== undefined &&
    last !== undefined &&
    last.command === setup.command &&
    changedManifests(last.manifests, manifests).length === 0 &&
    isIntact('installed')
  const current =
    installed &&
    !setup.always &&
    !last.editsTracked &&
    !last.warm &&
    (last.installsOnly || last.tree === tree) &&
    isIntact('generated')
  const stays = { copied: true, installed, generated: current }

  const kept = await each(inspected, async ({ changed, ...entry }) => {
    if (!stays[entry.kind]) {
      if (await inspectInside(directory, raw(entry.path))) await removeTree(join(directory, entry.path))
      return []
    }
    await each(changed, (part) => copyDependency(mission, directory, part, entry.path))
    // Under a parent that has become a link, nothing can be put back yet.
    return (await pathStateOf(directory, entry.path)) ? [entry] : []
  })
  return { kept: kept.flat(), setup: current ? last : undefined }
}

/** Adds what is missing to a directory that holds a clean commit and what `keepReusable` kept. */
export async function provision(
  target: Target,
  reusable: Provisioned,
): Promise<Provisioned | { failedSetup: CommandEnd }> {
  const { directory, context, mission, tree, manifests, setup } = target
  const { root, dependencies, included, installed = [] } = mission.inputs
  const copies = new Map(reusable.kept.map(({ path, kind }) => [path, kind]))
  await each(dependencies, async (path) => {
    if (copies.has(path)) return
    await copyDependency(mission, directory, path)
    copies.set(path, 'copied')
  })
  await each([...included, ...installed], async (path) => {
    if (!root || (await blockingParent(directory, raw(path)))) return
    if (installed.includes(path) && (await inspectInside(directory, raw(path)))) return // A task has added it to Git.
    await rm(join(directory, path), { recursive: true, force: true })
    await ifPresent(cp(join(root, path), join(directory, path), { recursive: true, dereference: true }))
  })
  const kept = await recordKept(target, copies)
  if (!setup || reusable.setup) return { kept, setup: reusable.setup }

  const { command } = setup
  const end = await setup.run(command)
  if (end.exitCode !== 0) return { failedSetup: end }
  const kinds = await products(target, kept)
  const editsTracked = (await records(context, ['ls-files', '-z', '-m'])).length > 0
  const isInstall =
    ![...kinds.values()].includes('generated') && (await installsOnly(mission.store, manifests, command))
  const ran = { tree, manifests, command, installsOnly: isInstall, editsTracked }
  return { kept: await recordKept(target, kinds), setup: ran }
}
