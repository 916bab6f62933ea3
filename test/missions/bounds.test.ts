import { expect, test } from 'vitest'
import { bash, call, say } from '../../tools/scripted-model.ts'
import { hang, project, steps, submit, task } from '../support/project.ts'

test('repairs end after two, and a final check that cannot run is nobody’s fault', async () => {
  // Each of these breaks the check of another accepted task.
  const edits = { last: 'mv a.txt last.txt', 'repair-1': 'mv b.txt a.txt', 'repair-2': 'mv c.txt b.txt' }
  const p = await project({
    script(request) {
      if (request.role === 'work' && edits[request.task])
        return steps(request, bash(edits[request.task]), submit())
    },
  })
  const first = ['a', 'b', 'c']
  const { code, json } = await p.run({
    tasks: [...first.map((id) => task(id)), task('last', { needs: first })],
  })
  expect(code).toBe(1)
  expect(json.tasks.map(({ id, state }) => [id, state])).toEqual(
    [...first, ...Object.keys(edits)].map((id) => [id, 'accepted']),
  )
  expect(json.notices).toMatchObject([
    { code: 'check_failing', message: expect.stringContaining('repairs are used up') },
  ])

  await p.decide('amend', { changes: { checks: ['no-such-program --verify'] } })
  const asked = p.model.requests.length
  expect((await p.resume()).json.notices).toMatchObject([
    { code: 'check_faulted', message: expect.stringContaining('no-such-program') },
  ])
  expect(p.model.requests).toHaveLength(asked)
})

test('a burst of notices wakes the primary once while the mission runs, and it can stop the mission', async () => {
  const needy = ['x', 'y', 'z'].map((id) => task(id, { needs: ['first'] }))
  const p = await project({
    script(request) {
      const { role, lastMessage } = request
      if (role !== 'primary') return hang(request)
      if (lastMessage.includes('Write the files'))
        return call('swarm_launch', { goal: 'Files', tasks: [task('first'), task('busy'), ...needy] })
      return lastMessage.includes('needs a decision')
        ? call('swarm_control', { action: 'stop', reason: 'It is pointless now.' })
        : say('I stopped it.')
    },
  })
  const run = p.start('run', 'Write the files', '--json')
  await expect.poll(() => p.asked('work').length).toBe(2)
  await p.decide('cancel', { task: 'first' })
  const { json, stderr } = await run.ended
  expect(json.state).toBe('stopped')
  expect(stderr.match(/I stopped it\./g)).toHaveLength(1)
  const wakes = p.asked('primary').filter(({ lastMessage }) => lastMessage.startsWith('Muster mission'))
  expect(wakes.map(({ lastMessage }) => lastMessage.match(/\[prerequisite_cancelled\]/g).length)).toEqual([3])
})
