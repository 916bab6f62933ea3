// How `no-dead-end` and `remedies-work` are decided in one state.
import type { InvariantName } from '../machines/invariants/index.ts'
import { runIn } from '../machines/invariants/run.ts'
import { missionIn, rootIn, taskIn, type World } from '../machines/invariants/witness.ts'
import type { Input, MissionEvent } from '../machines/messages.ts'
import { inputsOf, missionRemedies, taskRemedies, type Remedy } from '../machines/remedies.ts'
import { stateOf } from '../machines/snapshot.ts'
import type { Advance } from '../machines/step.ts'
import { checkedStep, overlay } from './checked-step.ts'
import { newTask, ofMission, range } from './moves.ts'
import { ofRun } from './run-moves.ts'

/** For a state in which no job can start or report: whether it has a reason to stand still. */
export function mayRest(world: World): boolean {
  if (rootIn(world)?.record.heldBy !== null) return true
  const mission = missionIn(world)
  if (!mission) return false
  if (['completed', 'blocked'].includes(stateOf(mission.snapshot))) return true
  const open = range(mission.record.tasks)
    .map((task) => taskIn(world, task))
    .filter(({ record }) => record.fate === 'open')
    .map(({ snapshot }) => stateOf(snapshot))
  return open.includes('blocked') && open.every((state) => state === 'blocked' || state === 'waiting')
}

/** A remedy with the least that an owner must say in it. */
function sample(world: World, task: number | null, type: Remedy): MissionEvent {
  if (type === 'add') return { type, tasks: [newTask({ covers: range(missionIn(world)!.record.criteria) })] }
  if (task === null || type === 'add_member') return { type } as MissionEvent
  const { allowance, needs } = taskIn(world, task).record
  if (type === 'replace') return { type, task, by: newTask({ needs }) }
  return {
    type: 'decide',
    task,
    decision: type === 'raise_rework' ? { type, allowance: allowance + 1 } : { type },
  }
}

/** The cause of the open notice on a task, or with null on the mission or the run. */
function noticeOn(world: World, task: number | null) {
  const root = missionIn(world) ?? runIn(world)
  if (root?.snapshot.status !== 'active') return null
  if (task === null) return root.snapshot.context.cause
  return task < missionIn(world)!.record.tasks ? taskIn(world, task).record.notice : null
}

/** The inputs of each remedy that the open notice offers, as the runtime would send them. */
export function remedies(world: World, task: number | null): Input[][] {
  const cause = noticeOn(world, task)
  if (cause === null) return []
  if (runIn(world)) return [[ofRun({ type: 'resume' })], [ofRun({ type: 'cancel' })]]
  const table: Record<string, { offered: readonly Remedy[] }> = task === null ? missionRemedies : taskRemedies
  return table[cause]!.offered.map((remedy) =>
    inputsOf(sample(world, task, remedy), task === null ? [] : [task]).map(ofMission),
  )
}

export interface Breach {
  invariant: InvariantName
  inputs: Input[]
}

/** The first remedy that is refused, leaves its notice open or breaks another invariant. */
export function failedRemedy(world: World, task: number | null, advance?: Advance): Breach | undefined {
  for (const inputs of remedies(world, task)) {
    let after = world
    for (const input of inputs) {
      const checked = checkedStep(after, input, advance)
      if (!checked || checked.broken) return { invariant: checked?.broken ?? 'remedies-work', inputs }
      after = overlay(after, checked.cells)
    }
    if (noticeOn(after, task) === noticeOn(world, task)) return { invariant: 'remedies-work', inputs }
  }
  return undefined
}
