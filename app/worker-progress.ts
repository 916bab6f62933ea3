import type { Revision, Workspace } from '../actors/ports/repository.ts'
import type { TurnOrder } from '../actors/ports/site.ts'

/** Edits come in bursts, and a quick submission needs no save at all. */
const pauseMs = 2000

/** Keeps an author's files on the Git remote as it goes, so that another worker can go on from them. */
export class Progress {
  readonly #workspace: Workspace
  readonly #work: NonNullable<TurnOrder['work']>
  readonly #push: (commit: string) => Promise<void>
  #tree: string
  #timer: NodeJS.Timeout | undefined
  #saving = Promise.resolve()
  #stopped = false

  /** `tree` is what the directory held at the start. */
  constructor(
    workspace: Workspace,
    work: NonNullable<TurnOrder['work']>,
    tree: string,
    push: (commit: string) => Promise<void>,
  ) {
    this.#workspace = workspace
    this.#work = work
    this.#tree = tree
    this.#push = push
  }

  /** The files may have changed. A save that fails is made up for by the next. */
  touch(): void {
    const save = async () => {
      this.#timer = undefined
      if (!this.#stopped) await this.#keep(await this.#workspace.capture(this.#work))
    }
    this.#timer ??= setTimeout(() => {
      this.#saving = this.#saving.then(save).catch(() => undefined)
    }, pauseMs)
  }

  stop(): Promise<void> {
    this.#stopped = true
    clearTimeout(this.#timer)
    return this.#saving
  }

  /** Ends the directory's processes, and saves the files as they are left. */
  async finish(): Promise<void> {
    await this.stop()
    const saved = await this.#workspace.save()
    // A job that was halted before its checkout finds the files of the one before.
    if (saved?.label === this.#work.label) await this.#keep(saved)
  }

  async #keep({ commit, tree }: Revision): Promise<void> {
    if (tree === this.#tree) return
    await this.#push(commit)
    this.#tree = tree
  }
}
