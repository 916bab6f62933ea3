import type { Store } from '../actors/ports/store.ts'

/** The conversations whose user wants to read the plan first. Their plans are saved as drafts, which only the user launches. */
export class Approvals {
  readonly #store: Store
  /** The draft of each, once there is one. */
  readonly #drafts = new Map<string, string | null>()

  constructor(store: Store) {
    this.#store = store
  }

  /** Call it with each new goal. */
  require(conversation: string, isRequired: boolean): void {
    if (isRequired) this.#drafts.set(conversation, null)
    else this.#drafts.delete(conversation)
  }

  drafted(conversation: string, mission: string): void {
    this.#drafts.set(conversation, mission)
  }

  isRequired(conversation: string): boolean {
    const draft = this.#drafts.get(conversation)
    return draft === null || (draft !== undefined && this.#store.mission(draft)?.state === 'draft')
  }
}
