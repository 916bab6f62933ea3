import type { Order } from '../../machines/messages.ts'

/** Carries out one mission's effects, and reports back by sending inputs to its driver. */
export interface EffectHandler {
  /** How many checks may run at once. Zero: this process starts no job at all. */
  readonly checkSlots: number
  /** How many of their commands really run at once, if that is fewer. */
  readonly commandSlots?: number
  /**
   * Called once the effect is stored. Effects that share a task or a member come one at a time, as do
   * notices. `signal` aborts when the job is halted or the driver closes. A job that throws came to
   * nothing. `halt`, `notify` and `close` are repeated, by a later driver, until they return.
   */
  perform(effect: Order, signal: AbortSignal): Promise<void>
  /** Called before each commit, for an input that must follow from the state in that same commit. */
  beforeCommit?(): void
  /** The driver has closed. */
  dispose?(): void | Promise<void>
}
