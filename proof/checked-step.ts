import { brokenBy, type InvariantName } from '../machines/invariants/index.ts'
import type { MissionStep } from '../machines/invariants/mission.ts'
import { runIn, witnessRun } from '../machines/invariants/run.ts'
import { kindOf, type Address, type Effect, type Input } from '../machines/messages.ts'
import { step, type Advance } from '../machines/step.ts'
import { missionIn, witness, type Cell, type World } from '../machines/invariants/witness.ts'

export interface Checked {
  cells: Map<Address, Cell>
  effects: Effect[]
  broken: InvariantName | undefined
}

export const overlay =
  (world: World, cells: Map<Address, Cell>): World =>
  (address) =>
    cells.get(address) ?? world(address)

/** The runtime's step, with every invariant checked on it. Nothing comes back if the input is not taken. */
export function checkedStep(before: World, input: Input, advance?: Advance): Checked | undefined {
  const cells = new Map<Address, Cell>()
  let result
  try {
    result = step((address) => before(address)?.snapshot, input, advance)
  } catch {
    return { cells, effects: [], broken: 'never-throws' }
  }
  if (!result.taken) return undefined
  const { changed, effects } = result
  const isRun = input.to === 'run' || runIn(before) !== undefined
  const records = isRun
    ? new Map<Address, unknown>([['run', witnessRun(before, input, effects)]])
    : witness(before, input, effects)
  for (const [address, snapshot] of changed)
    cells.set(address, { snapshot, record: records.get(address) ?? before(address)?.record })
  for (const [address, record] of records) {
    if (cells.has(address)) continue
    const snapshot = before(address)?.snapshot
    // A task that the machines never opened can never be done.
    if (!snapshot) return { cells, effects, broken: 'no-dead-end' }
    cells.set(address, { snapshot, record })
  }
  const after = overlay(before, cells)
  const seen = { input, effects, before, after }
  if (isRun) return { cells, effects, broken: brokenBy({ ...seen, run: runIn(after)! }) }
  const touched: unknown[] = []
  for (const [address, now] of cells)
    if (kindOf(address) === 'task') touched.push({ was: before(address), now })
  return { cells, effects, broken: brokenBy({ ...seen, mission: missionIn(after), touched } as MissionStep) }
}
