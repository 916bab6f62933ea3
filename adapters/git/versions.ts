import { createHash, hash, type Hash } from 'node:crypto'
import { closeSync, constants, fchmodSync, fstatSync, openSync, type PathLike } from 'node:fs'
import { readlinkSync, readSync, symlinkSync, writeSync } from 'node:fs'
import { join } from 'node:path'
import type { FileTree } from './file-tree.ts'

/** What a path holds. */
export interface Content {
  kind: 'file' | 'program' | 'link' | 'special'
  /** The SHA-256 of a file's bytes, or a link's raw target. */
  identity: string
  /** A file's permissions. Without them it gets those of any new file. */
  mode?: number
}

/** A content, and where a pack has its bytes. */
export interface Version extends Content {
  offset: number
  size: number
}

/** Null is no file. */
export const isSame = (a: Content | null, b: Content | null): boolean =>
  a?.kind === b?.kind && a?.identity === b?.identity

export const kindFor = (mode: number): Content['kind'] => (mode & 0o100 ? 'program' : 'file')

type Sink = (bytes: Buffer) => void

const chunk = Buffer.allocUnsafeSlow(2 ** 20)

/**
 * Reads up to `most` bytes, hands them to `sink` piece by piece, and returns their hash.
 * A short read that ends at the `likely` size is the end, which saves asking once more.
 */
function scan(file: number, offset: number, most: number, sink?: Sink, likely = most): string {
  let running: Hash | undefined
  for (let done = 0; ;) {
    const wanted = Math.min(chunk.length, most - done)
    const bytes = chunk.subarray(0, readSync(file, chunk, 0, wanted, offset + done))
    sink?.(bytes)
    done += bytes.length
    const isOver = bytes.length === 0 || done === most || (done === likely && bytes.length < wanted)
    if (isOver) return running?.update(bytes).digest('hex') ?? hash('sha256', bytes)
    running = (running ?? createHash('sha256')).update(bytes)
  }
}

function writeAll(file: number, bytes: Buffer): void {
  for (let done = 0; done < bytes.length;) done += writeSync(file, bytes, done)
}

/** What is at a raw name now. A folder counts as no file. */
export function contentAt(tree: FileTree, path: string, sink?: Sink): Content | null {
  const found = tree.inspect(path)
  if (!found || found.isDirectory()) return null
  if (found.isSymbolicLink()) return { kind: 'link', identity: readlinkSync(tree.at(path), 'latin1') }
  if (!found.isFile()) return { kind: 'special', identity: '' }
  const file = openSync(tree.at(path), constants.O_RDONLY | constants.O_NONBLOCK)
  try {
    const { mode, size } = found
    return { kind: kindFor(mode), identity: scan(file, 0, Infinity, sink, size), mode: mode & 0o7777 }
  } finally {
    closeSync(file)
  }
}

export const sides = ['old', 'new'] as const
export const packIn = (folder: string, side: 'old' | 'new'): string => join(folder, `${side}.pack`)

/** The bytes of many files in one, which takes one sync. It only grows, so two journals can share it. */
export class Pack {
  readonly descriptor: number

  private constructor(descriptor: number) {
    this.descriptor = descriptor
  }

  /** Creates the file if need be. */
  static async with<T>(path: string, job: (pack: Pack) => Promise<T>): Promise<T> {
    const descriptor = openSync(path, 'a+', 0o600)
    return job(new Pack(descriptor)).finally(() => closeSync(descriptor))
  }

  get size(): number {
    return fstatSync(this.descriptor).size
  }

  /** Saves what is at these raw names. */
  add(tree: FileTree, paths: readonly string[]): Promise<(Version | null)[]> {
    let end = this.size
    return tree.map(paths, (path) => {
      const offset = end
      const content = contentAt(tree, path, (bytes) => {
        writeAll(this.descriptor, bytes)
        end += bytes.length
      })
      return content && { ...content, offset, size: end - offset }
    })
  }

  /** The short line that starts at `offset`. */
  lineAt(offset: number): string {
    return chunk.toString('latin1', 0, readSync(this.descriptor, chunk, 0, 128, offset)).split('\n', 1)[0]!
  }

  hash(offset: number, size: number): string {
    return scan(this.descriptor, offset, size)
  }

  /** Makes a new file or link of a version. Nothing is synced. */
  extract({ kind, identity, mode, offset, size }: Version, to: PathLike): void {
    if (kind === 'link') return symlinkSync(Buffer.from(identity, 'latin1'), to)
    const file = openSync(to, 'wx', mode ?? (kind === 'program' ? 0o777 : 0o666))
    try {
      if (scan(this.descriptor, offset, size, (bytes) => writeAll(file, bytes)) !== identity)
        throw new Error('a saved copy of a file is damaged')
      if (mode !== undefined) fchmodSync(file, mode)
    } finally {
      closeSync(file)
    }
  }
}
