// Build tools go by time. So beside a seed, each file that is as in the snapshot bears one old date, the same as
// when the seed was built, and each other file is newer than all of the seed.
import { lutimes } from 'node:fs/promises'
import { setTimeout as sleep } from 'node:timers/promises'
import { each, inspectInside } from '../disk.ts'
import { onDisk, records, run, type GitContext } from '../git.ts'

const longAgo = new Date('2001-01-01T00:00:00Z')

/** Git reads or writes each dated file once more. For fewer than these, that is faster than telling it. */
const manyFiles = 500

/**
 * A submission may hold ignored files, such as a member's build output. They are made older than any source, so that
 * no build takes them for up to date.
 */
export async function outdateOutput(context: GitContext): Promise<void> {
  const date = new Date('2000-01-01T00:00:00Z')
  await each(await records(context, ['ls-files', '-z', '-c', '-i', '--exclude-standard']), async (name) => {
    if (await inspectInside(context.cwd, name)) await lutimes(onDisk(context.cwd, name), date, date)
  })
}

/** `changed` holds raw names. */
export async function dateFiles(context: GitContext, changed: ReadonlySet<string>): Promise<void> {
  const names = new Set([...(await records(context, ['ls-files', '-z'])), ...changed])
  const now = new Date()
  const dated = await each(names, async (name) => {
    const date = changed.has(name) ? now : longAgo
    const found = await inspectInside(context.cwd, name)
    if (!found || found.isDirectory() || found.mtimeMs === date.getTime()) return false
    await lutimes(onDisk(context.cwd, name), date, date)
    return true
  })
  await outdateOutput(context)
  if (dated.filter(Boolean).length < manyFiles) return
  // Git compares whole seconds, and would miss an edit within this one that keeps a file's size and date.
  await sleep(1020 - (Date.now() % 1000))
  await run(context, ['update-index', '-q', '--refresh'], { accept: [1] })
}
