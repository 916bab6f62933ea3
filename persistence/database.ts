import { existsSync, mkdirSync } from 'node:fs'
import { dirname } from 'node:path'
import Database from 'better-sqlite3'
import { messageOf, refusal, Refusal } from '../support/refusal.ts'
import { format, tables } from './schema.ts'

/** How long another process may hold the store's lock. */
const patienceMs = 5000

export const codeOf = (error: unknown): string => String((error as { code?: unknown } | null)?.code)

function explain(error: unknown, file: string): unknown {
  if (error instanceof Refusal) return error
  const code = codeOf(error)
  const refuse = (name: string, what: string, next: string) =>
    refusal(name, `Muster's store at ${file} ${what} (${messageOf(error)}).`, next, error)
  if (/FULL|ENOSPC|EDQUOT|IOERR_(WRITE|SHMSIZE)/.test(code))
    return refuse(
      'store_full',
      'has no room to grow',
      'Free some disk space, then resume. What was stored is intact.',
    )
  if (/BUSY|LOCKED/.test(code))
    return refuse('store_locked', 'is locked by another program', 'Close that program and try again.')
  if (/CORRUPT|NOTADB/.test(code) || error instanceof SyntaxError)
    return refuse(
      'store_damaged',
      'is damaged',
      'Restore it from a backup, or move it aside to start afresh. Muster has not changed it.',
    )
  if (/^(SQLITE_(CANTOPEN|READONLY|IOERR|PERM)|E[A-Z]+$)/.test(code))
    return refuse('store_unavailable', 'cannot be used', 'Check its permissions, or set MUSTER_HOME.')
  return error
}

/** The same function, with the failures that a user can mend turned into refusals. */
export const explaining =
  <Args extends unknown[], Value>(file: string, use: (...args: Args) => Value) =>
  (...args: Args): Value => {
    try {
      return use(...args)
    } catch (error) {
      throw explain(error, file)
    }
  }

export function knownFormat(file: string, version: number): number {
  if (version <= format) return version
  throw refusal(
    'store_newer',
    `Muster's store at ${file} has format ${version}, and this release reads up to ${format}.`,
    'Upgrade Muster. The store has not been changed.',
  )
}

const versionOf = (db: Database.Database): number =>
  knownFormat(db.name, db.pragma('user_version', { simple: true }) as number)

/** When two processes create the store at once, SQLite refuses one of them this switch without waiting. */
function switchToWal(db: Database.Database): void {
  for (const deadline = Date.now() + patienceMs; ;) {
    try {
      return void db.pragma('journal_mode = WAL')
    } catch (error) {
      if (codeOf(error) !== 'SQLITE_BUSY' || Date.now() > deadline) throw error
    }
  }
}

/** Takes the store from one format to today's. Another process may be doing so too, hence the second look. */
function bringUp(db: Database.Database, from: number, change: () => unknown): void {
  db.transaction(() => {
    if (versionOf(db) !== from) return
    change()
    db.pragma(`user_version = ${format}`)
  }).immediate()
}

/** Call it before `openDatabase`. An upgrade needs the statecharts, which are loaded only then. */
export async function upgradeDatabase(file: string): Promise<void> {
  if (!existsSync(file)) return
  const db = explaining(file, () => new Database(file, { timeout: patienceMs }))()
  try {
    if (explaining(file, versionOf)(db) !== 1) return
    const { rewriteStore } = await import('./upgrade/rewrite.ts')
    explaining(file, bringUp)(db, 1, () => rewriteStore(db))
  } finally {
    db.close()
  }
}

export function openDatabase(file: string): Database.Database {
  mkdirSync(dirname(file), { recursive: true, mode: 0o700 })
  const db = new Database(file, { timeout: patienceMs })
  try {
    if (versionOf(db) === 0) {
      switchToWal(db)
      bringUp(db, 0, () => db.exec(tables))
    }
    if (versionOf(db) < format) throw new Error(`${file} must be upgraded before it is opened`)
    db.pragma('synchronous = FULL')
    return db
  } catch (error) {
    db.close()
    throw error
  }
}
