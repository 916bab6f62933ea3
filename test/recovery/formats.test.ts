// A fixture stays as it is once its format has been released: every later release must open it.
import { mkdirSync, readFileSync } from 'node:fs'
import { expect, test } from 'vitest'
import { format as current } from '../../persistence/schema.ts'
import { project } from '../support/project.ts'
import { database } from './support.ts'

test.each(Array.from({ length: current }, (_, index) => index + 1))(
  'a store of format %i is listed, reported, steered and audited',
  async (format) => {
    const p = await project()
    mkdirSync(p.home, { recursive: true })
    database(p).exec(readFileSync(new URL(`stores/${format}.sql`, import.meta.url), 'utf8'))

    const [killed, completed] = (await p.muster('list', '--all', '--json')).json.missions
    expect(await p.status(completed.id)).toMatchObject({
      state: 'completed',
      tasks: [
        { id: 'first', state: 'accepted', reworks: 1 },
        { id: 'second', state: 'accepted', reworks: 0 },
      ],
      usage: { requests: 9 },
      delivery: { how: 'applied', files: 2 },
    })
    expect((await p.muster('report', completed.id)).stdout).toMatch(/Write two files[^]*test -f second\.txt/)

    expect(await p.status(killed.id)).toMatchObject({
      state: 'running',
      tasks: [{ state: 'accepted' }, { state: 'working' }],
    })
    expect((await p.muster('pause', killed.id)).code).toBe(0)
    expect(await p.status(killed.id)).toMatchObject({
      state: 'paused',
      tasks: [{ state: 'accepted' }, { state: 'ready' }],
      usage: { unknown: 1 },
    })
    for (const { id } of [killed, completed])
      expect((await p.muster('audit', id, '--json')).json).toMatchObject({ ok: true })
  },
)
