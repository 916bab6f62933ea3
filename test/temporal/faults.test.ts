import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { bash } from '../../tools/scripted-model.ts'
import { hang, steps, submit, task } from '../support/project.ts'
import { git } from '../support/repository.ts'
import { scratch } from '../support/scratch.ts'
import { cluster, runningActivities, server } from './cluster.ts'

/** Long enough for a busy machine's heartbeats, and short enough to wait for. */
const remote = { lostAfterSeconds: 8 }

/** The first author of `a` writes half and then gets `stall`. Whoever is handed that half finishes it. */
const halfDone = (stall) => (request) => {
  if (request.role !== 'work' || request.task !== 'a') return undefined
  if (request.assignment.includes('holds the work so far'))
    return steps(request, bash('echo "second half" >> a.txt'), submit())
  return request.step === 0 ? bash('echo "first half" > a.txt') : stall(request)
}

const whole = 'first half\nsecond half'

test('another worker goes on from what a killed one had saved', async () => {
  const team = await cluster({ remote, script: halfDone(hang) })
  const doomed = await team.worker('doomed')
  const mission = team.begin({ tasks: [task('a'), task('b', { needs: ['a'] })] })
  await expect.poll(() => team.savedFile('a.txt')).toBe('first half')
  doomed.signal('SIGKILL')
  await team.worker('heir')

  const end = await mission.ended
  const result = await team.expectOneResultEach(end)
  expect(result('a.txt')).toBe(whole)
  // The request that died with the worker was sent, so it counts.
  expect(end.json.usage.requests).toBe(team.model.requests.length)
})

test('frozen workers that answer late change nothing, during the mission or after it', async () => {
  const [frozen, thawed] = [Promise.withResolvers(), Promise.withResolvers()]
  const late = halfDone(() => frozen.promise.then(() => [bash('echo late > a.txt'), submit('Late.')]))
  const team = await cluster({
    remote,
    script(request) {
      const { role, task: id, step, session } = request
      if (role !== 'work' || id === 'a') return late(request)
      // The first author of b stalls after one step. The second holds the mission open until the thaw.
      if (session === team.asked('work', 'b')[0].session) return step === 0 ? bash('ls') : hang(request)
      return step === 1 ? thawed.promise.then(() => submit()) : undefined
    },
  })
  const [early, last] = await Promise.all([team.worker('early'), team.worker('last', { on: 'other' })])
  const mission = team.begin({ members: 5, tasks: [task('a'), task('b', { queue: 'other' })] })
  await expect.poll(() => team.savedFile('a.txt')).toBe('first half')
  await expect.poll(() => [team.asked('work', 'a').length, team.asked('work', 'b').length]).toEqual([2, 2])
  for (const worker of [early, last]) worker.signal('SIGSTOP')
  frozen.resolve()
  await Promise.all([team.worker('heir'), team.worker('other-heir', { on: 'other' })])
  await expect.poll(() => mission.output.stderr, { timeout: 120_000 }).toContain('a: merged')
  const asked = team.asked('work', 'a').length
  early.signal('SIGCONT')
  await expect.poll(() => early.output.stderr).toMatch(/work a: (?!started)/)
  thawed.resolve()

  const end = await mission.ended
  const result = await team.expectOneResultEach(end)
  expect(result('a.txt')).toBe(whole)
  expect(end.stderr).not.toContain('Late.')
  expect(team.asked('work', 'a')).toHaveLength(asked)

  // This one has files to save when it wakes, and nobody is left to remove them from the remote.
  const [, directory] = /Your directory: (.+)/.exec(team.asked('work', 'b')[0].assignment)
  writeFileSync(join(directory, 'b.txt'), 'unsaved')
  last.signal('SIGCONT')
  await expect.poll(() => last.output.stderr).toMatch(/work b: (?!started)/)
  expect(git(team.hub, 'cat-file', '-p', git(directory, 'hash-object', 'b.txt'))).toBe('unsaved')
  expect(team.refs()).toEqual([])
})

test('a resumed mission cancels what its killed coordinator had started, and picks up the work', async () => {
  // The first run of this check lasts until it is ended, and holds the worker's one slot.
  const killed = join(scratch(), 'killed')
  const files = { 'slow.sh': `test -f ${killed} || sleep 600\n` }
  const team = await cluster({ files, script: halfDone(hang) })
  const worker = await team.worker('one')
  const checks = ['sh slow.sh']
  const first = team.begin({ checks, tasks: [task('a')] })
  await expect.poll(() => team.savedFile('a.txt')).toBe('first half')
  const { id } = await team.status()
  await expect.poll(() => runningActivities(id)).toContainEqual(expect.stringContaining('/check/'))
  await expect.poll(() => worker.output.stderr).toContain('slow.sh`: started')
  first.child.kill('SIGKILL')
  await first.ended
  writeFileSync(killed, '')

  const result = await team.expectOneResultEach(await team.resume())
  expect(result('a.txt')).toBe(whole)
  expect(team.asked('work', 'a')[1].signal.aborted).toBe(true)
  await expect.poll(() => runningActivities(id)).toEqual([])
})

test('a mission outlasts a restart of the server, and repeats no request', async () => {
  const down = Promise.withResolvers()
  const team = await cluster({ script: halfDone(() => down.promise.then(() => submit())) })
  await team.worker('one')
  const mission = team.begin({ tasks: [task('a'), task('b', { needs: ['a'] })] })
  await expect.poll(() => team.asked('work', 'a')).toHaveLength(2)
  await server.kill()
  down.resolve()
  // The submission has reached the Git remote, so the worker is trying to report it.
  await expect.poll(() => team.refs().filter((ref) => !ref.includes('progress'))).toHaveLength(2)
  await server.start()

  const result = await team.expectOneResultEach(await mission.ended)
  expect(result('a.txt')).toBe('first half')
  expect(team.asked('work', 'a')).toHaveLength(2)
})
