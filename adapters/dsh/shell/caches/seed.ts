// Fills a cache that a command may write to with links to the user's, which it may only read.
import { copyFile, lstat, mkdir, readdir, readlink, symlink, unlink } from 'node:fs/promises'
import { join } from 'node:path'
import pLimit from 'p-limit'
import picomatch from 'picomatch'

/** Globs below the cache's top. The first list that matches decides, and what none matches is left out. */
export interface Layout {
  skip?: string[]
  /** Files that the tool changes in place. */
  copy?: string[]
  /** Files or whole folders that it never changes. */
  link: string[]
  /** Folders to which it adds. */
  enter: string[]
}

const limit = pLimit(16)

// A cache only saves a download, so an entry that cannot be read or made is left out.
const entriesOf = (folder: string) => limit(() => readdir(folder, { withFileTypes: true }).catch(() => []))
const attempt = (step: () => Promise<unknown>) => limit(step).catch(() => undefined)

/** Adds what `target` lacks under `start`, and drops links to what the user has deleted since. */
export async function seed(source: string, target: string, layout: Layout, start = ''): Promise<void> {
  const [skips, copies, links, enters] = [layout.skip, layout.copy, layout.link, layout.enter].map((globs) =>
    picomatch(globs ?? [], { dot: true }),
  )
  async function fill(folder: string): Promise<void> {
    await attempt(() => mkdir(join(target, folder)))
    // Commands write here, and a link that one has left must not lead the host elsewhere.
    if (!(await lstat(join(target, folder)).catch(() => undefined))?.isDirectory()) return
    const [theirs, ours] = await Promise.all([
      entriesOf(join(source, folder)),
      entriesOf(join(target, folder)),
    ])
    const [offered, present] = [theirs, ours].map((entries) => new Set(entries.map(({ name }) => name)))
    const added = theirs.map((entry) => {
      const path = join(folder, entry.name)
      const [from, to] = [join(source, path), join(target, path)]
      if (skips!(path)) return undefined
      if (entry.isDirectory() && enters!(path)) return fill(path)
      if (present!.has(entry.name)) return undefined
      if (copies!(path)) return attempt(() => copyFile(from, to))
      return links!(path) ? attempt(() => symlink(from, to)) : undefined
    })
    const dropped = ours
      .filter(({ name }) => !offered!.has(name))
      .map((entry) => {
        const path = join(folder, entry.name)
        const [from, to] = [join(source, path), join(target, path)]
        // The user may have deleted a whole folder.
        if (entry.isDirectory() && enters!(path)) return fill(path)
        if (!entry.isSymbolicLink()) return undefined
        return attempt(async () => (await readlink(to)) === from && unlink(to))
      })
    await Promise.all([...added, ...dropped].filter((step) => step !== undefined))
  }
  await fill(start)
}
