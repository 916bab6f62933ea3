// A scenario of either kind as the searches need it: its actors, and its inputs in groups that read few of them.
import type { World } from '../machines/invariants/witness.ts'
import type { Address } from '../machines/messages.ts'
import {
  interruptions,
  missionMoves,
  range,
  reusedId,
  taskMoves,
  type MissionScenario,
  type Move,
} from './moves.ts'
import { runMoves, tasksIn, type RunScenario } from './run-moves.ts'

export type Scenario = MissionScenario | RunScenario

export interface MoveGroup {
  moves: (world: World) => Move[]
  /** Whose notice this group tries the remedies of: a task's, or with null the mission's or the run's. */
  notice?: number | null
}

export function modelOf(scenario: Scenario): { addresses: Address[]; groups: MoveGroup[] } {
  const jobOf = (task: number) => reusedId(task, [])
  if ('stages' in scenario)
    return {
      addresses: ['run', ...range(tasksIn(scenario)).map((task) => `attempt/${jobOf(task)}` as const)],
      groups: [{ moves: (world) => runMoves(scenario, world, reusedId), notice: null }],
    }
  const tasks = range(scenario.tasks.length + scenario.extra)
  const ends = interruptions(scenario)
  return {
    addresses: [
      'mission',
      'queue',
      ...tasks.flatMap((task): Address[] => [
        `task/${task}`,
        `attempt/${jobOf(task)}`,
        `review/${jobOf(task)}`,
      ]),
    ],
    groups: [
      ...tasks.map((task) => ({
        moves: (world: World) => taskMoves(scenario, world, task, reusedId),
        notice: task,
      })),
      { moves: (world) => missionMoves(scenario, world, reusedId), notice: null },
      { moves: () => ends },
    ],
  }
}
