// A mission's present and past, read from the store alone, so that it does not matter which process drives it.
import { setImmediate } from 'node:timers/promises'
import type { Entry } from '../../../actors/runtime/facts.ts'
import { Ledger } from '../../../actors/runtime/ledger.ts'
import type { MissionRow, Store } from '../../../actors/ports/store.ts'
import type { Presence } from '../../../actors/runtime/presence.ts'
import { entryOf, State, unknownMission } from '../../../actors/runtime/state.ts'
import { summaryOf } from '../../../actors/runtime/summary.ts'
import { feedOf, type FeedEvent } from '../../../actors/view/feed.ts'
import type { Moment, Present } from './protocol.ts'
import { conversationOf, missionView } from '../../../actors/view/mission.ts'
import { refusal } from '../../../support/refusal.ts'
import type { Address } from '../../../machines/messages.ts'
import { stateOf, type Snapshot } from '../../../machines/snapshot.ts'
import { step as takeStep } from '../../../machines/step.ts'

const feedLength = 30
const entriesPerBatch = 100
const awaitingTurn = ['ready', 'submitted', 'checked', 'approved']

export class MissionHistory {
  readonly #store: Store
  readonly #id: string
  readonly #ledger = new Ledger()
  readonly #feed: FeedEvent[] = []
  /** The sequence numbers of the entries that change what the panel shows. */
  readonly #steps: number[] = []
  readonly #conversations = new Map<string, string>()
  #state: State | undefined
  /** Filled only once the history is asked for. Each entry is replayed once. */
  readonly #past: { entry: Entry; snapshots: [Address, Snapshot][] }[] = []
  readonly #replayed = new Map<Address, Snapshot>()

  constructor(store: Store, id: string) {
    this.#store = store
    this.#id = id
  }

  /** Reads only the entries that are new. */
  now(): State {
    const store = this.#store
    return store.read(() => {
      const row = store.mission(this.#id)
      if (!row) throw unknownMission(this.#id)
      const fresh = store.journal(row.id, { after: this.#ledger.seq }).map(entryOf)
      if (this.#state && fresh.length === 0) return this.#state
      const state = new State(row, this.#ledger, store.snapshots(row.id))
      for (const entry of fresh) this.#absorb(entry, state)
      return (this.#state = state)
    })
  }

  present(presence: Presence): Present {
    const moment = this.#momentOf(this.now(), presence)
    return { ...moment, steps: this.#steps.length, conversations: Object.fromEntries(this.#conversations) }
  }

  async moment(step: number): Promise<Moment> {
    return this.#momentOf(await this.at(step))
  }

  /** Returns the state after a step. Steps count from 1. */
  async at(step: number): Promise<State> {
    const { row } = this.now()
    const until = this.#steps[step - 1]
    if (until === undefined)
      throw refusal('unknown_step', `The history has ${this.#steps.length} steps.`, 'Choose one of those.')
    while (this.#past.length < until) {
      this.#replayMore(until)
      await setImmediate()
    }
    const past = this.#past.slice(0, until)
    const ledger = new Ledger(past.map(({ entry }) => entry))
    return summarised(row, ledger, new Map(past.flatMap(({ snapshots }) => snapshots)))
  }

  #absorb(entry: Entry, state: State): void {
    this.#ledger.apply(entry)
    const events = feedOf(entry, this.#ledger)
    this.#feed.push(...events)
    if (entry.input || events.length > 0) this.#steps.push(entry.seq)
    // A remote member's conversation lies on its worker, so the page cannot open it.
    for (const effect of entry.effects ?? [])
      if (effect.type === 'run' && effect.job.member !== null && !state.ledger.missionSpec.settings.remote)
        this.#conversations.set(
          this.#ledger.member(effect.job.member).name,
          conversationOf(state, effect.job),
        )
  }

  #replayMore(until: number): void {
    const after = this.#past.length
    const rows = this.#store.journal(this.#id, { after, until: Math.min(until, after + entriesPerBatch) })
    if (rows[0]?.seq !== after + 1)
      throw refusal('store_damaged', `Entry ${after + 1} of the journal is missing.`, 'See "muster audit".')
    for (const entry of rows.map(entryOf)) {
      const result = entry.input && takeStep((address) => this.#replayed.get(address), entry.input)
      const snapshots = result?.taken ? [...result.changed] : []
      for (const [address, snapshot] of snapshots) this.#replayed.set(address, snapshot)
      this.#past.push({ entry, snapshots })
    }
  }

  #momentOf(state: State, presence?: Presence): Moment {
    const end = this.#feed.findLastIndex(({ seq }) => seq <= state.ledger.seq) + 1
    const feed = this.#feed.slice(Math.max(0, end - feedLength), end).reverse()
    return { mission: missionView(state, presence), feed, at: state.ledger.at }
  }
}

/** The stored row describes the present, so a past state needs one of its own. */
function summarised(row: MissionRow, ledger: Ledger, snapshots: Map<Address, Snapshot>): State {
  const state = new State(row, ledger, snapshots)
  const states = ledger.tasks.map(({ index }) => stateOf(state.task(index)))
  const waiting = states.some((each) => awaitingTurn.includes(each))
  const summary = summaryOf(state, waiting, states.filter((each) => each === 'blocked').length)
  return new State({ ...row, ...summary }, ledger, snapshots)
}
