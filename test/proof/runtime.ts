// The real driver on a real store, with the scheduler off, beside the model that it must agree with.
import assert from 'node:assert/strict'
import { setImmediate } from 'node:timers/promises'
import { vi } from 'vitest'
import { Driver } from '../../actors/runtime/driver.ts'
import { loadState, State } from '../../actors/runtime/state.ts'
import { persisted } from '../../machines/snapshot.ts'
import { isOrder } from '../../machines/messages.ts'
import { notLaunched, rootIn, taskIn } from '../../machines/invariants/witness.ts'
import { openStore } from '../../persistence/store.ts'
import { range } from '../../proof/moves.ts'
import { generatePaths } from '../../proof/paths.ts'
import { scenario } from '../../proof/scenarios.ts'
import { Replay } from '../../proof/trace.ts'

export const rowOf = (id) => ({ id, kind: 'mission', root: '/project', owner: null, createdAt: 0 })

/** A run numbers its tasks on from one milestone to the next. */
function recordOf({ world }) {
  const record = rootIn(world)?.record ?? notLaunched
  return { tasks: record.milestone * record.agents?.length, ...record }
}

/** The names that the runtime keeps for the members and the tasks that a step has added. */
export function factsFor(before, model) {
  const { team, tasks } = recordOf(model)
  const members = range(team).map((index) => ({ name: `m${index}`, policy: {} }))
  const specs = range(tasks)
    .slice(before.tasks)
    .map((index) => ({
      id: `t${index}`,
      needs: taskIn(model.world, index)?.record.needs.map((need) => `t${need}`),
    }))
  return [
    ...(team > before.team ? [{ type: 'members', members: members.slice(before.team) }] : []),
    ...(specs.length > 0 ? [{ type: 'tasks', tasks: specs }] : []),
  ]
}

const sorted = (effects) => effects.map((effect) => JSON.stringify(effect)).sort()

export class Lockstep {
  performed = []
  expected = []

  constructor(home, id, advance) {
    Object.assign(this, { home, id, model: new Replay(advance), store: openStore(home) })
    this.#drive({ state: new State(rowOf(id)), hash: '' })
  }

  get mission() {
    return recordOf(this.model)
  }

  #drive(loaded) {
    const perform = async (effect) => void this.performed.push(effect)
    this.driver = new Driver(this.store, loaded, () => ({ checkSlots: 0, perform }))
  }

  #sendToModel(input) {
    const checked = this.model.send(input)
    assert.equal(checked?.broken, undefined)
    this.expected.push(...(checked?.effects ?? []).filter(isOrder))
    return checked
  }

  send(input) {
    const before = this.mission
    const checked = this.#sendToModel(input)
    const result = this.driver.send(input, ...factsFor(before, this.model))
    assert.deepEqual(result.taken && result.effects, checked?.effects ?? false)
    return result
  }

  /** Waits until every effect has been performed, then compares them and the stored snapshots. */
  async compare({ snapshots = true } = {}) {
    do await setImmediate().then(() => this.driver.stored())
    while (this.store.outbox(this.id).length > 0)
    await setImmediate()
    assert.deepEqual(sorted(this.performed.splice(0)), sorted(this.expected.splice(0)))
    if (!snapshots) return
    const stored = Object.fromEntries(this.store.snapshots(this.id, true))
    const modelled = [...this.model.cells].map(([address, { snapshot }]) => [address, persisted(snapshot)])
    assert.deepEqual(stored, Object.fromEntries(modelled))
  }

  /** As after a crash: the old driver gets no last word, and the new one has only what is on disk. */
  restart() {
    this.store.close()
    this.store = openStore(this.home)
    this.#drive(loadState(this.store, this.id))
    if (this.mission.running.length > 0)
      this.#sendToModel({ to: this.driver.state.rootAddress, event: { type: 'restart' } })
  }
}

/** Stores a mission of one task that passes at its first try, and gives back the home. */
export async function recordMission(home, id) {
  const run = new Lockstep(home, id)
  const plain = scenario('one task', 'success', [], { allowance: 1 })
  const [{ inputs }] = generatePaths(['mission'], [plain]).paths
  for (const [index, input] of inputs.entries()) {
    vi.setSystemTime(index * 1000)
    run.send(input)
  }
  vi.useRealTimers()
  await run.compare()
  run.store.close()
  return home
}
