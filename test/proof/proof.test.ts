import { expect, test } from 'vitest'
import { advancer, machines } from '../../machines/step.ts'
import { explore } from '../../proof/explore.ts'
import { countStates } from '../../proof/library-graph.ts'
import { memoised } from '../../proof/memo.ts'
import { features, newTask } from '../../proof/moves.ts'
import { provePlan } from '../../proof/prove.ts'
import { scenario, scenarios, shapes, smallScenarios } from '../../proof/scenarios.ts'
import { randomScenario } from '../../proof/simulate.ts'
import { describeViolation } from '../../proof/trace.ts'

const advance = memoised(advancer(machines))

test.each(scenarios.map((each) => [each.name, each]))(
  'every invariant holds in every state of %s',
  (_, each) => {
    const { violation, exhaustive } = explore(each, { advance })
    expect(violation && describeViolation(violation)).toBeUndefined()
    expect(exhaustive).toBe(true)
  },
)

test('each feature is in some scenario, and no two scenarios share a name', () => {
  expect(new Set(scenarios.flatMap((each) => each.features))).toEqual(new Set(Object.keys(features)))
  expect(new Set(scenarios.map(({ name }) => name)).size).toBe(scenarios.length)
})

test('the shapes are all graphs of up to three tasks, each once', () => {
  const orders = ['012', '021', '102', '120', '201', '210']
  const canonical = (graph) =>
    orders
      .map((order) => graph.flatMap((needs, task) => needs.map((need) => order[need] + order[task])))
      .map((edges) => `${graph.length}: ${edges.sort().join()}`)
      .sort()[0]
  // Any graph without a cycle can be ordered so that tasks need only earlier ones.
  const two = [[], [0]].map((needs) => [[], needs])
  const three = two.flatMap((graph) => [[], [0], [1], [0, 1]].map((needs) => [...graph, needs]))
  const all = new Set([[[]], ...two, ...three].map(canonical))
  expect(Object.values(shapes).map(canonical).sort()).toEqual([...all].sort())
})

test.each([
  ...smallScenarios,
  scenario('two in a row', 'rework', ['red', 'reject', 'pause'], { allowance: 1 }),
])('@xstate/graph counts as many states in $name', (each) => {
  expect(explore(each)).toMatchObject({ states: countStates(each), exhaustive: true })
})

test('a search that reaches its limit does not claim to be exhaustive', () => {
  expect(explore(scenario('two apart', 'success', []), { maxStates: 50 }).exhaustive).toBe(false)
})

test('a small plan is searched, and a large one simulated', () => {
  const tasks = [newTask({ covers: [0], allowance: 2 }), newTask({ needs: [0], allowance: 2 })]
  expect(provePlan({ name: 'small', team: 3, criteria: 1, tasks })).toMatchObject({
    violations: [],
    scenarios: [{ method: 'exhaustive' }],
  })
  expect(provePlan(randomScenario(1, 40), 7, undefined, 500)).toMatchObject({
    violations: [],
    scenarios: [{ method: 'simulation', seeds: { first: 7 } }],
  })
})
