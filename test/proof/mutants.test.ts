import { assign, emit } from 'xstate'
import { describe, expect, onTestFinished, test, vi } from 'vitest'
import { showProof } from '../../cli/prove.ts'
import { invariants } from '../../machines/invariants/index.ts'
import { toTask } from '../../machines/messages.ts'
import { taskRemedies } from '../../machines/remedies.ts'
import { advancer } from '../../machines/step.ts'
import { explore } from '../../proof/explore.ts'
import { memoised } from '../../proof/memo.ts'
import { guardMutants, hunt, mutated } from '../../proof/mutants.ts'
import { prove } from '../../proof/prove.ts'
import { scenario, smallScenarios } from '../../proof/scenarios.ts'
import { randomScenario, simulate } from '../../proof/simulate.ts'
import { describeViolation, Replay } from '../../proof/trace.ts'

/** Mutants that behave just as the machines do, each with the reason why its guard stays. */
const equivalent = {
  'mission settled: dispatch [isVerification] → verifying, with isVerification true':
    'Every task has ended, and refuses any job. The guard tells a reader of the chart which job this is.',
}

test.each(guardMutants().map(({ name, set }) => [name, set]))(
  '%s: caught, or known to change nothing',
  (name, set) => {
    expect(hunt(set) === undefined).toBe(name in equivalent)
  },
)

test('the machines as they are survive the same hunt', () => {
  expect(hunt(mutated('task', {}))).toBeUndefined()
})

const forced = (kind, guard, value) => mutated(kind, { guards: { [guard]: () => value } })
const replaced = (kind, name, action) => mutated(kind, { actions: { [name]: action } })
const without = (kind, name) => replaced(kind, name, assign({}))

const plantedBugs = {
  'complete-means-accepted': replaced('mission', 'launch', assign({ team: ({ event }) => event.team })),
  'delivered-tree-is-green': forced('mission', 'isHead', true),
  'result-is-kept': replaced('mission', 'reopen', assign({ verified: null })),
  'steer-is-heard': without('mission', 'steerTasks'),
  'independent-verdict': forced('task', 'mayReview', true),
  'never-past-red': forced('task', 'isGreen', true),
  'rework-is-bounded': replaced('task', 'countRework', assign({ submission: null })),
  'one-job-at-a-time': replaced(
    'mission',
    'dropJob',
    assign({ live: ({ context, event }) => context.live.filter(({ task }) => task !== event.task) }),
  ),
  'stale-changes-nothing': forced('mission', 'isLive', true),
  'prerequisites-first': forced('task', 'hasNeeds', false),
  'merged-once': replaced('mission', 'advanceHead', assign({ uncovered: [] })),
  'head-was-green': forced('queue', 'followsLine', true),
  'group-blames-nobody': forced('queue', 'isFirst', true),
  'replacement-keeps-criteria': replaced(
    'task',
    'inherit',
    assign(({ context, event }) => ({
      place: { ...context.place, replaces: event.from },
      dependents: event.dependents,
    })),
  ),
  'held-means-idle': without('mission', 'interruptJobs'),
  'right-member': forced('task', 'mayWrite', true),
  'challenge-is-heard': forced('task', 'isChallenged', false),
  'retries-are-bounded': forced('task', 'mayResolve', true),
  'owner-is-told': replaced('task', 'block', assign({ cause: 'member_failed' })),
  'no-dead-end': without('task', 'tellDependents'),
  'remedies-work': without('mission', 'addMember'),
  'remedy-fits-cause': forced('mission', 'isRemedy', true),
  'reassignment-is-kept': forced('task', 'namesAuthor', false),
  'run-completes-whole': forced('run', 'isThrough', true),
  'stages-in-order': replaced(
    'run',
    'launch',
    assign(({ event: { team, stages, milestones } }) => ({
      team,
      milestones,
      stages: stages.map((stage) => ({ ...stage, needs: [] })),
    })),
  ),
  'run-is-bounded': forced('run', 'hasSpare', true),
  'hold-is-heard': forced('run', 'isHeld', false),
  'run-tells-its-owner': without('run', 'announce'),
  'no-endless-loop': without('task', 'countFault'),
  // Also shows that the explorer notices a machine that reads what it has dropped from an ended task.
  'never-throws': replaced(
    'task',
    'answerWatch',
    emit(({ context, event }, news) => toTask(event.dependent, { type: news, reworks: context.reworks })),
  ),
}

test.each(Object.keys(invariants))('%s catches a planted bug', (name) => {
  expect(prove(smallScenarios, undefined, plantedBugs[name]).violations).toMatchObject([{ invariant: name }])
})

test.each([
  ['raise_rework that raises nothing', without('task', 'raiseAllowance')],
  ['amend that keeps the old evidence', without('task', 'forgetEvidence')],
  ['a run whose resume leaves its cause', without('run', 'forgetCause')],
])('a bug planted in a remedy is caught: %s', (_, set) => {
  expect(prove(smallScenarios, undefined, set).violations).toHaveLength(1)
})

test('a notice that offers what its statechart does not take is caught', () => {
  taskRemedies.provider_failed.offered.push('add')
  onTestFinished(() => void taskRemedies.provider_failed.offered.pop())
  expect(prove(smallScenarios).violations).toMatchObject([{ invariant: 'remedies-work' }])
})

describe('a violation', () => {
  const advance = memoised(advancer(plantedBugs['rework-is-bounded']))
  const { violation } = explore(scenario('one task', 'red', ['red'], { allowance: 1 }), { advance })

  test('is told as its shortest trace', () => {
    expect(describeViolation(violation, advance)).toMatchInlineSnapshot(`
      "Violated in "one task: red": rework-is-bounded. Rework never passes its allowance, and work that was turned down is tried again only once it or its task has changed.
         1. launch team 2 criteria 1 tasks [covers [0] allowance 1 reviewed true] → mission working, task/0 ready
         2. dispatch id 1 kind work task 0 member 0 → task/0 working, attempt/1 working, run job 1
         3. attempt/1 submit submission a → attempt/1 submitted, task/0 submitted
         4. dispatch id 2 kind check task 0 → task/0 checking, run job 2
         5. finish job 2 red → task/0 ready
         6. dispatch id 3 kind work task 0 member 0 → task/0 working, attempt/3 working, run job 3
         7. attempt/3 submit submission b → attempt/3 submitted, task/0 submitted
         8. dispatch id 4 kind check task 0 → task/0 checking, run job 4
         9. finish job 4 red → task/0 ready
        10. dispatch id 5 kind work task 0 member 0 → task/0 working, attempt/5 working, run job 5"
    `)
  })

  test('replays from JSON: it breaks the faulty machines and not the real ones', () => {
    const trace = JSON.parse(JSON.stringify(violation.trace))
    const brokenWith = (replay) => trace.flatMap((input) => replay.send(input)?.broken ?? [])
    expect(brokenWith(new Replay(advance))).toEqual(['rework-is-bounded'])
    expect(brokenWith(new Replay())).toEqual([])
  })

  test('makes "muster prove" print it and exit 1', () => {
    const write = vi.spyOn(process.stdout, 'write').mockReturnValue(true)
    showProof(prove(smallScenarios, undefined, plantedBugs['right-member']), {})
    const [{ exitCode }, [[printed]]] = [process, write.mock.calls]
    write.mockRestore()
    process.exitCode = undefined
    expect(exitCode).toBe(1)
    expect(printed).toMatch(
      /^Violated in "one task: \w+": right-member\..*\n {3}1\. launch.*transcript\(\[\{/s,
    )
  })

  test('that is a loop names the steps that repeat', () => {
    const [loop] = prove(smallScenarios, undefined, plantedBugs['no-endless-loop']).violations
    expect(loop.trace.slice(loop.trace.length - loop.loop).map(({ event }) => event.type)).toContain(
      'dispatch',
    )
  })
})

test.each(['no-dead-end', 'one-job-at-a-time', 'remedies-work'])(
  'a simulation finds the bug planted for %s, and its seed finds it again',
  (name) => {
    const run = (seed) => simulate(randomScenario(seed, 20), seed, { advance: advancer(plantedBugs[name]) })
    const seed = [1, 2, 3, 4, 5, 6, 7, 8].find((each) => run(each).violation?.invariant === name)
    expect(run(seed).violation?.invariant).toBe(name)
    expect(run(seed)).toEqual(run(seed))
  },
)
