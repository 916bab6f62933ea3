// A mission may go on in another host than the one that began it, and each host has a home of its own.
import { globSync } from 'node:fs'
import { cp, mkdir, rename } from 'node:fs/promises'
import { dirname, join } from 'node:path'
import { isNotFound } from './failures.ts'
import { remove, scratchDirectory } from '../../support/scratch.ts'

/**
 * Opens a conversation with `load`, after copying it from another home if this host lacks it. Returns undefined
 * if no copy is readable, and the id is then free for a new conversation.
 */
export type Reopen = <Loaded>(id: string, load: () => Promise<Loaded>) => Promise<Loaded | undefined>

/** The host groups conversations by working directory. The id is checked first, because it goes into a glob. */
const folderIn = (home: string, id: string): string | undefined =>
  /^[\w-]+$/.test(id) ? globSync(`sessions/*/${id}`, { cwd: home })[0] : undefined

async function copy(source: string, target: string, home: string): Promise<void> {
  const staging = await scratchDirectory(home, 'copying')
  try {
    await cp(source, join(staging, 'log'), { recursive: true })
    await mkdir(dirname(target), { recursive: true })
    await rename(join(staging, 'log'), target)
  } finally {
    await remove(staging)
  }
}

export function createReopen(own: string, others: () => string[]): Reopen {
  /** One release cannot always read another's log. Failures are remembered, because a mission asks repeatedly. */
  const unreadable = new Set<string>()

  return async (id, load) => {
    try {
      return await load()
    } catch (error) {
      if (!isNotFound(error)) throw error
    }
    for (const home of folderIn(own, id) ? [] : others()) {
      const folder = folderIn(home, id)
      if (!folder || unreadable.has(join(home, folder))) continue
      await copy(join(home, folder), join(own, folder), own)
      try {
        return await load()
      } catch {
        unreadable.add(join(home, folder))
        await remove(join(own, folder))
      }
    }
    return undefined
  }
}
