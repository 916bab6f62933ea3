// How `no-dead-end` and `remedies-work` are decided in one state.
import type { InvariantName } from '../machines/invariants.ts'
import type { Input } from '../machines/messages.ts'
import { missionRemedies, taskRemedies, type Remedy } from '../machines/rules.ts'
import { stateOf } from '../machines/snapshot.ts'
import type { Advance } from '../machines/step.ts'
import { missionIn, taskIn, type World } from '../machines/witness.ts'
import { checkedStep, overlay } from './checked-step.ts'
import { decide, newTask, ofMission, range } from './moves.ts'

/** For a state in which no job can start or report: whether it has a reason to stand still. */
export function mayRest(world: World): boolean {
  const mission = missionIn(world)
  if (!mission || mission.record.heldBy !== null) return true
  if (['completed', 'blocked'].includes(stateOf(mission.snapshot))) return true
  const open = range(mission.record.tasks)
    .map((task) => taskIn(world, task))
    .filter(({ record }) => record.fate === 'open')
    .map(({ snapshot }) => stateOf(snapshot))
  return open.includes('blocked') && open.every((state) => state === 'blocked' || state === 'waiting')
}

function taskRemedy(world: World, task: number, remedy: Remedy): Input[] {
  const { allowance, needs } = taskIn(world, task).record
  const retry = { type: 'retry' } as const
  if (remedy === 'raise_rework') return [decide(task, { type: 'allow', allowance: allowance + 1 }, retry)]
  if (remedy === 'amend') return [decide(task, { type: 'amend' }, retry)]
  if (remedy === 'uphold' || remedy === 'cancel') return [decide(task, { type: remedy })]
  if (remedy === 'add_member') return [ofMission({ type: 'hire' }), decide(task, retry)]
  if (remedy === 'replace') return [ofMission({ type: 'replace', task, by: newTask({ needs }) })]
  return [decide(task, retry)]
}

/** The inputs that carry out each remedy of the open notice on a task, or on the mission. */
export function remedies(world: World, task: number | null): Input[][] {
  const mission = missionIn(world)
  if (mission?.snapshot.status !== 'active') return []
  if (task !== null) {
    const notice = task < mission.record.tasks ? taskIn(world, task).record.notice : null
    return notice === null ? [] : taskRemedies[notice].map((remedy) => taskRemedy(world, task, remedy))
  }
  const { cause } = mission.snapshot.context
  return (cause === null ? [] : missionRemedies[cause]).map((remedy) => [
    remedy === 'add'
      ? ofMission({ type: 'add', tasks: [newTask({ covers: range(mission.record.criteria) })] })
      : ofMission({ type: remedy === 'raise_budget' ? 'resume' : 'retry' }),
  ])
}

export interface Breach {
  invariant: InvariantName
  inputs: Input[]
}

/** The first remedy that is refused, leaves its notice open or breaks another invariant. */
export function failedRemedy(world: World, task: number | null, advance?: Advance): Breach | undefined {
  const notice = (at: World) =>
    task === null ? missionIn(at)?.snapshot.context.cause : taskIn(at, task).record.notice
  for (const inputs of remedies(world, task)) {
    let after = world
    for (const input of inputs) {
      const checked = checkedStep(after, input, advance)
      if (!checked || checked.broken) return { invariant: checked?.broken ?? 'remedies-work', inputs }
      after = overlay(after, checked.cells)
    }
    if (notice(after) === notice(world)) return { invariant: 'remedies-work', inputs }
  }
  return undefined
}
