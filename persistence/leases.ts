// A lease is SQLite's exclusive lock on an empty file. The system frees it when its process dies and at
// no other time, so there is no timeout to tune and a driver that is merely slow is never taken for dead.
import { existsSync, mkdirSync } from 'node:fs'
import { join } from 'node:path'
import Database from 'better-sqlite3'
import type { Store } from '../actors/ports/store.ts'
import { codeOf } from './database.ts'

export function leasesIn(directory: string): Pick<Store, 'lease' | 'isLeased'> {
  function attempt(mission: string, statement: string, timeout: number): Database.Database | undefined {
    const lock = new Database(join(directory, mission), { timeout })
    try {
      return lock.exec(statement)
    } catch (error) {
      lock.close()
      if (codeOf(error) === 'SQLITE_BUSY') return undefined
      throw error
    }
  }
  return {
    lease(mission) {
      mkdirSync(directory, { recursive: true })
      // The wait outlasts another process's look at the lease.
      const lock = attempt(mission, 'PRAGMA journal_mode = MEMORY; BEGIN EXCLUSIVE', 50)
      return lock && { release: () => void lock.close() }
    },
    isLeased: (mission) =>
      existsSync(join(directory, mission)) && !attempt(mission, 'SELECT 1 FROM sqlite_schema', 0)?.close(),
  }
}
