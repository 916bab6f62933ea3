// Few, short missions that together take every transition of every machine.
import type { Input, Kind } from '../machines/messages.ts'
import { machines, step } from '../machines/step.ts'
import { kinds, tracing, transitionsOf } from './coverage.ts'
import { inputsIn, shortestPaths } from './library-graph.ts'
import { smallScenarios } from './scenarios.ts'
import { Replay, withFreshIds } from './trace.ts'

export interface Path {
  scenario: string
  inputs: Input[]
  covers: string[]
}

export interface Paths {
  paths: Path[]
  coverage: { machine: Kind; transitions: number; covered: number; unreachable: string[] }[]
}

export function generatePaths(wanted: Kind[] = kinds, scenarios = smallScenarios): Paths {
  const fired = new Set<string>()
  const advance = tracing(machines, fired)
  /** A void step takes no transition, except the one that names the rule that it broke. */
  function takenBy(world: Replay['world'], input: Input): string[] {
    fired.clear()
    const result = step((address) => world(address)?.snapshot, input, advance)
    return result.taken ? [...fired] : result.rule ? [...fired].slice(-1) : []
  }

  const missing = new Set(wanted.flatMap(transitionsOf))
  const candidates: Path[] = []
  for (const scenario of scenarios)
    for (const { world, inputs: way } of shortestPaths(scenario, advance))
      for (const last of inputsIn(scenario, world)) {
        if (takenBy(world, last).filter((name) => missing.delete(name)).length === 0) continue
        const inputs = withFreshIds([...way, last])
        const replay = new Replay(advance)
        const covers = inputs.flatMap((input) => {
          const names = takenBy(replay.world, input)
          replay.send(input)
          return names
        })
        candidates.push({ scenario: scenario.name, inputs, covers: [...new Set(covers)] })
      }

  // Longer paths take many transitions on their way, which makes most of the shorter ones needless.
  const uncovered = new Set(wanted.flatMap(transitionsOf))
  const paths = candidates
    .sort((a, b) => b.covers.length - a.covers.length)
    .map((path) => ({ ...path, covers: path.covers.filter((name) => uncovered.delete(name)) }))
    .filter(({ covers }) => covers.length > 0)
  const coverage = wanted.map((machine) => {
    const all = transitionsOf(machine)
    const unreachable = all.filter((name) => uncovered.has(name))
    return { machine, transitions: all.length, covered: all.length - unreachable.length, unreachable }
  })
  return { paths, coverage }
}
