import { explore } from '../proof/explore.ts'
import { countStates } from '../proof/library-graph.ts'
import { prove } from '../proof/prove.ts'
import { interruptions, scenario, scenarios } from '../proof/scenarios.ts'

const targets = { statesPerSecond: 200_000, speedUp: 20 }

/** By CPU time, the collector's threads included, so that other load counts for little. */
function timed(search: () => number) {
  const start = process.cpuUsage()
  const states = search()
  const { user, system } = process.cpuUsage(start)
  const seconds = (user + system) / 1e6
  return { states, rate: states / seconds, text: `${states} states in ${seconds.toFixed(2)} s` }
}

const row = (name: string, value: number, target: number, unit: string, detail: string) => ({
  name,
  value: Math.round(value),
  target,
  met: value >= target,
  unit,
  detail,
})

export async function checkerRows() {
  const same = scenario('three apart', 'rework and interruptions', ['red', 'reject', ...interruptions], {
    allowance: 1,
  })
  const ours = timed(() => explore(same).states)
  // It would take minutes to finish, and only gets slower, so it is stopped early.
  const library = timed(() => countStates(same, 6000))
  const whole = timed(() => {
    const { states, violations } = prove(scenarios)
    if (violations.length > 0) throw new Error('The proof fails. Run "muster prove".')
    return states
  })
  return [
    row('model checker, whole proof', whole.rate, targets.statesPerSecond, 'states/s', whole.text),
    row(
      'model checker against @xstate/graph',
      ours.rate / library.rate,
      targets.speedUp,
      'x',
      `${same.name}, same step and invariants: ${ours.text}; @xstate/graph, stopped early, ${library.text}`,
    ),
  ]
}
