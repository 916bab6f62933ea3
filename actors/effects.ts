import type { Effect } from '../machines/messages.ts'
import type { Performer } from './ports/performer.ts'

function lanesOf(effect: Effect): string[] {
  if (!('job' in effect)) return [effect.type]
  const { task, member } = effect.job
  return member === null ? [`task ${task}`] : [`task ${task}`, `member ${member}`]
}

/** Hands effects to a performer in an order that is safe: no directory or task is in two hands at once. */
export class Effects {
  readonly #performer: Performer
  readonly #lanes = new Map<string, Promise<void>>()
  /** Each effect that has not ended, with the means to abort it. */
  readonly #running = new Map<Promise<void>, { effect: Effect; controller: AbortController }>()

  constructor(performer: Performer) {
    this.#performer = performer
  }

  get idle(): boolean {
    return this.#running.size === 0
  }

  /** `ended` hears of the error, if there was one. */
  start(effect: Effect, ended: (failure?: { error: unknown; aborted: boolean }) => void): void {
    if (effect.type === 'halt')
      this.abort((other) => other.type !== 'halt' && 'job' in other && other.job.id === effect.job.id)
    const lanes = lanesOf(effect)
    const before =
      effect.type === 'close'
        ? [...this.#running].flatMap(([done, other]) => (other.effect.type === 'notify' ? [] : [done]))
        : lanes.flatMap((lane) => this.#lanes.get(lane) ?? [])
    const controller = new AbortController()
    const perform = async () => {
      let failure
      try {
        await Promise.all(before)
        controller.signal.throwIfAborted()
        await this.#performer.perform(effect, controller.signal)
      } catch (error) {
        failure = { error, aborted: controller.signal.aborted }
      }
      this.#running.delete(done)
      for (const lane of lanes) if (this.#lanes.get(lane) === done) this.#lanes.delete(lane)
      ended(failure)
    }
    const done = perform()
    this.#running.set(done, { effect, controller })
    for (const lane of lanes) this.#lanes.set(lane, done)
  }

  abort(matches: (effect: Effect) => boolean): void {
    for (const { effect, controller } of this.#running.values()) if (matches(effect)) controller.abort()
  }

  async drain(): Promise<void> {
    while (!this.idle) await Promise.all(this.#running.keys())
  }
}
