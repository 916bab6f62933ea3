import { randomUUID } from 'node:crypto'
import { mkdir, rm, writeFile } from 'node:fs/promises'
import { uptime } from 'node:os'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { refusal } from '../../support/refusal.ts'
import { codeOf, inspect, namesIn } from './disk.ts'

const patienceMs = 120_000
const queues = new Map<string, Promise<unknown>>()

/** Within this process, runs the jobs that share a key one after another. */
export function inTurn<T>(key: string, job: () => Promise<T>): Promise<T> {
  const result = (queues.get(key) ?? Promise.resolve()).then(job)
  const forget = (): void => {
    if (queues.get(key) === last) queues.delete(key)
  }
  const last: Promise<void> = result.then(forget, forget)
  queues.set(key, last)
  return result
}

/** A name that says which process owns the file, so that `sweep` can tell when it is left over. */
export const ownedName = (): string => `${process.pid}-${randomUUID()}`

async function isAbandoned(directory: string, name: string): Promise<boolean> {
  const found = await inspect(join(directory, name))
  // Process ids start again after a reboot.
  if (!found || found.mtimeMs < Date.now() - uptime() * 1000) return true
  try {
    return !process.kill(Number.parseInt(name), 0)
  } catch (error) {
    return codeOf(error) !== 'EPERM'
  }
}

/** Removes what dead processes left in a directory of owned names, and returns the rest. */
export async function sweep(directory: string): Promise<string[]> {
  const live = []
  for (const name of await namesIn(directory)) {
    if (await isAbandoned(directory, name)) await rm(join(directory, name), { recursive: true, force: true })
    else live.push(name)
  }
  return live
}

/** Runs `job` in one process at a time. A claim dies with its process, so a crash costs no wait. */
export function exclusively<T>(directory: string, job: () => Promise<T>): Promise<T> {
  return inTurn(directory, async () => {
    const name = ownedName()
    const deadline = Date.now() + patienceMs
    await mkdir(directory, { recursive: true })
    for (;;) {
      await writeFile(join(directory, name), '')
      let rival
      try {
        rival = (await sweep(directory)).find((other) => other !== name)
        if (!rival) return await job()
      } finally {
        await rm(join(directory, name), { force: true })
      }
      if (Date.now() > deadline) {
        throw refusal(
          'repository_busy',
          `Process ${Number.parseInt(rival)} is still reading or changing this working tree.`,
          `Wait for it, or remove ${join(directory, rival)} if it is not Muster.`,
        )
      }
      await sleep(20 + Math.random() * 80)
    }
  })
}
