import { join } from 'node:path'
import Database from 'better-sqlite3'
import { expect, test } from 'vitest'
import { chainHash } from '../../support/hash-chain.ts'
import { openStore } from '../../persistence/store.ts'
import { audit } from '../../proof/audit.ts'
import { scratch } from '../support/scratch.ts'
import { recordMission } from './runtime.ts'

/** Entries: 1 launch, 2 work, 3 submit, 4 check, 5 green, 6 review, 7 accept, 8 merge, 9 merged, 10 verify, 11 verified. */
async function auditAfter(tamper) {
  const home = await recordMission(scratch(), 'm')
  const db = new Database(join(home, 'muster.sqlite'))
  tamper(db)
  db.close()
  const store = openStore(home)
  try {
    return audit(store, 'm')
  } finally {
    store.close()
  }
}

const sql = (text) => (db) => db.exec(text)
const edit = (seq, from, to) =>
  sql(`UPDATE journal SET body = replace(body, '${from}', '${to}') WHERE seq = ${seq}`)

/** An edit by someone who knows how the hashes are made. */
const forged =
  (...edits) =>
  (db) => {
    for (const each of edits) each(db)
    let hash = ''
    for (const { seq, body } of db.prepare('SELECT seq, body FROM journal ORDER BY seq').all())
      db.prepare('UPDATE journal SET hash = ? WHERE seq = ?').run((hash = chainHash(hash, body)), seq)
  }

test('a sound mission passes', async () => {
  expect(await auditAfter(forged())).toEqual({ id: 'm', entries: 11, steps: 11, finding: null })
})

test.each([
  ['an edited entry', edit(5, 'green', 'red'), 5, 'entry_changed'],
  ['a damaged entry', sql(`UPDATE journal SET body = '{"se' WHERE seq = 3`), 3, 'entry_changed'],
  ['a deleted entry', sql('DELETE FROM journal WHERE seq = 6'), 6, 'entry_missing'],
  ['a journal cut short', sql('DELETE FROM journal WHERE seq > 9'), 10, 'entry_missing'],
  ['an entry that is not JSON', forged(edit(3, '{', '[')), 3, 'entry_unreadable'],
  [
    'an entry that is null',
    forged(sql(`UPDATE journal SET body = 'null' WHERE seq = 3`)),
    3,
    'entry_unreadable',
  ],
  ['a review after red checks', forged(edit(5, '"green"', '"red"')), 6, 'input_refused'],
  ['a review by the author', forged(edit(6, '"member":1', '"member":0')), 6, 'input_refused'],
  ['a made-up effect', forged(edit(2, '"run"', '"nudge"')), 2, 'effects_differ'],
  ['a job id used twice', forged(edit(4, '"id":2', '"id":1')), 4, 'job_id_reused'],
  [
    'an edited snapshot',
    sql(`UPDATE snapshots SET snapshot = replace(snapshot, '"reworks":0', '"reworks":1')`),
    9,
    'snapshot_differs',
  ],
  ['a lost snapshot', sql(`DELETE FROM snapshots WHERE address = 'attempt/1'`), 3, 'snapshot_differs'],
])('%s is named at its first bad entry', async (_, tamper, entry, code) => {
  expect((await auditAfter(tamper)).finding).toMatchObject({ entry, code })
})

test('an input that the machines take and an invariant forbids is a violation', async () => {
  // The runtime must not report a verdict on a review's behalf: the review would live on.
  const verdict = edit(
    7,
    '{"to":"review/3","event":{"type":"accept","backed":false}}',
    '{"to":"mission","event":{"type":"finish","job":3,"result":{"type":"accept"}}}',
  )
  expect((await auditAfter(forged(verdict))).finding).toMatchObject({
    entry: 7,
    code: 'invariant_violated',
    message: expect.stringContaining('one-job-at-a-time'),
  })
})
