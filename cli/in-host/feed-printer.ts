import { Ledger } from '../../actors/runtime/ledger.ts'
import type { Store } from '../../actors/ports/store.ts'
import { entryOf } from '../../actors/runtime/state.ts'
import { feedLine, feedOf } from '../../actors/view/feed.ts'
import { sayDimly } from '../output.ts'

/** Prints a mission's events from the journal, so it reads the same whichever process drives. */
export class FeedPrinter {
  readonly #store: Store
  readonly #id: string
  readonly #since: number
  readonly #ledger = new Ledger()

  constructor(store: Store, id: string, since: number) {
    this.#store = store
    this.#id = id
    this.#since = since
  }

  print(): void {
    for (const entry of this.#store.journal(this.#id, { after: this.#ledger.seq }).map(entryOf)) {
      this.#ledger.apply(entry)
      if (entry.at < this.#since) continue
      const clock = new Date(entry.at - this.#since).toISOString().slice(11, 19).replace(/^00:/, '')
      for (const event of feedOf(entry, this.#ledger)) sayDimly(clock, feedLine(event))
    }
  }
}
