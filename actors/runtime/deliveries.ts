import type { Delivery, Given } from './facts.ts'
import type { Version } from './records.ts'

export const givenOf = ({ base, head, history }: Version): Given => ({
  base: base.commit,
  commit: head.commit,
  tasks: history.map(({ task }) => task),
})

/** The part of a ledger that remembers what the user has taken. */
export class Deliveries {
  latest: Delivery | null = null
  readonly given: Given[] = []
  /** What was applied since the last whole undo. */
  applied: Given[] = []

  /** A delivery that does not say what was given was of the whole `version`. */
  add(delivery: Delivery, version: Version, said?: Given): void {
    this.latest = delivery
    if (delivery.how === 'undone') {
      if (!delivery.left) this.applied = []
      return
    }
    const branch = delivery.how === 'branch' && {
      name: delivery.branch,
      tip: version.head.commit,
      included: [],
    }
    const given = said ?? { ...givenOf(version), ...(branch && { branch }) }
    this.given.push(given)
    if (delivery.how === 'applied') this.applied.push(given)
  }
}
