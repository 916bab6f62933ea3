import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { tryLock } from '../../support/file-lock.ts'
import { refusal } from '../../support/refusal.ts'
import type { GitStore } from './store.ts'

const waitMs = 120_000

/** Runs `job` while no other job, in any process, reads or changes the working tree that the store serves. */
export async function withWorkingTreeLock<T>(store: GitStore, job: () => Promise<T>): Promise<T> {
  const deadline = Date.now() + waitMs
  while (Date.now() < deadline) {
    const lock = tryLock(join(store.directory, 'working-tree.lock'))
    if (lock) return job().finally(() => lock.release())
    await sleep(20 + Math.random() * 80)
  }
  throw refusal(
    'repository_busy',
    'Another Muster process is still reading or changing this working tree.',
    'Wait for it, then try again.',
  )
}
