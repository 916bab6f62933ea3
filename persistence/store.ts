import { join } from 'node:path'
import type { Statement } from 'better-sqlite3'
import type { Commit, Inbox, JournalRow, MissionRow, Store } from '../actors/ports/store.ts'
import type { Address, Order } from '../machines/messages.ts'
import type { Snapshot } from '../machines/snapshot.ts'
import { explaining, knownFormat, openDatabase, upgradeDatabase } from './database.ts'
import { leasesIn } from './leases.ts'

const columns = 'id, kind, root, owner, goal, state, tasks, accepted, attention, createdAt, updatedAt'
const placeholders = columns.replace(/\w+/g, '@$&')
const ofMission = 'mission = (SELECT key FROM missions WHERE id = ?)'

const fileIn = (home: string) => join(home, 'muster.sqlite')

/** For a home that an earlier release may have written. */
export async function openUpgradedStore(home: string): Promise<Store> {
  await upgradeDatabase(fileIn(home))
  return openStore(home)
}

export function openStore(home: string): Store {
  const file = fileIn(home)
  const db = explaining(file, openDatabase)(file)
  const statements = new Map<string, Statement>()
  const sql = <Row>(text: string) =>
    (statements.get(text) ?? statements.set(text, db.prepare(text)).get(text)) as Statement<unknown[], Row>
  const explained = <Methods extends object>(methods: Methods) =>
    Object.fromEntries(
      Object.entries(methods).map(([name, method]) => [name, explaining(file, method as () => unknown)]),
    ) as Methods

  const write = db.transaction(({ row, journal, snapshots, outbox, done }: Commit) => {
    // A newer release may have upgraded the store since this process opened it.
    knownFormat(file, sql<{ user_version: number }>('PRAGMA user_version').get()!.user_version)
    const { id, goal, state, tasks, accepted, attention, updatedAt } = row
    const stored = sql<{ key: number; state: string; root: string }>(
      'SELECT key, state, root FROM missions WHERE id = ?',
    ).get(id)
    const insert = `INSERT INTO missions (${columns}) VALUES (${placeholders})`
    const key = stored?.key ?? sql(insert).run(row).lastInsertRowid
    const update =
      'UPDATE missions SET goal = ?, tasks = ?, accepted = ?, attention = ?, updatedAt = ? WHERE key = ?'
    sql(update).run(goal, tasks, accepted, attention, updatedAt, key)
    // Apart, because setting it rewrites an index, and every page is one more to flush.
    if (stored?.state !== state) sql('UPDATE missions SET state = ? WHERE key = ?').run(state, key)
    if (stored && stored.root !== row.root)
      sql('UPDATE missions SET root = ? WHERE key = ?').run(row.root, key)
    for (const { seq, body, hash } of journal)
      sql('INSERT INTO journal VALUES (?, ?, ?, ?)').run(key, seq, body, hash)
    for (const [address, snapshot] of snapshots) {
      // The mission or the run itself is always loaded, but attempts and reviews only while they last.
      const ended = Number(address.includes('/') && snapshot.status !== 'active')
      const text = JSON.stringify(snapshot)
      sql(
        'INSERT INTO snapshots VALUES (?, ?, ?, ?) ON CONFLICT DO UPDATE SET ended = excluded.ended, snapshot = excluded.snapshot',
      ).run(key, address, ended, text)
    }
    for (const { id, effect } of outbox)
      sql('INSERT INTO outbox VALUES (?, ?, ?)').run(key, id, JSON.stringify(effect))
    for (const id of done) sql('DELETE FROM outbox WHERE mission = ? AND id = ?').run(key, id)
  })

  const inbox: Inbox = {
    ask: (mission, body) =>
      Number(sql('INSERT INTO requests (mission, body) VALUES (?, ?)').run(mission, body).lastInsertRowid),
    take(missions) {
      const waiting = 'NOT taken AND reply IS NULL AND mission IN (SELECT value FROM json_each(?))'
      const names = JSON.stringify(missions)
      // Looking needs no write lock, and there is nearly always nothing to take.
      if (!sql(`SELECT 1 FROM requests WHERE ${waiting}`).get(names)) return []
      return sql<{ id: number; mission: string; body: string }>(
        `UPDATE requests SET taken = 1 WHERE ${waiting} RETURNING id, mission, body`,
      )
        .all(names)
        .sort((a, b) => a.id - b.id)
    },
    unanswered: (mission) =>
      sql<{ id: number; taken: number }>('SELECT id, taken FROM requests WHERE mission = ? AND reply IS NULL')
        .all(mission)
        .map(({ id, taken }) => ({ id, taken: taken === 1 })),
    answer: (id, reply) => void sql('UPDATE requests SET reply = ? WHERE id = ?').run(reply, id),
    collect(id) {
      const reply = sql<{ reply: string | null }>('SELECT reply FROM requests WHERE id = ?').get(id)?.reply
      if (reply) inbox.withdraw(id)
      return reply ?? undefined
    },
    withdraw: (id) =>
      sql<{ taken: number }>('DELETE FROM requests WHERE id = ? RETURNING taken').get(id)?.taken === 0,
  }

  return {
    inbox: explained(inbox),
    ...explained<Omit<Store, 'inbox'>>({
      ...leasesIn(join(home, 'leases')),
      commit: (commit) => write.immediate(commit),
      missions({ limit = -1, ...filter } = {}) {
        const given = (['kind', 'root', 'owner'] as const).filter((column) => filter[column] !== undefined)
        const where = ['TRUE', ...given.map((column) => `${column} = ?`)].join(' AND ')
        const query = `SELECT ${columns} FROM missions WHERE ${where} ORDER BY key DESC LIMIT ?`
        return sql<MissionRow>(query).all(...given.map((column) => filter[column]), limit)
      },
      mission: (id) => sql<MissionRow>(`SELECT ${columns} FROM missions WHERE id = ?`).get(id),
      firstRoot: (id) =>
        sql<{ root: string }>(
          `SELECT body ->> '$.facts[0].from' AS root FROM journal
           WHERE ${ofMission} AND instr(body, '"facts":[{"type":"moved"') ORDER BY seq LIMIT 1`,
        ).get(id)?.root,
      roots: () =>
        sql<{ root: string }>("SELECT DISTINCT root FROM missions WHERE kind = 'mission'")
          .all()
          .map(({ root }) => root),
      unfinished: () =>
        sql<MissionRow>(
          `SELECT ${columns} FROM missions WHERE key IN
             (SELECT key FROM missions WHERE state = 'running' UNION SELECT mission FROM outbox)`,
        ).all(),
      journal: (mission, { after = 0, until = Number.MAX_SAFE_INTEGER } = {}) =>
        sql<JournalRow>(
          `SELECT seq, body, hash FROM journal WHERE ${ofMission} AND seq > ? AND seq <= ? ORDER BY seq`,
        ).all(mission, after, until),
      snapshots: (mission, all = false) =>
        new Map(
          sql<{ address: Address; snapshot: string }>(
            `SELECT address, snapshot FROM snapshots WHERE ${ofMission} AND ended <= ?`,
          )
            .all(mission, Number(all))
            .map(({ address, snapshot }) => [address, JSON.parse(snapshot) as Snapshot]),
        ),
      outbox: (mission) =>
        sql<{ id: number; effect: string }>(`SELECT id, effect FROM outbox WHERE ${ofMission} ORDER BY id`)
          .all(mission)
          .map(({ id, effect }) => ({ id, effect: JSON.parse(effect) as Order })),
      read: (reads) => db.transaction(reads)(),
      close: () => void db.close(),
    }),
  }
}
