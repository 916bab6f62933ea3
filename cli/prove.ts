import { Ledger } from '../actors/runtime/ledger.ts'
import { newTasks } from '../actors/mission/new-task.ts'
import { namedMembers } from '../schemas/plan.ts'
import { refusal } from '../support/refusal.ts'
import { figure, lines, paragraphs } from '../support/text.ts'
import { prove, provePlan, type Proof, type ScenarioResult, type Watcher } from '../proof/prove.ts'
import { scenarios } from '../proof/scenarios.ts'
import { say, show, type GlobalOptions } from './output.ts'
import { readCheckedPlan } from './plan-file.ts'

function progress(): Watcher {
  let shownAt = Date.now()
  return (scenario, states) => {
    if (Date.now() - shownAt < 1000) return
    shownAt = Date.now()
    say(`${figure(states)} so far, in ${scenario}`)
  }
}

function resultLine({ name, bounds, states, seeds }: ScenarioResult): string {
  const extent = seeds ? `steps, seeds ${seeds.first} to ${seeds.last}` : 'states'
  return `${figure(states).padStart(9)} ${extent}  ${name} (${bounds})`
}

function outcome({ states, transitions, invariants, scenarios: results }: Proof): string {
  const simulated = results.find(({ method }) => method === 'simulation')
  return simulated
    ? `Too large to search in full, so it was simulated: no violation in ${figure(simulated.states)} steps. That is a test, not a proof.`
    : `Exhaustive: all ${invariants.length} invariants hold in ${figure(states)} states and ${figure(transitions)} transitions.`
}

export function showProof(proof: Proof, options: GlobalOptions): void {
  const [violation] = proof.violations
  if (violation) process.exitCode = 1
  show(options, proof, () =>
    violation
      ? paragraphs(violation.text, `To replay it in a test:\ntranscript(${JSON.stringify(violation.trace)})`)
      : paragraphs(
          lines('Invariants', ...proof.invariants.map(({ name, statement }) => `  ${name}: ${statement}`)),
          lines('Scenarios', ...proof.scenarios.map(resultLine)),
          lines('Not covered', ...proof.notCovered.map((gap) => `  ${gap}`)),
          outcome(proof),
        ),
  )
}

async function proofOfPlan(path: string, seed: string, options: GlobalOptions): Promise<Proof> {
  if (!/^\d{1,9}$/.test(seed))
    throw refusal('usage', `The seed "${seed}" is not a whole number of up to 9 digits.`, 'Try --seed 1.')
  const plan = await readCheckedPlan(path, options)
  const members = namedMembers(plan.members)
  const specs = plan.tasks.map((task) => ({ ...task, origin: 'plan' as const }))
  const tasks = newTasks(specs, new Ledger(), members)
  return provePlan(
    { name: path, team: members.length, criteria: plan.criteria.length, tasks },
    Number(seed),
    progress(),
  )
}

export async function proveCommand(options: GlobalOptions & { plan?: string; seed: string; only?: string }) {
  const { plan, seed, only = '' } = options
  if (plan !== undefined) return showProof(await proofOfPlan(plan, seed, options), options)
  const chosen = scenarios.filter(({ name }) => name.includes(only))
  if (chosen.length === 0)
    throw refusal(
      'unknown_scenario',
      `No scenario has "${only}" in its name.`,
      'Run "muster prove" to see them all.',
    )
  showProof(prove(chosen, progress()), options)
}
