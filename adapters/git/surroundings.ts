// What lies around a workspace: the project's neighbours, and folders of its own for temporary files and caches.
import { existsSync } from 'node:fs'
import { lstat, mkdir, readdir, symlink } from 'node:fs/promises'
import { basename, dirname, join } from 'node:path'
import { isOrIsIn } from '../../support/paths.ts'
import { refusal } from '../../support/refusal.ts'
import { digest, each, inspect, namesIn, removeTree } from './disk.ts'

const levels = 3

/** The end of the project's path. A workspace's path ends alike, so that `../library` can lead to the same place. */
export const nestingOf = (root: string): string => root.split('/').filter(Boolean).slice(-levels).join('/')

/** Fills the folders from `directory` up to `top` with links to what lies beside the project and its parents. */
export async function linkNeighbours(root: string, directory: string, top: string): Promise<void> {
  if (directory === top) return
  const [theirs, ours] = [dirname(root), dirname(directory)]
  await mkdir(ours, { recursive: true })
  const taken = new Set([basename(directory), '.git', ...(await namesIn(ours))])
  // Tools that look upwards for settings come to this folder anyway, and must not find them twice.
  const isAbove = isOrIsIn(top, theirs)
  const names = await namesIn(theirs).catch(() => []) // The user need not be allowed to list a parent.
  // A link to a folder that holds the workspace would lead a program that walks it in circles.
  const isLeftOut = (name: string) =>
    taken.has(name) || (isAbove && name.startsWith('.')) || isOrIsIn(top, join(theirs, name))
  await each(
    names.filter((name) => !isLeftOut(name)),
    (name) => symlink(join(theirs, name), join(ours, name)),
  )
  await linkNeighbours(theirs, ours, top)
}

/** Not in Muster's home, because a socket's path must be short, and not in /tmp, which a sandbox may leave open. */
const parent = `/var/tmp/muster-${process.getuid?.()}`

let swept: Promise<unknown> | undefined

/** Removes the folders of workspaces that were deleted by hand. */
async function sweep(): Promise<void> {
  await each(await namesIn(parent), async (name) => {
    const link = join(parent, name, 'workspace')
    if ((await inspect(link)) && !existsSync(link)) await removeTree(join(parent, name))
  })
}

export class OwnFolders {
  readonly temporary: string
  readonly packages: string
  readonly builds: string
  readonly top: string
  readonly #directory: string

  constructor(directory: string) {
    this.#directory = directory
    this.top = join(parent, digest(directory))
    this.temporary = join(this.top, 'tmp')
    this.packages = join(this.top, 'packages')
    this.builds = join(this.top, 'builds')
  }

  async prepare(empty: Record<'temporary' | 'builds', boolean>): Promise<void> {
    await mkdir(parent, { recursive: true, mode: 0o700 })
    const found = await lstat(parent)
    if (!found.isDirectory() || found.uid !== process.getuid?.())
      throw refusal('workspace_unsafe', `${parent} is not a folder of yours.`, 'Have it removed.')
    for (const name of ['temporary', 'builds'] as const)
      if (empty[name] && (await namesIn(this[name]).catch(() => [name])).length > 0)
        await removeTree(this[name])
    await each([this.temporary, this.packages, this.builds], (path) => mkdir(path, { recursive: true }))
    const link = join(this.top, 'workspace')
    if (!(await inspect(link))) await symlink(this.#directory, link)
    await (swept ??= sweep().catch(() => 'Another process sweeps too.'))
  }

  /** Removes the caches in `builds`, or those named, that hold more than links to the user's. */
  async forgetBuilds(only?: readonly string[]): Promise<void> {
    await each(only ?? (await namesIn(this.builds)), async (name) => {
      const path = join(this.builds, name)
      const entries = (await inspect(path))?.isDirectory()
        ? await readdir(path, { withFileTypes: true }).catch(() => undefined)
        : undefined
      if (!entries?.every((entry) => entry.isSymbolicLink())) await removeTree(path)
    })
  }

  remove(): Promise<void> {
    return removeTree(this.top)
  }
}
