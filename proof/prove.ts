import { invariants } from '../machines/invariants/index.ts'
import { advancer, machines, type Advance } from '../machines/step.ts'
import type { MachineSet } from './coverage.ts'
import { explore } from './explore.ts'
import { memoised } from './memo.ts'
import type { Scenario } from './model.ts'
import type { Feature, MissionScenario } from './moves.ts'
import { describeBounds, interruptions } from './scenarios.ts'
import { everyFeature, simulate } from './simulate.ts'
import { describeViolation, type Violation } from './trace.ts'

export interface ScenarioResult {
  name: string
  bounds: string
  method: 'exhaustive' | 'simulation'
  /** Distinct states of a search, or steps of a simulation. */
  states: number
  transitions: number
  seeds?: { first: number; last: number }
}

export interface Proof {
  states: number
  transitions: number
  violations: (Violation & { text: string })[]
  invariants: { name: string; statement: string }[]
  scenarios: ScenarioResult[]
  notCovered: string[]
}

/** Hears how many states, or steps, there have been in all. */
export type Watcher = (scenario: string, states: number) => void
const unwatched: Watcher = () => {}

const notCovered = [
  "Missions past a scenario's bounds, and features that share no scenario.",
  'Everything outside the machines: Git, SQLite, the host, the checks and the models.',
  'Whether the scheduler starts each job that the machines would allow, and whether each job reports.',
]

const proofOf = (
  scenarios: ScenarioResult[],
  violation: Violation | undefined,
  advance?: Advance,
): Proof => ({
  states: scenarios.reduce((sum, { states }) => sum + states, 0),
  transitions: scenarios.reduce((sum, { transitions }) => sum + transitions, 0),
  violations: violation ? [{ ...violation, text: describeViolation(violation, advance) }] : [],
  invariants: Object.entries(invariants).map(([name, { statement }]) => ({ name, statement })),
  scenarios,
  notCovered,
})

const resultOf = (scenario: Scenario, { states, transitions }: { states: number; transitions: number }) =>
  ({
    name: scenario.name,
    bounds: describeBounds(scenario),
    method: 'exhaustive',
    states,
    transitions,
  }) as const

/** Searches each scenario in turn, and stops at the first violation. */
export function prove(scenarios: Scenario[], watcher = unwatched, set: MachineSet = machines): Proof {
  const advance = memoised(advancer(set))
  const results: ScenarioResult[] = []
  let total = 0
  for (const scenario of scenarios) {
    const found = explore(scenario, {
      advance,
      onProgress: (states) => watcher(scenario.name, total + states),
    })
    results.push(resultOf(scenario, found))
    if (found.violation) return proofOf(results, found.violation, advance)
    watcher(scenario.name, (total += found.states))
  }
  return proofOf(results, undefined)
}

/** Ever wider searches of a plan. Each is some tens of times the size of the one before. */
const ladder: Feature[][] = [[], ['red'], ['red', 'reject', ...interruptions]]
const searchLimits = { tasks: 30, team: 8, toGoOn: 100_000, states: 2_000_000 }

/**
 * Checks one task graph with the widest search that fits. Unless that is the widest of all, seeded
 * runs with every feature follow.
 */
export function provePlan(
  plan: Omit<MissionScenario, 'features' | 'extra'>,
  seed = 1,
  watcher = unwatched,
  simulatedSteps = 10_000,
): Proof {
  const onProgress = (states: number) => watcher(plan.name, states)
  const isSmall = plan.tasks.length <= searchLimits.tasks && plan.team <= searchLimits.team
  let searched: ScenarioResult[] = []
  for (const features of isSmall ? ladder : []) {
    const scenario = { ...plan, extra: 0, features }
    const maxStates = searched.length === 0 ? searchLimits.toGoOn : searchLimits.states
    const found = explore(scenario, { maxStates, onProgress })
    if (!found.exhaustive && !found.violation) break
    searched = [resultOf(scenario, found)]
    if (found.violation || features === ladder.at(-1)) return proofOf(searched, found.violation)
    if (found.states > searchLimits.toGoOn) break
  }

  const scenario = { ...plan, extra: 3, features: everyFeature }
  let [steps, last] = [0, seed - 1]
  let violation: Violation | undefined
  while (steps < simulatedSteps && !violation) {
    const run = simulate(scenario, ++last, { onProgress: (more) => onProgress(steps + more) })
    violation = run.violation
    steps += run.trace.length
  }
  const counted = resultOf(scenario, { states: steps, transitions: steps })
  return proofOf([...searched, { ...counted, method: 'simulation', seeds: { first: seed, last } }], violation)
}
