// Writes the fixture of the current store format: node tools/store-fixture.ts
// A real host and a scripted model complete one mission, and are killed in the middle of another.
import { execFileSync, spawn, type ChildProcess } from 'node:child_process'
import { once } from 'node:events'
import { mkdirSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import Database from 'better-sqlite3'
import { cacheDirectory } from '../adapters/dsh/launcher/pinned.ts'
import { scratchDirectory } from '../support/scratch.ts'
import { format } from '../persistence/schema.ts'
import { build, root } from './dev/checkout.ts'
import { selectedHost } from './hosts.ts'
import { bash, call, say, startModel } from './scripted-model.ts'

const task = (id: string, needs: string[] = []) => ({
  id,
  objective: `Write ${id}.txt`,
  checks: [`test -f ${id}.txt`],
  needs,
})
const plans: Record<string, object> = {
  Finish: { goal: 'Write two files', tasks: [task('first'), task('second', ['first'])] },
  Crash: { goal: 'Be killed halfway', tasks: [task('done'), task('halfway', ['done'])] },
}

let run: ChildProcess
const model = await startModel(({ role, task: id, round, step, lastMessage }) => {
  const plan = plans[/Goal-(\w+)/.exec(lastMessage)?.[1] ?? '']
  if (role === 'primary') return plan ? call('swarm_launch', plan) : say('Noted.')
  if (role === 'review') {
    const verdict = id === 'first' && round === 1 ? 'reject' : 'accept'
    return call('swarm_verify', { verdict, reason: `Round ${round}.` })
  }
  if (id === 'halfway') {
    run.kill('SIGKILL')
    return once(run, 'close').then(() => say('Too late.'))
  }
  return step === 0 ? bash(`echo ${round} > ${id}.txt`) : call('swarm_submit', { summary: `Wrote ${id}.txt` })
})

function dump(file: string): string {
  const db = new Database(file)
  db.exec(`UPDATE missions SET root = '/project'`)
  const schema = db
    .prepare<[], { type: string; name: string; sql: string }>(
      `SELECT type, name, sql FROM sqlite_schema WHERE name NOT LIKE 'sqlite_%'`,
    )
    .all()
  const rowsOf = (table: string) => {
    const columns = db.prepare(`SELECT * FROM ${table}`).columns()
    const values = columns.map(({ name }) => `quote(${name})`).join(` || ', ' || `)
    return db
      .prepare(`SELECT 'INSERT INTO ${table} VALUES (' || ${values} || ');' FROM ${table}`)
      .pluck()
      .all()
  }
  const statements = schema.flatMap(({ type, name, sql }) => [
    `${sql};`,
    ...(type === 'table' ? rowsOf(name) : []),
  ])
  db.close()
  return [
    '-- Written by tools/store-fixture.ts, with a scripted model.',
    'PRAGMA journal_mode = WAL;',
    `PRAGMA user_version = ${format};`,
    'BEGIN;',
    ...statements,
    'COMMIT;\n',
  ].join('\n')
}

build()
const directory = await scratchDirectory(cacheDirectory(), 'fixture')
const cwd = join(directory, 'project')
execFileSync('git', ['init', '-q', cwd])
const home = join(directory, 'muster')
const env = {
  ...process.env,
  ...model.env,
  DSH_HOME: join(directory, 'dsh'),
  MUSTER_HOME: home,
  MUSTER_DSH: await selectedHost(),
}
for (const name of Object.keys(plans)) {
  run = spawn(process.execPath, [join(root, 'dist/muster.js'), 'run', `Goal-${name}`, '--apply'], {
    cwd,
    env,
  })
  run.stdout!.resume()
  run.stderr!.pipe(process.stderr)
  await once(run, 'close')
}
await model.close()

const sql = dump(join(home, 'muster.sqlite'))
rmSync(directory, { recursive: true })
if (sql.includes(directory)) throw new Error('The store names a directory of this machine.')
mkdirSync(join(root, 'test/recovery/stores'), { recursive: true })
writeFileSync(join(root, `test/recovery/stores/${format}.sql`), sql)
