// Rewrites each journal in today's words, and replays it for the effects and the snapshots that those give.
import type { Database } from 'better-sqlite3'
import type { JournalRow } from '../../actors/ports/store.ts'
import type { Entry } from '../../actors/runtime/facts.ts'
import { isRoot, type Address, type Effect } from '../../machines/messages.ts'
import { persisted, type Snapshot } from '../../machines/snapshot.ts'
import { step } from '../../machines/step.ts'
import { chainHash } from '../../support/hash-chain.ts'
import { translator } from './format-1.ts'
import type { Old } from './translation.ts'

class Replay {
  readonly snapshots = new Map<Address, Snapshot>()
  /** The latest notice, while the owner has not been told of it. */
  untold: Effect | undefined
  readonly #translate
  #notices = 0

  constructor(kind: string) {
    this.#translate = translator(kind)
  }

  next(old: Old): Entry {
    const { inputs, facts } = this.#translate(old)
    const entry: Entry = { seq: old.seq, at: old.at }
    for (const fact of facts) {
      if (fact.type === 'warning') this.#notices += 1
      // A run did not number its notices.
      if (fact.type === 'told' && fact.notices.length === 0 && this.untold)
        fact.notices.push(this.#notices - 1)
      if (fact.type === 'told') this.untold = undefined
    }
    for (const input of inputs) {
      const result = step((address) => this.snapshots.get(address), input)
      if (!result.taken) continue
      Object.assign(entry, { input }, result.effects.length > 0 && { effects: result.effects })
      for (const [address, snapshot] of result.changed) this.snapshots.set(address, snapshot)
      for (const effect of result.effects)
        if (effect.type === 'notify') [this.untold] = [effect, this.#notices++]
      break
    }
    return facts.length > 0 ? { ...entry, facts } : entry
  }
}

/** From the first entry that does not match its hash the old hashes stay, so that an audit still names it. */
function rewriteJournal(db: Database, key: number, replay: Replay): void {
  const rows = db
    .prepare<[number], JournalRow>('SELECT * FROM journal WHERE mission = ? ORDER BY seq')
    .all(key)
  const update = db.prepare('UPDATE journal SET body = ?, hash = ? WHERE mission = ? AND seq = ?')
  let [oldHash, hash] = ['', '']
  for (const row of rows) {
    oldHash = chainHash(oldHash, row.body)
    let { body } = row
    try {
      body = JSON.stringify(replay.next(JSON.parse(body)))
    } catch {
      // One unreadable entry must not keep the other missions from opening.
    }
    hash = oldHash === row.hash ? chainHash(hash, body) : `1:${row.hash}`
    update.run(body, hash, key, row.seq)
  }
}

export function rewriteStore(db: Database): void {
  const missions = db.prepare<[], { key: number; kind: string }>('SELECT key, kind FROM missions').all()
  const setGreen = db.prepare(
    `UPDATE snapshots SET snapshot = json_set(snapshot, '$.context.green', json(?))
     WHERE mission = ? AND address = ? AND json_valid(snapshot)`,
  )
  // A completed mission can now be revised.
  db.exec(
    `UPDATE snapshots SET snapshot = json_set(snapshot, '$.status', 'active')
     WHERE address = 'mission' AND json_valid(snapshot) AND snapshot ->> '$.value' = 'completed'`,
  )
  const insert = db.prepare('INSERT INTO snapshots VALUES (?, ?, ?, ?)')
  for (const { key, kind } of missions) {
    const replay = new Replay(kind)
    rewriteJournal(db, key, replay)
    if (!replay.snapshots.has('run')) {
      // A mission keeps its snapshots. A task now remembers its green checks after a rejection, and the queue is new.
      for (const [address, { context }] of replay.snapshots as Map<Address, Old>)
        if (context.rejected && context.green) setGreen.run(JSON.stringify(context.green), key, address)
      const queue = replay.snapshots.get('queue')
      if (queue) insert.run(key, 'queue', 0, JSON.stringify(persisted(queue)))
      continue
    }
    for (const table of ['snapshots', 'outbox']) db.prepare(`DELETE FROM ${table} WHERE mission = ?`).run(key)
    for (const [address, snapshot] of replay.snapshots) {
      const ended = Number(!isRoot(address) && snapshot.status !== 'active')
      insert.run(key, address, ended, JSON.stringify(persisted(snapshot)))
    }
    if (replay.untold)
      db.prepare('INSERT INTO outbox VALUES (?, 1, ?)').run(key, JSON.stringify(replay.untold))
  }
}
