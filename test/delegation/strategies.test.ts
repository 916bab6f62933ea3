import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { fail, say } from '../../tools/scripted-model.ts'
import { stage, text } from '../config/fixtures.ts'
import { hang } from '../support/project.ts'
import { idIn, result, review, textOf, until, webHost } from './web-host.ts'

const stairs = (advancement) => ({
  description: 'Step by step.',
  cohort: 'pair',
  stages: [stage('plan', 'planner'), stage('check', 'checker', [text('plan')])],
  advancement: {
    kind: 'stair-step',
    plannerMember: 'planner',
    verifierMember: 'checker',
    maxMilestones: 3,
    ...advancement,
  },
  completion: text('check'),
  limits: { maxAgents: 2, maxConcurrent: 1, deadlineMs: 600_000, maxOutputBytes: 1000 },
  memberFailure: 'fail',
})

const host = await webHost({
  enableStrategies: true,
  enableDurableRuns: true,
  durableRunPolicy: { maxStartsPerActivation: 4 },
  cohorts: {
    pair: {
      description: 'Two.',
      members: { planner: { specialist: 'deep' }, checker: { specialist: 'quick' } },
    },
  },
  strategies: { careful: stairs({}), brisk: stairs({ advancement: 'continuous' }) },
})

const run = (strategy, more) => ({ kind: 'strategy', strategy, objective: 'Count the fish.', ...more })
const taskOf = ({ session }) => Number(session.split('-').at(-1))
const outcomes = (talk) => talk.runs()[0].receipts.map(({ outcome }) => outcome)
const refused = fail(401, 'Bad key')

describe('a strategy', () => {
  test('hands each stage its inputs, and returns the last artifact', async () => {
    const talk = await host.talk((request) =>
      taskOf(request) === 0 ? say('Twelve fish.') : result(review()),
    )
    const reply = await talk.legion(run('independent-review'))
    expect(JSON.parse(reply.split('\n')[0])).toEqual(review())
    expect(reply).toMatch(/- execute \(deep\): completed.*\n- review: completed/)
    expect(talk.delegates[1].lastMessage).toMatch(/Count the fish\.[^]*Twelve fish\./)
    expect((await talk.tool()).parameters.properties.strategy.enum).toHaveLength(5)
  })

  test('fans out side by side, and goes on without a member that it can spare', async () => {
    const talk = await host.talk(async (request) => {
      await until(() => talk.delegates.length >= 3)
      return taskOf(request) === 1 ? refused : say(`Finding ${taskOf(request)}.`)
    })
    expect(await talk.legion(run('research-panel'))).toMatch(/^Finding 3\./)
    expect(talk.delegates[3].lastMessage).toMatch(/Finding 0\.[^]*Finding 2\.[^]*1 of the 3 agents/)
    expect(outcomes(talk)).toEqual(['completed', 'failed', 'completed', 'completed'])
  })

  test('fails with too few members, and a resume repeats only what is missing', async () => {
    const talk = await host.talk((request) => (taskOf(request) === 0 ? say('One.') : refused))
    expect(await talk.legion(run('research-panel', { limits: { maxConcurrent: 1 } }))).toMatch(
      /^\[provider_failed\] research\.\d failed/,
    )
    expect(outcomes(talk)).toEqual(['completed', 'failed', 'failed', 'not started'])
    talk.script = () => say('More.')
    expect(await talk.legion({ action: 'resume', prompt: 'Mind the eels.' })).toContain(
      'completed (research-panel',
    )
    expect(talk.delegates.map(taskOf)).toEqual([0, 1, 2, 2, 3])
    expect(textOf(talk.delegates[4])).toContain('Mind the eels.')
  })

  test('has limits that a call can only narrow, and that hold', async () => {
    const talk = await host.talk(() => say('Eleven byte'))
    const limited = (limits) => talk.legion(run('careful', { limits }))
    expect(await limited({ deadlineMs: 600_001 })).toContain('[limit_widening]')
    expect(await limited({ maxAgents: 1 })).toContain('[limit_too_low]')
    expect(await talk.legion(run('careful', { specialist: 'deep' }))).toContain('[conflicting_fields]')
    expect(await talk.legion(run('careful', { budget: { tokens: 100 } }))).toContain('[budget_exhausted]')
    expect(talk.delegates).toEqual([])
    expect(await limited({ maxOutputBytes: 21 })).toMatch(/^\[output_too_large\] check failed/)
    expect(await limited({ maxOutputBytes: 22 })).toMatch(/^Eleven byte/)
    talk.script = hang
    expect(await limited({ deadlineMs: 100 })).toMatch(/^\[deadline_exceeded\]/)
  })
})

describe('a stair-step strategy', () => {
  const journal = { execution: { durability: 'journal' } }
  /** Each entry is what one milestone's planner and verifier report. */
  async function climbing(...milestones) {
    const talk = await host.talk((request) => {
      const number = Math.floor(taskOf(request) / 2)
      const { concerns = [], ...verdict } = milestones[number] ?? {}
      if (taskOf(request) % 2 === 0) return result({ result: `Plan ${number + 1}.`, concerns })
      return result({
        result: `Step ${number + 1}.`,
        verified: true,
        progress: true,
        done: false,
        artifacts: ['fish.txt'],
        ...verdict,
      })
    })
    writeFileSync(join(talk.directory, 'fish.txt'), '')
    return talk
  }

  test('rests at each checkpoint until it is done', async () => {
    const talk = await climbing({}, { done: true })
    const continuous = { execution: { ...journal.execution, advancement: 'continuous' } }
    expect(await talk.legion(run('careful', continuous))).toContain('[limit_widening]')
    expect(await talk.legion(run('careful', journal))).toMatch(/^\[checkpoint\][^]*Step 1\./)
    expect(talk.delegates).toHaveLength(2)
    expect(await talk.legion({ action: 'resume' })).toMatch(/^Step 2\./)
    expect(talk.delegates[2].lastMessage).toContain('1 (verified): Step 1.')
  })

  test.each([
    ['irreversible_effect', 1, [{ concerns: ['irreversible-effect'] }]],
    ['verification_failure', 2, [{ verified: false, done: true }]],
    ['verification_failure', 2, [{ artifacts: [], done: true }]],
    ['no_progress', 4, [{ progress: false }, { progress: false }]],
  ])('rests with %s after %i agents', async (code, agents, milestones) => {
    const talk = await climbing(...milestones)
    expect(await talk.legion(run('brisk', journal))).toContain(`[${code}]`)
    expect(talk.delegates).toHaveLength(agents)
  })

  test('takes only so many steps in one go, and only so many in all', async () => {
    const talk = await climbing()
    expect(await talk.legion(run('brisk', journal))).toContain('[activation_limit]')
    expect(talk.delegates).toHaveLength(4)
    expect(await talk.legion({ action: 'resume' })).toMatch(/^\[milestones_exhausted\][^]*Step 3\./)
  })

  test('does not believe in a file that is not there', async () => {
    const talk = await host.talk((request) => {
      if (taskOf(request) === 0) return result({ result: 'Plan.', concerns: [] })
      const artifacts = request.step === 0 ? ['imagined.txt'] : []
      return result({ result: 'Done.', verified: true, progress: true, done: true, artifacts })
    })
    expect(await talk.legion(run('brisk', journal))).toContain('[verification_failure]')
    expect(talk.delegates[2].lastResult).toContain('artifacts[0]: there is no such file')
  })
})

test('the terminal shows, pauses, steers and cancels a run that a host drives', async () => {
  const talk = await host.talk((request) => (taskOf(request) === 0 ? say('Half of it.') : hang(request)))
  const id = idIn(await talk.legion(run('independent-review', { run_in_background: true })))
  await until(() => talk.delegates.length === 2)
  expect((await talk.muster('runs')).stdout).toMatch(
    /Count the fish\.\nRun \S+: running.*\n- execute \(deep\): completed/,
  )
  expect((await talk.muster('pause', id, '--json')).json).toMatchObject({ state: 'paused', resumable: true })
  await talk.muster('steer', id, 'Count the eels too.')
  await talk.legion({ action: 'resume', run_in_background: true })
  await until(() => talk.delegates.length === 3)
  expect(talk.delegates[2].lastMessage).toContain('Count the eels too.')
  expect((await talk.muster('stop', id)).stdout).toMatch(/\[cancelled\][^]*execute returned:\nHalf of it\./)
  expect(await talk.muster('diff', id)).toMatchObject({ code: 2 })
})

test('the terminal resumes a run by itself', async () => {
  const talk = await host.talk((request) => (taskOf(request) === 0 ? say('Half of it.') : refused))
  const id = idIn(await talk.legion(run('independent-review')))
  talk.script = () => result(review())
  const { code, json } = await talk.muster('resume', id, '--json')
  expect([code, JSON.parse(json.result)]).toEqual([0, review()])
  expect(talk.delegates.map(taskOf)).toEqual([0, 1, 1])
})

test('after kill -9 a strategy goes on by itself, repeats no finished stage and tells its conversation', async () => {
  const talk = await host.talk((request) => (taskOf(request) < 1 ? say('The plan.') : hang(request)))
  void talk.legion(run('plan-execute-review'))
  await until(() => talk.delegates.length === 2)
  const tool = talk.requests[0].toolSpecs.find(({ name }) => name === 'legion')
  await host.kill()
  expect(outcomes(talk)).toEqual(['completed', 'running', 'waiting', 'waiting'])

  // The run keeps the policy that it began with, and the conversation its tool.
  host.put('settings.yaml', {
    muster: { enableStrategies: false, specialists: { deep: { persona: 'Changed.' } } },
  })
  talk.script = (request) => (taskOf(request) === 2 ? result(review()) : say(`Stage ${taskOf(request)}.`))
  await host.start()
  expect(await talk.hears(/is completed/)).toContain('Stage 3.')
  expect(talk.delegates.map(taskOf)).toEqual([0, 1, 1, 2, 3])
  expect(talk.delegates[2].lastMessage).toMatch(/was interrupted[^]*The plan\./)
  expect(talk.delegates[4].system).not.toContain('Changed.')
  expect(await talk.tool()).toEqual(tool)
  expect(await talk.legion({ action: 'inspect' })).toMatch(
    /execute \(deep\): completed.*at most [\d,]+ tokens/,
  )
})
