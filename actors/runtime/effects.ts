import type { Effect } from '../../machines/messages.ts'
import type { EffectHandler } from '../ports/effect-handler.ts'

export interface Failure {
  error: unknown
  aborted: boolean
}

type Ended = (failure?: Failure) => void

/** A halt that failed, so its job's work is not saved yet. */
interface Debt {
  effect: Effect
  ended: Ended
  retry?: Promise<void> | undefined
}

function lanesOf(effect: Effect): string[] {
  if (!('job' in effect)) return [effect.type]
  const { task, member } = effect.job
  return member === null ? [`task ${task}`] : [`task ${task}`, `member ${member}`]
}

/** Hands effects to a handler in an order that is safe: no directory or task is in two hands at once. */
export class Effects {
  readonly #perform: EffectHandler['perform']
  readonly #lanes = new Map<string, Promise<void>>()
  /** Each effect that has not ended, with the means to abort it. */
  readonly #running = new Map<Promise<void>, { effect: Effect; controller: AbortController }>()
  readonly #debts = new Set<Debt>()

  constructor(perform: EffectHandler['perform']) {
    this.#perform = perform
  }

  get idle(): boolean {
    return this.#running.size === 0
  }

  /** `ended` hears of the error, if there was one, and again if a halt that failed succeeds later. */
  start(effect: Effect, ended: Ended): void {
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
        if (effect.type === 'run' && this.#debts.size > 0) await this.#settle(lanes, controller.signal)
        await this.#perform(effect, controller.signal)
      } catch (error) {
        failure = { error, aborted: controller.signal.aborted }
        if (effect.type === 'halt') this.#debts.add({ effect, ended })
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

  /** No job starts on a task or in a directory whose last work is unsaved: it would begin without that work. */
  async #settle(lanes: readonly string[], signal: AbortSignal): Promise<void> {
    for (const debt of this.#debts) {
      if (!lanesOf(debt.effect).some((lane) => lanes.includes(lane))) continue
      await (debt.retry ??= this.#perform(debt.effect, new AbortController().signal)
        .then(() => {
          this.#debts.delete(debt)
          debt.ended()
        })
        .finally(() => (debt.retry = undefined)))
    }
    signal.throwIfAborted()
  }
}
