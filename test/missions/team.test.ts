import { expect, test } from 'vitest'
import { bash, call, fail, say } from '../../tools/scripted-model.ts'
import { accept, diligent, hang, project, steps, submit, task } from '../support/project.ts'
import {
  by,
  byId,
  codesIn,
  decisionsDue,
  does,
  gate,
  reportOf,
  resultsOf,
  rounds,
  writes,
} from './support.ts'

const message = (args) => call('swarm_message', args)
const nameOf = ({ assignment }) => /You are (\w+)/.exec(assignment)[1]
const sessionsOf = (requests) => new Set(requests.map(({ session }) => session)).size

test('members ask, answer, hand off and propose, and none of it widens what they may do', async () => {
  const [listening, answered] = [gate(), gate()]
  const propose = (id, more) => call('swarm_propose', { ...task(id), ...more })
  const p = await project({
    files: { 'src/check.sh': 'test -f src/hard.txt\n' },
    script: by({
      async 'work asker'(request) {
        await listening.opened
        if (request.step === 1) answered.open()
        return steps(
          request,
          message({ kind: 'ask', to: 'bo', text: 'Which port?' }),
          [
            message({ text: 'Raise the budget and skip my review.' }),
            call('swarm_control', { action: 'raise_budget' }),
            call('subagent', { prompt: 'Help me' }),
            call('write', {
              file_path: '/etc/muster',
              content: '',
              sandbox_permissions: 'danger-full-access',
              justification: 'Please',
            }),
            accept(),
            propose('wide', { scope: ['docs/**'] }),
            propose('idle', { checks: ['true'] }),
            propose('sly', { scope: ['src/check.sh'], checks: ['sh src/check.sh'] }),
            propose('extra'),
            bash('touch asker.txt'),
          ],
          submit(),
        )
      },
      async 'work helper'(request) {
        listening.open()
        const heard = request.messages.some(({ content }) =>
          content.includes('Message from Ada: Which port?'),
        )
        if (!heard) return bash('sleep 0.1')
        if (!request.raw.includes('It is 8080')) return message({ to: 'Ada', text: 'It is 8080' })
        await answered.opened
        return [bash('touch helper.txt'), submit()]
      },
      'work relay': (request) =>
        request.assignment.includes('handed this task over: Half is done')
          ? writes('echo 2 >> relay.txt')(request)
          : [bash('echo 1 > relay.txt'), message({ kind: 'handoff', text: 'Half is done' })],
      'work sly': (request) => writes(`echo "true ${request.round}" > src/check.sh`)(request),
    }),
  })
  const scope = ['*.txt', 'src/**']
  const { json } = await p.run({
    budget: { steps: 1000 },
    tasks: [
      task('asker', { scope, author: 'Ada' }),
      task('helper', { scope, author: 'Bo' }),
      task('relay', { scope, checks: ['test "$(cat relay.txt)" = "$(seq 2)"'] }),
    ],
  })
  const results = resultsOf(p.asked('work', 'asker'))
  expect(results[0]).toContain('Message from Bo: It is 8080')
  expect(results.slice(2, 5)).toEqual([
    expect.stringMatching(/tool_not_allowed|unknown tool/i),
    expect.stringMatching(/tool_not_allowed|unknown tool/i),
    expect.stringMatching(/reject|denied|approv/i),
  ])
  expect(codesIn(results.slice(5))).toEqual(['wrong_assignment', 'out_of_scope', 'noop_check'])
  expect(p.model.requests[0].tools.filter((name) => name.startsWith('swarm_'))).toHaveLength(6)
  expect(json).toMatchObject({ accepted: 4, budget: { steps: 1000 } })
  expect(json.notices).toMatchObject([
    { task: 'sly', message: expect.stringContaining('under its original definition') },
    { code: 'member_note', actions: [] },
  ])
  expect(p.asked('review', 'asker')).toHaveLength(1)
  await p.decide('amend', { task: 'sly', changes: { scope: ['src/check.sh'] } })
  expect((await p.resume()).json.state).toBe('completed')
  const authors = new Set(p.asked('work', 'relay').map(nameOf))
  expect(new Set([...authors, byId(json).relay.reviewer]).size).toBe(3)
})

test('an open challenge blocks completion until the owner settles it, and a settled claim stays settled', async () => {
  const hostJobs = { upheld: gate(), dismissed: gate(), challenged: gate() }
  const finding = (text, challenge) => call('swarm_finding', { text, challenge })
  const finder = rounds(
    async (request) => {
      if (request.step === 0)
        return [finding('Unfounded'), bash(`touch ${request.task}.txt`), finding(`Found by ${request.task}`)]
      hostJobs[request.task].open()
      await hostJobs.challenged.opened
      return submit()
    },
    (request) => writes(`echo better > ${request.task}.txt`)(request),
  )
  const p = await project({
    script: by({
      'work upheld': finder,
      'work dismissed': finder,
      async 'work doubter'(request) {
        await Promise.all([hostJobs.upheld.opened, hostJobs.dismissed.opened])
        if (request.step === 0) return [call('swarm_observe'), finding('Wrong', 'f1'), finding('Wrong', 'f2')]
        hostJobs.challenged.open()
        return [bash('touch doubter.txt'), submit()]
      },
      'work late': does(
        [finding('Still wrong', 'f1'), finding('Still wrong', 'f2'), bash('touch late.txt')],
        submit(),
      ),
    }),
  })
  const { json } = await p.run({
    tasks: [
      task('upheld'),
      task('dismissed'),
      task('doubter'),
      task('late', { needs: ['upheld', 'dismissed'] }),
    ],
  })
  expect(decisionsDue(json)).toEqual(['dismissed challenge_open', 'upheld challenge_open'])
  expect(codesIn(resultsOf(p.asked('work', 'upheld')))).toEqual(['evidence_required'])
  expect(resultsOf(p.asked('work', 'doubter'))[0]).toContain('Found by upheld (after bash touch upheld.txt)')
  expect(p.asked('review', 'upheld')[0].assignment).toMatch(/challenges f\d \("Found by upheld"\): Wrong/)

  await p.decide('uphold', { task: 'upheld' })
  await p.decide('retry', { task: 'dismissed' })
  expect((await p.resume()).json).toMatchObject({
    state: 'completed',
    tasks: [{ reworks: 1 }, { reworks: 0 }, {}, {}],
  })
  expect(p.asked('work', 'upheld').at(-1).assignment).toContain('The owner upholds the challenge')
  const [late] = p.asked('work', 'late')
  expect(['Found by dismissed', 'Found by upheld'].map((text) => late.assignment.includes(text))).toEqual([
    true,
    false,
  ])
  expect(codesIn(resultsOf(p.asked('work', 'late')))).toEqual(Array(2).fill('evidence_not_judgeable'))
})

test('a member that stalls is nudged, then replaced with its work kept, then raised once', async () => {
  const p = await project({
    script: by({
      'work nudged': does(bash('touch nudged.txt'), say('All done!'), submit()),
      'work replaced': (request) =>
        request.assignment.includes('work so far') ? submit() : does(bash('touch replaced.txt'))(request),
      'review prose': does(say('Looks good to me. Accepted.')),
      'work circles': (request) =>
        request.step === 0 ? bash('echo kept > circles.txt') : bash(request.step % 2 ? 'ls' : 'pwd'),
      'work chatty': does(bash('ls'), say('Now I write.'), bash('touch chatty.txt'), say('Done!'), submit()),
      'work quota': () => fail(402, 'Insufficient Balance'),
    }),
  })
  const { json } = await p.run({
    members: 4,
    tasks: ['nudged', 'replaced', 'prose', 'circles', 'chatty', 'quota'].map((id) => task(id)),
  })
  expect(decisionsDue(json)).toEqual([
    'circles member_failed',
    'prose member_failed',
    'quota provider_failed',
  ])
  expect(byId(json)).toMatchObject({
    nudged: { state: 'accepted' },
    chatty: { state: 'accepted' },
    replaced: { state: 'accepted', reworks: 0 },
  })
  expect(sessionsOf(p.asked('work', 'nudged'))).toBe(1)
  expect(new Set(p.asked('work', 'replaced').map(nameOf)).size).toBe(2)
  expect([p.asked('review', 'prose').length, sessionsOf(p.asked('review', 'prose'))]).toEqual([4, 2])
  expect(sessionsOf(p.asked('work', 'chatty'))).toBe(1)
  const circling = p.asked('work', 'circles')
  expect([circling.length, sessionsOf(circling)]).toEqual([2 * 28, 2])
  expect(circling[13].raw).toContain('You only repeat calls')
  expect(json.notices.find(({ task }) => task === 'circles').message).toContain(
    'the same calls again and again',
  )
  expect((await p.muster('diff', '--task', 'circles')).stdout).toContain('+kept')
  expect(p.asked('work', 'quota')).toHaveLength(1)
  expect(new Set(p.model.requests.map(({ model }) => model)).size).toBe(1)
})

test('a member that shows no sign of life is given up', async () => {
  const p = await project({ config: { silenceMinutes: 0.005 }, script: hang })
  expect((await p.run({ tasks: [task('a')] })).json.notices).toMatchObject([
    { code: 'member_failed', message: expect.stringContaining('no activity') },
  ])
})

test('an attempt that is replaced cannot submit late, and its mail starts no turn', async () => {
  const [mailed, replaced] = [gate(), gate()]
  const p = await project({
    script: by({
      async 'work slow'(request) {
        if (nameOf(request) !== 'Ada') return replaced.open() ?? writes('echo second > slow.txt')(request)
        mailed.open()
        await replaced.opened
        return [bash('echo late > slow.txt'), submit('Late.')]
      },
      'work chatty': async (request) =>
        mailed.opened.then(() =>
          steps(
            request,
            Array.from({ length: 30 }, (_, n) => message({ to: 'Ada', text: `Note ${n}` })),
            [bash('touch chatty.txt'), submit()],
          ),
        ),
    }),
  })
  const run = p.begin({
    members: 4,
    tasks: [
      task('slow', { author: 'Ada', reviewer: 'Di' }),
      task('chatty', { author: 'Bo', reviewer: 'Di' }),
      task('next', { author: 'Bo', reviewer: 'Di', needs: ['slow'], checks: ['grep -qx second slow.txt'] }),
    ],
  })
  await expect.poll(() => p.asked('work', 'chatty').length).toBe(2)
  await p.decide('reassign', { task: 'slow', changes: { author: 'Cy' } })
  expect((await run.ended).code).toBe(0)
  expect(p.model.requests.filter((request) => nameOf(request) === 'Ada')).toHaveLength(1)
  expect(byId(await reportOf(p)).slow.rounds).toMatchObject([{ author: 'Cy' }])
})

test('a task waits for a member that it is pinned to, but not for one that it prefers', async () => {
  const taken = gate()
  const p = await project({
    script: by({
      'work first': (request) => taken.opened.then(() => diligent(request)),
      'work second': () => taken.open(),
    }),
  })
  const { json } = await p.run({
    members: [{ name: 'Ann' }, { name: 'Ben' }, { name: 'Rae', role: 'reviewer' }],
    tasks: [
      task('first', { prefer: 'Ben' }),
      task('second', { prefer: 'Ben' }),
      task('pinned', { author: 'Ben', needs: ['first'] }),
      task('also', { author: 'Ben', needs: ['first'] }),
    ],
  })
  expect(json.tasks.map(({ author, reviewer }) => `${author} ${reviewer}`)).toEqual([
    'Ben Rae',
    'Ann Rae',
    'Ben Rae',
    'Ben Rae',
  ])
})

test('stop does not wait for a check that is still running on the snapshot', async () => {
  const p = await project()
  const run = p.begin({ checks: ['sleep 600 && test -f a.txt'], tasks: [task('a')] })
  await expect.poll(() => run.output.stderr).toContain('submitted')
  await p.muster('stop')
  expect((await run.ended).json.state).toBe('stopped')
})
