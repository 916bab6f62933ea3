// Green must describe what is delivered, and red must come from the work.
import { once } from 'node:events'
import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { task } from '../support/project.ts'
import { makeRepository } from '../support/repository.ts'
import { diligent, intercept, rig, said } from '../support/rig.ts'

/** `b` breaks the check of `a`, which only the final checks find. */
const broken = [
  task('a', { scope: ['a.txt'], checks: ['test ! -f b.txt'] }),
  task('b', { scope: ['b.txt'], needs: ['a'] }),
]

test.each([
  ['ahead of their turn', 1],
  ['in their turn', 2],
])(
  'a setup that is amended while the final checks run %s has them run again under it',
  async (_, hanging) => {
    const r = await rig()
    const hung = Promise.withResolvers()
    const lines = []
    let finalRuns = 0
    intercept(r, async ({ line, directory }, signal) => {
      lines.push(line)
      if (line !== 'test -f a.txt' || !existsSync(join(directory, 'b.txt')) || ++finalRuns > hanging) return
      if (finalRuns < hanging) return { exitCode: 1, output: '' }
      hung.resolve()
      await once(signal, 'abort')
    })
    const id = await r.launch({ tasks: [task('a'), task('b', { needs: ['a'] })] })
    await hung.promise
    await r.decide(id, { action: 'amend', changes: { setup: 'test -d .' } })
    expect((await r.rested(id)).state).toBe('completed')
    expect(lines.slice(lines.indexOf('test -d .'))).toEqual(
      expect.arrayContaining(['test -f a.txt', 'test -f b.txt']),
    )
  },
)

test("a repair stays within the mission's scopes", async () => {
  let reply
  const r = await rig(async ({ task: id, write, call }) => {
    if (id !== 'repair-1') return undefined
    write('deploy.yml')
    reply = await call('swarm_submit', { summary: 'Mended.' })
    return said()
  })
  await r.rested(await r.launch({ tasks: broken }))
  expect(reply.text).toMatch(/\[out_of_scope\].*a\.txt.*b\.txt.*deploy\.yml/)
})

test("replacing a member's proposal does not let it rewrite a check", async () => {
  const root = makeRepository({ 'check.sh': 'test -f never.txt\n' })
  const proposal = { id: 'gut', objective: 'Relax it', scope: ['check.sh'], checks: ['sh check.sh'] }
  const r = await rig(
    async (turn) => {
      if (turn.kind !== 'work') return undefined
      if (turn.task === 'a') return turn.call('swarm_propose', proposal).then(() => diligent(turn))
      turn.write('check.sh', `exit 0 # ${r.turns.length}\n`)
      return turn.call('swarm_submit', { summary: 'Relaxed.' }).then(() => said())
    },
    { root },
  )
  const id = await r.launch({ tasks: [task('a')] })
  expect((await r.rested(id)).tasks[1]).toMatchObject({ id: 'gut', cause: 'rework_exhausted' })
  await r.decide(id, { action: 'replace', task: 'gut' })
  expect((await r.rested(id)).tasks[2]).toMatchObject({ id: 'gut-2', cause: 'rework_exhausted' })
})

test('a probe of the search for a culprit that could not run blames no merge', async () => {
  const r = await rig()
  intercept(r, ({ line, directory }) => {
    const has = (name) => existsSync(join(directory, name))
    if (line === 'test ! -f c.txt' && has('b.txt') && !has('c.txt')) throw new Error('No sandbox')
  })
  const tasks = [
    task('a', { checks: ['test ! -f c.txt'] }),
    task('b', { needs: ['a'] }),
    task('c', { needs: ['b'] }),
  ]
  const end = await r.rested(await r.launch({ tasks }))
  expect(end.tasks).toHaveLength(3)
  expect(end.notices).toMatchObject([
    { code: 'check_faulted', message: expect.stringContaining('No sandbox') },
  ])
})
