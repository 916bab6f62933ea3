import { join } from 'node:path'
import type { Store } from '../actors/ports/store.ts'
import { isLocked, tryLock } from '../support/file-lock.ts'

export const leasesIn = (directory: string): Pick<Store, 'lease' | 'isLeased'> => ({
  // The wait outlasts another process's look at the lease.
  lease: (mission) => tryLock(join(directory, mission), 50),
  isLeased: (mission) => isLocked(join(directory, mission)),
})
