// One random run of a mission that is too large to search. The same seed gives the same run.
import { uniformFloat64 } from 'pure-rand/distribution/uniformFloat64'
import { xoroshiro128plus } from 'pure-rand/generator/xoroshiro128plus'
import type { InvariantName } from '../machines/invariants/index.ts'
import { kindOf, numberOf, type Input } from '../machines/messages.ts'
import { stateOf } from '../machines/snapshot.ts'
import type { Advance } from '../machines/step.ts'
import { jobNamedBy, missionIn, notLaunched, taskIn } from '../machines/invariants/witness.ts'
import { checkedStep } from './checked-step.ts'
import { failedRemedy, mayRest, remedies } from './liveness.ts'
import { features, interruptions, isProgress, isUnattended, launch } from './moves.ts'
import { missionMoves, newTask, ofMission, range, taskMoves } from './moves.ts'
import type { Feature, Move, MissionScenario } from './moves.ts'
import { Replay, type Violation } from './trace.ts'

/** All of a mission's but stop, which would cut most simulations short. */
export const everyFeature = (Object.keys(features) as Feature[]).filter(
  (feature) => feature !== 'stop' && feature !== 'hold',
)

/** How likely an input is, next to one on the way of plain success. */
const odds: Partial<Record<Feature, number>> = {
  red: 0.3,
  reject: 0.3,
  conflict: 0.2,
  defer: 0.1,
  fault: 0.2,
  silence: 0.2,
  unchecked: 0.2,
  refute: 0.5,
  retry: 0.1,
  cancel: 0.002,
}
const otherOdds = 0.01

/** An input that comes once for each member is no likelier in a large team. `bound` are never rare. */
function weightOf({ input: { event }, feature }: Move, team: number, bound: (number | null)[]): number {
  if (event.type === 'dispatch')
    return event.job.member === null || bound.includes(event.job.member) ? 1 : 1 / team
  if (feature === undefined) return 1
  return (odds[feature] ?? otherOdds) / (feature === 'assign' || feature === 'handoff' ? team : 1)
}

/** No task can take this many steps in a row by itself. */
const stepsPerTask = 500

export interface Simulation {
  /** The inputs that were taken. */
  trace: Input[]
  violation?: Violation
}

function randomFrom(seed: number) {
  const generator = xoroshiro128plus(seed)
  // Neighbouring seeds start alike until the generator has been stirred.
  generator.jump()
  const next = () => uniformFloat64(generator)
  return { next, below: (bound: number) => Math.floor(next() * bound) }
}

/** Runs until the mission has ended. Whenever it waits for its owner, the owner picks a remedy. */
export function simulate(
  scenario: MissionScenario,
  seed: number,
  { advance, onProgress }: { advance?: Advance; onProgress?: (steps: number) => void } = {},
): Simulation {
  const random = randomFrom(seed)
  const replay = new Replay(advance)
  const { world } = replay
  const mission = () => missionIn(world)?.record ?? notLaunched
  const trace: Input[] = []
  /** Tasks that can move, oldest first. */
  const active = new Set<number>()
  let [lastId, unattended] = [0, 0]
  let broken: InvariantName | undefined

  function send(input: Input): boolean {
    const checked = broken ? undefined : replay.send(input)
    if (!checked) return false
    if (trace.push(input) % 1000 === 0) onProgress?.(trace.length)
    if (input.event.type === 'dispatch') lastId++
    unattended = isUnattended(input) ? unattended + 1 : 0
    broken = checked.broken ?? (unattended > stepsPerTask * mission().tasks ? 'no-endless-loop' : undefined)
    for (const [address, { snapshot }] of checked.cells) {
      if (kindOf(address) !== 'task') continue
      if (typeof snapshot.value === 'string' || ['waiting', 'blocked'].includes(stateOf(snapshot)))
        active.delete(numberOf(address))
      else active.add(numberOf(address))
    }
    return true
  }

  const movesOf = (task: number | null): Move[] =>
    task === null
      ? [...missionMoves(scenario, world, () => lastId + 1), ...interruptions(scenario)]
      : taskMoves(scenario, world, task, () => lastId + 1)

  function tryOneMove(): boolean {
    const { running, tasks, team } = mission()
    const subjects = [
      ...running.map(({ task }) => task),
      ...active.values().take(6),
      random.below(tasks),
      null,
    ]
    const subject = subjects[random.below(subjects.length)] ?? null
    const task = subject === null ? undefined : taskIn(world, subject).snapshot.context
    const bound = task ? [task.author, task.reviewer] : []
    const moves = movesOf(subject)
    const weights = moves.map((move) => weightOf(move, team, bound))
    let left = random.next() * weights.reduce((sum, weight) => sum + weight, 0)
    const move = moves.find((_, index) => (left -= weights[index] ?? 0) < 0)
    return move !== undefined && send(move.input)
  }

  function repeatOneReport(): void {
    const input = trace[random.below(trace.length)]
    if (input && jobNamedBy(input) !== null) send(input)
  }

  const canProgress = () =>
    [null, ...active].some((task) =>
      movesOf(task).some(({ input }) => isProgress(input) && checkedStep(world, input, advance)),
    )

  function callOwner(): void {
    if (!mayRest(world)) broken = 'no-dead-end'
    send(ofMission({ type: 'resume' }))
    for (const task of [...range(mission().tasks), null]) {
      const offered = remedies(world, task)
      const failed = failedRemedy(world, task, advance)
      if (failed && !broken) {
        trace.push(...failed.inputs)
        broken = failed.invariant
      }
      // Mostly the first remedy, which keeps the task.
      for (const input of offered[random.next() < 0.8 ? 0 : random.below(offered.length)] ?? []) send(input)
    }
  }

  /** Now and then the owner wants more of a completed mission. */
  const goesOn = () =>
    stateOf(missionIn(world)!.snapshot) !== 'completed' ||
    movesOf(null).some(({ input }) => random.next() < 0.3 && send(input))

  send(launch(scenario))
  for (let misses = 0; !broken && missionIn(world)!.snapshot.status === 'active' && goesOn();) {
    if (random.next() < 0.01) repeatOneReport()
    misses = tryOneMove() ? 0 : misses + 1
    if (misses % 100 === 99 && !canProgress()) callOwner()
  }
  if (!broken) return { trace }
  return { trace, violation: { invariant: broken, scenario: `${scenario.name}, seed ${seed}`, trace } }
}

/** A mission with a random graph, team and allowances. */
export function randomScenario(seed: number, size: number): MissionScenario {
  const random = randomFrom(-seed)
  const team = 2 + random.below(4)
  const tasks = range(size).map((index) =>
    newTask({
      needs: [...new Set(range(index && random.below(3)).map(() => random.below(index)))],
      covers: index < 3 ? [index] : [],
      allowance: random.below(3),
      reviewed: random.next() < 0.9,
      pins: { author: random.next() < 0.1 ? 0 : null, reviewer: random.next() < 0.1 ? 1 : null },
    }),
  )
  return {
    name: `${size} random tasks`,
    team,
    criteria: Math.min(size, 3),
    tasks,
    extra: 5,
    features: everyFeature,
  }
}
