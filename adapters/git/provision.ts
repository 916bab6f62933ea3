import { cp, rm } from 'node:fs/promises'
import { join } from 'node:path'
import type { CheckoutEnd, CheckoutOptions } from '../../actors/ports/repository.ts'
import {
  copyDependency,
  removeAdditions,
  pathStateOf,
  stamp,
  changesSince,
  type PathState,
} from './dependency-copies.ts'
import { blockingParent, each, ifPresent, inspectInside, removeTree, topmost, within } from './disk.ts'
import { raw, records, shown, type GitContext } from './git.ts'
import { dependenciesAmong, ignored, untracked } from './staging.ts'
import { changedManifests, type Manifests, type WorkspaceInputs } from './workspace-inputs.ts'

// All that a workspace holds besides its commit: dependencies, included files and what `setup` made.

/** A path that may stay from one checkout to the next. */
interface KeptPath extends PathState {
  /** A plain copy of the user's, dependencies that `setup` made or changed, or another product of `setup`. */
  kind: 'copied' | 'installed' | 'generated'
  isVirtualEnvironment: boolean
}

export interface Provisioned {
  kept: KeptPath[]
  /** What `setup` last ran on. `installsOnly`: its products depend on the manifests alone. */
  setup?: {
    tree: string
    manifests: Manifests
    command?: string
    installsOnly: boolean
    editsTracked: boolean
  }
}

export interface ProvisionTarget {
  directory: string
  context: GitContext
  stampFile: string
  inputs: WorkspaceInputs
}

export interface ProvisionRequest {
  tree: string
  manifests: Manifests
  setup: CheckoutOptions['setup']
  /** Whether `setup` reads only the manifests. It is asked after `setup` has run. */
  installsOnly: () => Promise<boolean>
}

async function remove(directory: string, path: string): Promise<void> {
  if (await inspectInside(directory, raw(path))) await removeTree(join(directory, path))
}

async function recordKept(
  { directory, stampFile }: ProvisionTarget,
  kinds: Map<string, KeptPath['kind']>,
): Promise<KeptPath[]> {
  const kept = await each(kinds, async ([path, kind]) => {
    const found = await pathStateOf(directory, path)
    return found ? [{ ...found, kind, isVirtualEnvironment: found.names.includes('pyvenv.cfg') }] : []
  })
  if (kinds.size > 0) await stamp(stampFile)
  return kept.flat()
}

async function copyIncluded({ directory, inputs: { root, included } }: ProvisionTarget): Promise<void> {
  await each(included, async (path) => {
    if (!root || (await blockingParent(directory, raw(path)))) return
    await rm(join(directory, path), { recursive: true, force: true })
    await ifPresent(cp(join(root, path), join(directory, path), { recursive: true, dereference: true }))
  })
}

/** Finds out what `setup` has done, given what was there before it ran. */
async function products(
  target: ProvisionTarget,
  before: readonly KeptPath[],
): Promise<Map<string, KeptPath['kind']>> {
  const { directory, context, stampFile, inputs } = target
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
  const known = [...kinds.keys(), ...inputs.included]
  const isKnown = within(known)
  const others = [...hidden, ...fresh].map((name) => shown(name).replace(/\/$/, ''))
  const isOther = (path: string): boolean =>
    !isKnown(path) && !known.some((inner) => inner.startsWith(`${path}/`))
  for (const path of topmost(others.filter(isOther))) kinds.set(path, 'generated')
  return kinds
}

/** Runs `setup` in a provisioned directory, and records what may be kept of its work. */
async function setUp(
  target: ProvisionTarget,
  before: readonly KeptPath[],
  wanted: ProvisionRequest,
): Promise<Provisioned & Pick<CheckoutEnd, 'failedSetup'>> {
  const { tree, manifests } = wanted
  const { command } = wanted.setup!
  const end = await wanted.setup!.run()
  if (end.exitCode !== 0) return { kept: [], failedSetup: end }
  const kinds = await products(target, before)
  const editsTracked = (await records(target.context, ['ls-files', '-z', '-m'])).length > 0
  const installsOnly = ![...kinds.values()].includes('generated') && (await wanted.installsOnly())
  return {
    kept: await recordKept(target, kinds),
    setup: { tree, manifests, command, installsOnly, editsTracked },
  }
}

/**
 * Repairs or removes what the last checkout kept, and returns what is good for the next.
 * It is unknown what `setup` reads, so its products serve only the tree that it ran on, unless it just installs.
 */
export async function keepReusable(
  target: ProvisionTarget,
  previous: Provisioned,
  wanted: ProvisionRequest,
): Promise<Provisioned> {
  const { directory, stampFile, inputs } = target
  const { tree, manifests } = wanted
  const last = previous.setup
  await each(previous.kept, (kept) => removeAdditions(directory, kept))
  const changes = await changesSince(directory, previous.kept, stampFile)
  const inspected = previous.kept.map((kept, at) => ({ ...kept, changed: changes[at]! }))
  const isIntact = (kind: KeptPath['kind']): boolean =>
    inspected.every((kept) => kept.kind !== kind || kept.changed.length === 0)
  const installed =
    wanted.setup !== undefined &&
    last !== undefined &&
    last.command === wanted.setup.command &&
    changedManifests(last.manifests, manifests).length === 0 &&
    isIntact('installed')
  const current =
    installed && !last.editsTracked && (last.installsOnly || last.tree === tree) && isIntact('generated')
  const stays = { copied: true, installed, generated: current }

  const kept = await each(inspected, async ({ changed, ...entry }) => {
    if (!stays[entry.kind]) return remove(directory, entry.path).then(() => [])
    await each(changed, (part) => copyDependency(inputs.root!, directory, part, entry.path))
    // Under a parent that has become a link, nothing can be put back yet.
    return (await pathStateOf(directory, entry.path)) ? [entry] : []
  })
  return { kept: kept.flat(), setup: current ? last : undefined }
}

/** Adds what is missing to a directory that holds a clean commit and what `keepReusable` kept. */
export async function provision(
  target: ProvisionTarget,
  reusable: Provisioned,
  wanted: ProvisionRequest,
): Promise<Provisioned & Pick<CheckoutEnd, 'failedSetup'>> {
  const { directory, inputs } = target
  const kinds = new Map(reusable.kept.map(({ path, kind }) => [path, kind]))
  await each(inputs.dependencies, async (path) => {
    if (kinds.has(path)) return
    await copyDependency(inputs.root!, directory, path)
    kinds.set(path, 'copied')
  })
  await copyIncluded(target)
  const kept = await recordKept(target, kinds)
  return wanted.setup && !reusable.setup ? setUp(target, kept, wanted) : { kept, setup: reusable.setup }
}
