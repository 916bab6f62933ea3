import { readdirSync, rmdirSync, statfsSync, type PathLike, type Stats } from 'node:fs'
import { setImmediate } from 'node:timers/promises'
import { each, flush, inspectSync, parentsOf, runProgram } from './disk.ts'
import { raw } from './git.ts'

const sliceMs = 10
/** Syncing a file system also waits for what other programs wrote, so it pays only for many files. */
const syncsOneByOne = 256
/** ext4, XFS, Btrfs, F2FS, ZFS, overlayfs and tmpfs. On others, such as FUSE, `syncfs` may promise less. */
const syncableTypes = [0xef53, 0x58465342, 0x9123683e, 0xf2f52010, 0x2fc12fc1, 0x794c7630, 0x01021994]

/** The folders that hold these raw names, outermost first. The top one is ''. */
export function foldersOf(paths: readonly string[]): string[] {
  const nearest = new Set(paths.map((path) => path.slice(0, path.lastIndexOf('/') + 1)))
  return [...new Set(['', ...[...nearest].flatMap((folder) => parentsOf(`${folder}.`))])]
}

/**
 * A directory in which many raw names are handled, never through a link. Its calls are synchronous,
 * because handing each to a thread costs several times the call itself.
 */
export class FileTree {
  readonly #prefix: string
  /** Seen to be real folders, with all their parents, in this slice of time. */
  readonly #folders = new Set<string>()

  constructor(directory: string) {
    this.#prefix = `${raw(directory)}/`
  }

  at(path: string): PathLike {
    const whole = this.#prefix + path
    return /[\x80-\xff]/.test(whole) ? Buffer.from(whole, 'latin1') : whole
  }

  /** Like `Array.map`, with pauses for the event loop. */
  async map<T, R>(items: readonly T[], work: (item: T, index: number) => R): Promise<R[]> {
    const results: R[] = []
    while (results.length < items.length) {
      if (results.length > 0) await setImmediate()
      this.#folders.clear()
      const end = performance.now() + sliceMs
      do results.push(work(items[results.length]!, results.length))
      while (results.length < items.length && performance.now() < end)
    }
    return results
  }

  async filter<T>(items: readonly T[], test: (item: T) => boolean): Promise<T[]> {
    const passed = await this.map(items, test)
    return items.filter((_, at) => passed[at])
  }

  /** The first parent that is no folder, and whether something else is there. */
  gapAbove(path: string): { parent: string; isTaken: boolean } | undefined {
    const end = path.lastIndexOf('/')
    const parent = path.slice(0, end)
    if (end < 0 || this.#folders.has(parent)) return undefined
    const higher = this.gapAbove(parent)
    if (higher) return higher
    const found = inspectSync(this.at(parent))
    if (!found?.isDirectory()) return { parent, isTaken: found !== undefined }
    this.#folders.add(parent)
    return undefined
  }

  inspect(path: string): Stats | undefined {
    return this.gapAbove(path) ? undefined : inspectSync(this.at(path))
  }

  /** All but the folders at or under a raw name. */
  filesUnder(path: string): string[] {
    const found = this.inspect(path)
    if (!found?.isDirectory()) return found ? [path] : []
    return readdirSync(this.at(path), 'latin1').flatMap((name) => this.filesUnder(`${path}/${name}`))
  }

  /** Fails unless the folder is empty or, if `recursive`, holds nothing but folders. */
  removeFolder(path: string, { recursive = false } = {}): void {
    for (const name of recursive ? readdirSync(this.at(path), 'latin1') : [])
      this.removeFolder(`${path}/${name}`, { recursive })
    rmdirSync(this.at(path))
    this.#folders.clear()
  }

  /** Waits until these files and folders are on disk. A folder's name ends in a slash. */
  async flush(paths: readonly string[]): Promise<void> {
    if (paths.length > syncsOneByOne && (await this.#syncFileSystem(paths))) return
    await each(paths, (path) => flush(this.at(path)))
  }

  /** Returns whether one call could do it for all. */
  async #syncFileSystem(paths: readonly string[]): Promise<boolean> {
    const top = this.at('')
    if (process.platform !== 'linux' || !syncableTypes.includes(statfsSync(top).type)) return false
    const devices = await this.map(foldersOf(paths), (path) => inspectSync(this.at(path))?.dev)
    if (new Set(devices).size > 1) return false
    return runProgram('sync', ['-f', top.toString()]).then(
      () => true,
      () => false,
    )
  }
}
