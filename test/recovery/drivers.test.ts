import { randomUUID } from 'node:crypto'
import { existsSync, globSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { bash, call, say } from '../../tools/scripted-model.ts'
import { isRunning } from '../dsh/rig/rig.ts'
import { musterPatch, withoutBubblewrap } from '../support/host.ts'
import { hang, project, steps, task } from '../support/project.ts'
import { git } from '../support/repository.ts'
import { webProfile } from '../support/web-profile.ts'
import { database, directoryOf, halfDone, hostOf, inHalves, kill, refused } from './support.ts'

test('a web host and two runs share a store, and the host takes over what has no driver', async () => {
  const firstHost = Promise.withResolvers()
  const p = await project({
    async script(request) {
      if (request.role === 'primary' && request.lastMessage.includes('Make the web file'))
        return call('swarm_launch', { goal: 'From the web', tasks: [task('web')] })
      if (request.task !== 'lives') return inHalves(request)
      return firstHost.promise
    },
  })
  const startWeb = () => webProfile(p, '--patch', p.save(musterPatch))
  const idOf = ({ output }) => /Mission (\S+)/.exec(output.stderr)[1]
  const stateOf = async (id) => (await p.status(id)).state

  // All three create the store at once.
  const [dies, lives] = [p.begin({ tasks: [task('dies')] }), p.begin({ tasks: [task('lives')] })]
  const web = await startWeb()
  const owner = await web.converse(p.root)
  await web.command(owner, '/agent-swarm Make the web file')
  await Promise.all([halfDone(p, 'web'), halfDone(p, 'dies')])
  await expect.poll(() => p.asked('work', 'lives')).toHaveLength(1)

  await kill(dies)
  await expect.poll(() => stateOf(idOf(dies)), { interval: 500 }).toBe('completed')
  expect(p.asked('work', 'lives')).toHaveLength(1)
  await web.stop('SIGKILL')
  firstHost.resolve()
  expect((await lives.ended).code).toBe(0)
  expect(p.asked('work', 'web')).toHaveLength(2)

  const again = await startWeb()
  const { missions } = (await p.muster('list', '--json')).json
  const owned = missions.find(({ goal }) => goal === 'From the web').id
  await expect
    .poll(() => p.status(owned), { interval: 500 })
    .toMatchObject({ state: 'completed', driven: false })
  await again.prompt(owner, 'How did it go?')
  await expect.poll(() => p.asked('primary')).toHaveLength(2)
  expect(p.asked('primary')[1].raw).toMatch(/It is complete.*How did it go/)
  for (const id of [idOf(dies), owned]) expect((await p.muster('apply', id)).code).toBe(0)
  expect([p.read('dies.txt'), p.read('web.txt')]).toEqual(['half\nwhole\n', 'half\nwhole\n'])
})

test('a driver that hangs keeps its mission; once it is dead, one of two resumes takes over', async () => {
  const p = await project({ script: inHalves })
  const run = p.begin({ tasks: [task('a')] })
  await halfDone(p, 'a')
  process.kill(hostOf(run), 'SIGSTOP')
  const waiting = database(p).prepare('SELECT count(*) FROM requests WHERE reply IS NULL').pluck()
  const resumes = []
  try {
    expect(JSON.parse((await p.muster('clean', '--json')).stdout).busy).toHaveLength(1)
    // Its sender gives up, so this must not stop the next driver.
    const stop = p.start('stop')
    await expect.poll(() => waiting.get()).toBe(1)
    stop.child.kill('SIGINT')
    resumes.push(p.resume('--apply'), p.resume('--apply'))
    await expect.poll(() => waiting.get()).toBe(3)
  } finally {
    await kill(run)
  }
  for (const { code, stderr } of await Promise.all(resumes)) expect(code, stderr).toBe(0)
  expect(p.read('a.txt')).toBe('half\nwhole\n')
  expect(p.model.requests).toHaveLength(5)
})

test('clean after a kill ends a leftover process, and resume goes on without its writes', async () => {
  // It slips past the watch on its command, as one does whose watcher is killed with the host.
  const mark = randomUUID()
  const leftover = `unset \${!MUSTER_COMMAND_@}
    setsid bash -c 'echo ${mark} > .git/begun; for _ in {1..3000}; do echo > "$PWD/late.log"; sleep 0.1; done' &> /dev/null &
    until test -s .git/begun; do sleep 0.05; done; echo half > a.txt`
  const p = await project({
    files: { '.gitignore': '*.log\n' },
    env: withoutBubblewrap(), // Which would end the process itself.
    script(request) {
      if (request.role === 'work' && request.round === 1 && request.step === 0) return bash(leftover)
      return inHalves(request)
    },
  })
  const run = p.begin({ tasks: [task('a', { checks: ['test ! -e late.log'] })] })
  await halfDone(p, 'a')
  await kill(run)
  const directory = directoryOf(p.asked('work')[0])
  expect(await isRunning(mark)).toBe(true)
  const refs = git(p.root, 'for-each-ref')
  rmSync(join(directory, '.git'), { recursive: true })

  expect((await p.muster('clean', '--json')).json).toMatchObject({ freed: [{}], kept: [] })
  expect([await isRunning(mark), existsSync(directory)]).toEqual([false, false])
  expect((await p.resume('--apply')).code).toBe(0)
  expect([p.read('a.txt'), git(p.root, 'for-each-ref')]).toEqual(['half\nwhole\n', refs])
})

test('no member starts a task afresh while its earlier work cannot be saved', async () => {
  const p = await project({ script: inHalves })
  const run = p.begin({ tasks: [task('a')] })
  await halfDone(p, 'a')
  await kill(run)
  const [record] = globSync(`${p.home}/repositories/*/missions/**/member-*/state.json`)
  const sound = readFileSync(record)
  writeFileSync(record, 'damaged')

  expect((await p.resume()).json).toMatchObject({
    state: 'blocked',
    notices: [{ message: expect.stringContaining(directoryOf(p.asked('work')[0])) }],
  })
  expect(await p.muster('clean', '--json')).toMatchObject({
    code: 1,
    json: { kept: [{ code: 'workspace_kept' }] },
  })
  expect(p.model.requests).toHaveLength(2)
  writeFileSync(record, sound)
  expect((await p.resume('--apply')).code).toBe(0)
  expect(p.read('a.txt')).toBe('half\nwhole\n')
})

test('a submission outlives its directory and its host, and a primary that was cut off is asked again', async () => {
  let cutOff = false
  const p = await project({
    script(request) {
      const { role, lastMessage } = request
      if (role === 'review' && !cutOff)
        return steps(request, call('swarm_message', { kind: 'escalate', text: 'Is one line enough?' }))
      if (role !== 'primary') return undefined
      if (lastMessage.includes('Make a file')) return call('swarm_launch', { goal: 'A', tasks: [task('a')] })
      if (!lastMessage.includes('needs a decision')) return say('Noted.')
      return cutOff ? call('swarm_control', { action: 'answer', task: 'a', reason: 'Yes.' }) : hang(request)
    },
  })
  const run = p.start('run', 'Make a file')
  await expect.poll(() => p.asked('primary')).toHaveLength(2)
  const told = database(p).prepare(`SELECT count(*) FROM journal WHERE body LIKE '%"type":"told"%'`).pluck()
  await expect.poll(() => told.get()).toBe(1)
  await kill(run)
  cutOff = true
  await p.muster('clean')
  expect(await p.status()).toMatchObject({ state: 'blocked', accepted: 0 })
  expect(await p.muster('apply')).toMatchObject(refused('not_completed'))

  const { code, stderr } = await p.resume('--apply')
  expect(code, stderr).toBe(0)
  expect([p.read('a.txt'), p.asked('work').length]).toEqual(['1\n', 2])
})
