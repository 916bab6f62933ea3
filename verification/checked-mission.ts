import type { Setup } from '../actors/ports/executor.ts'
import type { Revision } from '../actors/ports/repository.ts'
import type { Task } from '../schemas/plan.ts'
import type { Flake } from './check.ts'
import type { RecordedRun } from './reuse.ts'

/** What checks need to know of a mission. It is read anew for each run, since a decision can change it. */
export interface CheckedMission {
  readonly missionSpec: {
    base: Revision | null
    checks: string[]
    setup?: string | undefined
    teardown?: string | undefined
    settings: { checkMinutes: number }
  }
  /** Without them, as for a single trial, nothing is built ahead. */
  readonly tasks?: readonly { spec: Pick<Task, 'checks' | 'queue'> }[]
  readonly runs: ReadonlyMap<string, RecordedRun>
  readonly flakes: ReadonlyMap<string, Flake>
  readonly decisions: readonly unknown[]
}

const mostCandidates = 12

/** The commands that will run most often: the mission's and those that tasks share, or else the first tasks'. */
function seedsOf({ missionSpec: { base, checks }, tasks }: CheckedMission): Setup['seeds'] {
  if (!base || !tasks) return undefined
  // A command for one kind of machine must not run on another.
  const own = tasks.flatMap(({ spec }) => (spec.queue ? [] : spec.checks))
  const shared = [...Map.groupBy(own, (command) => command)].filter(([, uses]) => uses.length > 1)
  const repeated = new Set([...checks, ...shared.map(([command]) => command)])
  const single = own.filter((command) => !repeated.has(command)).slice(0, mostCandidates)
  return {
    snapshot: base.commit,
    commands: [[...repeated].slice(0, mostCandidates), ...single.map((command) => [command])],
  }
}

export function setupOf(mission: CheckedMission): Setup {
  const { setup, teardown, settings } = mission.missionSpec
  return { command: setup, teardown, timeoutMs: settings.checkMinutes * 60_000, seeds: seedsOf(mission) }
}
