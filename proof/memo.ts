// Millions of states are made of a few thousand snapshots. Each is kept once, and each of its
// transitions goes through XState once.
import type { EventObject } from 'xstate'
import { isRoot, type Address, type Kind } from '../machines/messages.ts'
import type { QueueContext, Snapshot, TaskContext } from '../machines/snapshot.ts'
import type { Advance } from '../machines/step.ts'
import { opened, type Cell, type WitnessedTask } from '../machines/invariants/witness.ts'

export const snapshotKey = ({ status, value, context }: Snapshot): string =>
  JSON.stringify([status, value, context])

function kept<Key, Value>(map: Map<Key, Value>, key: Key, make: () => Value): Value {
  let value = map.get(key)
  if (value === undefined) map.set(key, (value = make()))
  return value
}

/** Gives the same results, and the same object for equal snapshots. */
export function memoised(advance: Advance): Advance {
  const snapshots = new Map<string, Snapshot>()
  const events = new Map<string, EventObject>()
  const results = new Map<Snapshot | Kind, Map<EventObject, ReturnType<Advance> | null>>()
  const intern = (event: EventObject) => kept(events, JSON.stringify(event), () => event)
  function compute(kind: Kind, snapshot: Snapshot | undefined, event: EventObject) {
    const next = advance(kind, snapshot, event)
    if (!next) return null
    return {
      snapshot: kept(snapshots, kind + snapshotKey(next.snapshot), () => next.snapshot),
      outputs: next.outputs.map((output) =>
        output.type === 'send' ? ({ ...output, event: intern(output.event) } as typeof output) : output,
      ),
    }
  }
  return (kind, snapshot, event) => {
    const byEvent = kept(results, snapshot ?? kind, () => new Map())
    // Messages between actors are interned already, so most are found without being spelled out.
    let result = byEvent.get(event)
    if (result === undefined) {
      const known = intern(event)
      result = kept(byEvent, known, () => compute(kind, snapshot, known))
    }
    return result ?? undefined
  }
}

/**
 * What is left of an actor for later steps. An empty queue, or a finished attempt or review, is as good as absent, and
 * a task that has ended keeps only its links. To read anything else of it throws, which fails the proof.
 */
export function remains(address: Address, cell: Cell): Cell | undefined {
  if (isRoot(address)) return cell
  if (address === 'queue') {
    const { line, turns, deferred } = cell.snapshot.context as QueueContext
    return line.length + turns.length + deferred.length > 0 ? cell : undefined
  }
  if (cell.snapshot.status !== 'active') return undefined
  const record = cell.record as WitnessedTask | undefined
  if (record === undefined || record.fate === 'open') return cell
  const { status, value, context: whole } = cell.snapshot as Snapshot<TaskContext>
  const context = { place: whole.place }
  for (const field of Object.getOwnPropertyNames(whole))
    if (!(field in context))
      Object.defineProperty(context, field, {
        get() {
          throw new Error(`${field} was read after the task had ended`)
        },
      })
  const { fate, covers, successor } = record
  return {
    snapshot: { status, value, context },
    record: { ...opened({ covers: fate === 'merged' ? covers : [] }), fate, successor },
  }
}

/** Numbers cells. Zero stands for an absent actor. */
export class Cells {
  readonly all: (Cell | undefined)[] = [undefined]
  readonly #byContent = new Map<string, number>()
  readonly #bySnapshot = new Map<Snapshot, Map<string, number>>()

  numberOf(address: Address, cell: Cell): number {
    const byRecord = kept(this.#bySnapshot, cell.snapshot, () => new Map<string, number>())
    return kept(byRecord, JSON.stringify(cell.record ?? null), () => {
      const left = remains(address, cell)
      if (!left) return 0
      const key = snapshotKey(left.snapshot) + JSON.stringify(left.record ?? null)
      return kept(this.#byContent, key, () => this.all.push(left) - 1)
    })
  }
}
