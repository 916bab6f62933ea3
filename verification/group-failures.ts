// A failure of several tasks' work together blames nobody. It is kept, since it saves a run once someone is judged.
import type { CheckEnd } from '../actors/ports/executor.ts'

interface Failure {
  end: CheckEnd
  tree: string
  clean: boolean
}

export class GroupFailures {
  readonly #byRun = new Map<string, Failure>()
  /** By submission and command: the last failure that neither another check nor warm output can have caused. */
  readonly #undisturbed = new Map<string, Failure>()

  add(key: string, command: string, group: readonly string[], failure: Failure): void {
    this.#byRun.set(key, failure)
    if (failure.end.overlapped || failure.end.warm) return
    for (const submission of group) this.#undisturbed.set(`${submission} ${command}`, failure)
  }

  /** It stands for the first run on its tree, once. */
  take(key: string, needsClean: boolean): CheckEnd | undefined {
    const failure = this.#byRun.get(key)
    this.#byRun.delete(key)
    return failure && (failure.clean || !needsClean) ? failure.end : undefined
  }

  /** The output of a failure with this submission on another tree, which is as good as a second run on this one. */
  elsewhere(submission: string, command: string, tree: string): string | undefined {
    const failure = this.#undisturbed.get(`${submission} ${command}`)
    return failure?.tree === tree ? undefined : failure?.end.output
  }
}
