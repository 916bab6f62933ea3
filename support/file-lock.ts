// A lock is SQLite's exclusive lock on an empty file. The system frees it when its process dies and at no
// other time, so there is no timeout to tune, and a process that is merely slow is never taken for dead.
import { existsSync, mkdirSync } from 'node:fs'
import { dirname } from 'node:path'
import Database from 'better-sqlite3'

function attempt(path: string, statement: string, timeout: number): Database.Database | undefined {
  const connection = new Database(path, { timeout })
  try {
    return connection.exec(statement)
  } catch (error) {
    connection.close()
    if (error instanceof Database.SqliteError && error.code === 'SQLITE_BUSY') return undefined
    throw error
  }
}

/** Undefined while another holds it. Keep the result until you release it, or the garbage collector will. */
export function tryLock(path: string, waitMs = 0): { release(): void } | undefined {
  mkdirSync(dirname(path), { recursive: true })
  const connection = attempt(path, 'PRAGMA journal_mode = MEMORY; BEGIN EXCLUSIVE', waitMs)
  return connection && { release: () => void connection.close() }
}

export const isLocked = (path: string): boolean =>
  existsSync(path) && !attempt(path, 'SELECT 1 FROM sqlite_schema', 0)?.close()
