import type { Order } from '../../machines/messages.ts'
import type { EffectHandler } from '../ports/effect-handler.ts'

export interface Failure {
  error: unknown
  aborted: boolean
}

type Ended = (failure?: Failure) => void

/** A halt that failed, so its job's work is not saved yet. */
interface FailedHalt {
  effect: Order
  ended: Ended
  retry?: Promise<void> | undefined
}

function resourcesOf(effect: Order): string[] {
  if (!('job' in effect)) return [effect.type]
  const { task, member } = effect.job
  return member === null ? [`task ${task}`] : [`task ${task}`, `member ${member}`]
}

/** Performs effects so that no two of them use the same task or directory at once. */
export class Effects {
  readonly #perform: EffectHandler['perform']
  /** The latest effect on each task, member's directory or other resource. The next one waits for it. */
  readonly #resources = new Map<string, Promise<void>>()
  /** Each effect that has not ended, with the means to abort it. */
  readonly #running = new Map<Promise<void>, { effect: Order; controller: AbortController }>()
  readonly #failedHalts = new Set<FailedHalt>()

  constructor(perform: EffectHandler['perform']) {
    this.#perform = perform
  }

  get idle(): boolean {
    return this.#running.size === 0
  }

  /** `ended` hears of the error, if there was one, and again if a halt that failed succeeds later. */
  start(effect: Order, ended: Ended): void {
    if (effect.type === 'halt')
      this.abort((other) => other.type !== 'halt' && 'job' in other && other.job.id === effect.job.id)
    const resources = resourcesOf(effect)
    const before =
      effect.type === 'close'
        ? [...this.#running].flatMap(([done, other]) => (other.effect.type === 'notify' ? [] : [done]))
        : resources.flatMap((resource) => this.#resources.get(resource) ?? [])
    const controller = new AbortController()
    const perform = async () => {
      let failure
      try {
        await Promise.all(before)
        controller.signal.throwIfAborted()
        if (effect.type === 'run' && this.#failedHalts.size > 0)
          await this.#retryHalts(resources, controller.signal)
        await this.#perform(effect, controller.signal)
      } catch (error) {
        failure = { error, aborted: controller.signal.aborted }
        if (effect.type === 'halt') this.#failedHalts.add({ effect, ended })
      }
      this.#running.delete(done)
      for (const resource of resources)
        if (this.#resources.get(resource) === done) this.#resources.delete(resource)
      ended(failure)
    }
    const done = perform()
    this.#running.set(done, { effect, controller })
    for (const resource of resources) this.#resources.set(resource, done)
  }

  abort(matches: (effect: Order) => boolean): void {
    for (const { effect, controller } of this.#running.values()) if (matches(effect)) controller.abort()
  }

  /** Resolves once no `close` is under way. */
  async closed(): Promise<void> {
    await this.#resources.get('close')
  }

  async drain(): Promise<void> {
    while (!this.idle) await Promise.all(this.#running.keys())
  }

  /** No job starts on a task or in a directory whose last work is unsaved: it would begin without that work. */
  async #retryHalts(resources: readonly string[], signal: AbortSignal): Promise<void> {
    for (const halt of this.#failedHalts) {
      if (!resourcesOf(halt.effect).some((resource) => resources.includes(resource))) continue
      await (halt.retry ??= this.#perform(halt.effect, new AbortController().signal)
        .then(() => {
          this.#failedHalts.delete(halt)
          halt.ended()
        })
        .finally(() => (halt.retry = undefined)))
    }
    signal.throwIfAborted()
  }
}
