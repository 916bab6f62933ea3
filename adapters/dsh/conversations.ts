// A mission may go on in another host than the one that began it, and each host has a home of its own.
import { existsSync, globSync } from 'node:fs'
import { cp, mkdir, rename } from 'node:fs/promises'
import { basename, dirname, join } from 'node:path'
import { remove, scratchDirectory } from './scratch.ts'

/** Copies a conversation from another home, unless this host has it. True if it did. The original stays as it is. */
export type FetchConversation = (id: string) => Promise<boolean>

/** A conversation's folder lies in that of its directory. Ids of other shapes are never Muster's or the host's. */
const folderIn = (home: string, id: string): string | undefined =>
  /^[\w-]+$/.test(id) && existsSync(join(home, 'sessions'))
    ? globSync(`*/${id}`, { cwd: join(home, 'sessions') })[0]
    : undefined

export const conversationFetcher =
  (own: string, others: () => string[]): FetchConversation =>
  async (id) => {
    if (folderIn(own, id)) return false
    for (const home of others()) {
      const folder = folderIn(home, id)
      if (!folder) continue
      const target = join(own, 'sessions', folder)
      const staging = await scratchDirectory(own, 'copying')
      try {
        await cp(join(home, 'sessions', folder), join(staging, basename(folder)), { recursive: true })
        await mkdir(dirname(target), { recursive: true })
        await rename(join(staging, basename(folder)), target)
        return true
      } finally {
        await remove(staging)
      }
    }
    return false
  }
