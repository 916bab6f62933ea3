/** The format covers the shape of journal entries and snapshots too. `upgrade/` brings earlier ones up to it. */
export const format = 2

export const tables = `
  CREATE TABLE missions (
    key INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    kind TEXT NOT NULL,
    root TEXT NOT NULL,
    owner TEXT,
    goal TEXT NOT NULL,
    state TEXT NOT NULL,
    tasks INTEGER NOT NULL,
    accepted INTEGER NOT NULL,
    attention INTEGER NOT NULL,
    createdAt INTEGER NOT NULL,
    updatedAt INTEGER NOT NULL
  ) STRICT;
  CREATE INDEX missions_by_root ON missions (root);
  CREATE INDEX missions_by_owner ON missions (owner);
  CREATE INDEX missions_running ON missions (key) WHERE state = 'running';

  CREATE TABLE journal (
    mission INTEGER NOT NULL,
    seq INTEGER NOT NULL,
    body TEXT NOT NULL,
    hash TEXT NOT NULL,
    PRIMARY KEY (mission, seq)
  ) STRICT, WITHOUT ROWID;

  CREATE TABLE snapshots (
    mission INTEGER NOT NULL,
    address TEXT NOT NULL,
    ended INTEGER NOT NULL,
    snapshot TEXT NOT NULL,
    PRIMARY KEY (mission, address)
  ) STRICT, WITHOUT ROWID;

  CREATE TABLE outbox (
    mission INTEGER NOT NULL,
    id INTEGER NOT NULL,
    effect TEXT NOT NULL,
    PRIMARY KEY (mission, id)
  ) STRICT, WITHOUT ROWID;

  CREATE TABLE requests (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    mission TEXT NOT NULL,
    body TEXT NOT NULL,
    taken INTEGER NOT NULL DEFAULT 0,
    reply TEXT
  ) STRICT;
`
