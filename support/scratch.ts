import { mkdir, mkdtemp, readdir, rm } from 'node:fs/promises'
import { join } from 'node:path'

export const remove = (path: string): Promise<void> => rm(path, { recursive: true, force: true })

function isGone(pid: number): boolean {
  try {
    process.kill(pid, 0)
    return false
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === 'ESRCH'
  }
}

/** A new directory of this process alone. Those that killed processes left behind are removed. */
export async function scratchDirectory(parent: string, prefix: string, discard = remove): Promise<string> {
  await mkdir(parent, { recursive: true })
  const owned = new RegExp(`^${prefix}-(\\d+)-\\w{6}$`)
  for (const name of await readdir(parent)) {
    const pid = owned.exec(name)?.[1]
    if (pid && isGone(Number(pid))) await discard(join(parent, name))
  }
  return mkdtemp(join(parent, `${prefix}-${process.pid}-`))
}
