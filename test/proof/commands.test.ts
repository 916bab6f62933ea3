// The commands, as built.
import { spawn, spawnSync } from 'node:child_process'
import { once } from 'node:events'
import { writeFileSync } from 'node:fs'
import { createServer } from 'node:http'
import { join } from 'node:path'
import Database from 'better-sqlite3'
import { beforeAll, expect, onTestFinished, test } from 'vitest'
import { createMachine } from 'xstate'
import { newTask, ofMission, range } from '../../proof/moves.ts'
import { chromium } from '../../tools/programs.ts'
import { scratch } from '../support/scratch.ts'
import { Lockstep, recordMission } from './runtime.ts'

const bin = join(import.meta.dirname, '../../dist/muster.js')
const home = scratch()
const env = { ...process.env, MUSTER_HOME: home }
const muster = (...args) => spawnSync(process.execPath, [bin, ...args], { env, cwd: home, encoding: 'utf8' })
const json = (...args) => JSON.parse(muster(...args, '--json').stdout)

function plan(tasks) {
  const file = join(home, `plan-${tasks.length}.json`)
  writeFileSync(
    file,
    JSON.stringify({
      goal: 'g',
      checks: ['npm test'],
      tasks: tasks.map((task) => ({ objective: 'o', ...task })),
    }),
  )
  return file
}
const pair = [{ id: 'a' }, { id: 'b', needs: ['a'], author: 'Bo' }]

beforeAll(async () => {
  await recordMission(home, 'done')
})

test('prove gives its states, its bounds and what it leaves out', () => {
  const { status, stdout } = muster('prove', '--only', 'two apart: success')
  expect(status).toBe(0)
  expect(stdout).toMatch(
    /states {2}two apart: success \(2 tasks, 2 members, 0 reworks\)\n\nNot covered\n.*Exhaustive/s,
  )
  const proof = json('prove', '--only', 'two apart: success')
  expect(proof).toMatchObject({ violations: [], states: expect.any(Number) })
  expect(proof.invariants).toContainEqual(expect.objectContaining({ name: 'rework-is-bounded' }))
})

test('prove --plan says whether it searched or simulated', () => {
  expect(muster('prove', '--plan', plan(pair)).stdout).toContain('Exhaustive: all')
  const large = plan(range(40).map((index) => ({ id: `t${index}` })))
  expect(muster('prove', '--plan', large, '--seed', '5').stdout).toMatch(/steps, seeds 5 to.*simulated/s)
})

test('paths covers one machine', () => {
  const { paths, coverage } = json('paths', 'review')
  expect(coverage).toEqual([{ machine: 'review', transitions: 13, covered: 13, unreachable: [] }])
  expect(paths.flatMap(({ covers }) => covers)).toHaveLength(13)
})

test('graph exports statecharts, and the tasks of a plan or a mission', () => {
  expect(createMachine(JSON.parse(muster('graph', 'task', '--format', 'json').stdout)).id).toBe('task')
  expect(muster('graph').stdout).toMatch(/^stateDiagram-v2\n {2}\[\*\] --> draft/)
  expect(muster('graph', 'review', '--format', 'svg').stdout).toMatch(/^<svg/)
  expect(muster('graph', '--plan', plan(pair)).stdout).toContain('t0 --> t1')
  expect(json('graph', 'tasks', 'done')).toEqual({ tasks: [{ id: 't0', needs: [], state: 'accepted' }] })
})

test('audit passes a sound mission, and names the entry that was edited', async () => {
  expect(muster('audit', 'done')).toMatchObject({
    status: 0,
    stdout: expect.stringContaining('done is sound'),
  })
  await recordMission(home, 'edited')
  const db = new Database(join(home, 'muster.sqlite'))
  db.exec(
    `UPDATE journal SET body = body || ' ' WHERE seq = 4 AND mission = (SELECT key FROM missions WHERE id = 'edited')`,
  )
  db.close()
  expect(muster('audit', 'edited')).toMatchObject({ status: 1, stdout: expect.stringContaining('Entry 4 ') })
})

test.each([
  ['prove --only nothing', '[unknown_scenario]'],
  ['prove --plan absent.yaml', '[unreadable_document]'],
  ['prove --plan absent.yaml --seed x', '[usage]'],
  ['paths team', 'mission, task, attempt, review'],
  ['graph task --format png', 'stately, json, mermaid, svg'],
  ['graph task done', '[usage]'],
  ['graph tasks done --format stately', '[usage]'],
  ['audit absent', '[unknown_mission]'],
  ['inspect done --inspector nowhere', '[usage]'],
])('muster %s exits 2 and says why', (args, why) => {
  expect(muster(...args.split(' '))).toMatchObject({ status: 2, stderr: expect.stringContaining(why) })
})

test('inspect feeds a running mission to an inspector in the browser', async () => {
  // Stands in for Stately's page: it says that it is connected, and reports each event that it gets.
  const received = []
  const inspector = createServer((request, response) => {
    const event = new URL(request.url, 'http://localhost').searchParams.get('event')
    if (event) received.push(JSON.parse(event))
    response.writeHead(200, { 'content-type': 'text/html' }).end(`<script>
      addEventListener('message', ({ data }) => fetch('/?event=' + encodeURIComponent(JSON.stringify({ ...data, definition: data.definition?.length }))))
      parent.postMessage({ type: '@statelyai.connected' }, '*')
    </script>`)
  })
  await once(inspector.listen(0, '127.0.0.1'), 'listening')
  const run = new Lockstep(home, 'live')
  run.send(ofMission({ type: 'launch', team: 2, criteria: 0, tasks: [newTask()] }))
  await run.compare()

  const address = `http://127.0.0.1:${inspector.address().port}/`
  const server = spawn(process.execPath, [bin, 'inspect', 'live', '--inspector', address], { env })
  const url = String(await once(server.stdout, 'data')).trim()
  const onlyLoopback = '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1'
  const flags = ['--headless', '--no-sandbox', '--no-proxy-server', '--remote-debugging-pipe', onlyLoopback]
  const browser = spawn(chromium(), [...flags, `--user-data-dir=${scratch()}`, url], {
    stdio: ['ignore', 'ignore', 'ignore', 'pipe', 'pipe'],
  })
  onTestFinished(async () => {
    await Promise.all([browser, server].map((child) => child.kill() && once(child, 'exit')))
    inspector.close()
    run.store.close()
  })
  const got = (fields) => expect.poll(() => received).toContainEqual(expect.objectContaining(fields))

  await got({ type: '@xstate.actor', sessionId: 'task/0', name: 'task', definition: expect.any(Number) })
  await got({ type: '@xstate.event', sourceId: 'mission', sessionId: 'task/0' })
  run.send(ofMission({ type: 'pause' }))
  await got({ sessionId: 'mission', snapshot: expect.objectContaining({ value: { active: 'paused' } }) })
  expect((await fetch(new URL('/events', url))).status).toBe(404)
})
