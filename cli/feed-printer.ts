import type { Missions } from '../actors/runtime/missions.ts'
import { Ledger } from '../actors/runtime/ledger.ts'
import { entryOf } from '../actors/runtime/state.ts'
import { feedLine, feedOf } from '../actors/view/feed.ts'
import { liveOf, waitingFor } from '../actors/view/live.ts'
import { sayDimly } from './output.ts'

const quietMs = 10_000
const mostWaits = 4

export const clockOf = (ms: number): string =>
  new Date(Math.max(ms, 0)).toISOString().slice(11, 19).replace(/^00:/, '')

/** Prints a mission's events from the journal, so it reads the same whichever process drives. */
export class FeedPrinter {
  readonly #missions: Missions
  readonly #id: string
  readonly #since: number
  readonly #ledger = new Ledger()
  #printedAt = Date.now()

  constructor(missions: Missions, id: string, since: number) {
    this.#missions = missions
    this.#id = id
    this.#since = since
  }

  /** The events since the last call. */
  read() {
    return this.#missions.store.journal(this.#id, { after: this.#ledger.seq }).flatMap((row) => {
      const entry = entryOf(row)
      this.#ledger.apply(entry)
      return entry.at < this.#since ? [] : feedOf(entry, this.#ledger)
    })
  }

  print(): void {
    for (const event of this.read()) this.#say(event.at, feedLine(event))
  }

  /** While `work` lasts, says what the mission waits for whenever nothing else has been printed for a while. */
  async whileWaiting<Value>(work: Promise<Value>): Promise<Value> {
    const timer = setInterval(() => {
      if (Date.now() - this.#printedAt < quietMs) return
      this.#printedAt = Date.now()
      void liveOf(this.#missions, this.#id).then((live) => {
        for (const line of waitingFor(live, Date.now()).slice(0, mostWaits)) this.#say(Date.now(), line)
      })
    }, 1000)
    return work.finally(() => clearInterval(timer))
  }

  #say(at: number, text: string): void {
    this.#printedAt = Date.now()
    sayDimly(clockOf(at - this.#since), text)
  }
}
