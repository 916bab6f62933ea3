import { join } from 'node:path'
import { FileTree } from './file-tree.ts'
import type { FileVersions } from './replay.ts'
import { Pack, packIn, type Version } from './versions.ts'

// In its first format, a journal kept each version as a file of its own, under `old/` and `new/`.

/** A version is named by its kind, a space and its identity. */
export interface LooseVersions {
  path: string
  old: string | null
  new: string | null
}

export async function packLooseVersions(
  folder: string,
  entries: readonly LooseVersions[],
): Promise<FileVersions[]> {
  const paths = entries.map(({ path }) => path)
  async function packSide(side: 'old' | 'new'): Promise<(Version | null)[]> {
    const loose = new FileTree(join(folder, side))
    const copies = await Pack.with(packIn(folder, side), (pack) => pack.add(loose, paths))
    return entries.map(({ [side]: name }, at) => {
      if (name === null) return null
      // The list says what a file must hold, so a copy that was lost or changed is never written.
      const [, kind, identity = ''] = /^(\w+) ?(.*)$/s.exec(name)!
      return { offset: 0, size: 0, ...copies[at], kind: kind as Version['kind'], identity }
    })
  }
  const [old, next] = [await packSide('old'), await packSide('new')]
  return paths.map((path, at) => ({ path, old: old[at]!, new: next[at]! }))
}
