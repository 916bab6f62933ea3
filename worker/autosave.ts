import type { Activity } from '../actors/ports/host.ts'
import type { Revision, Workspace } from '../actors/ports/repository.ts'
import type { WorkOrder } from '../actors/ports/executor.ts'

/** Edits come in bursts, and a quick submission needs no save at all. */
const pauseMs = 2000

/** Keeps an author's files on the Git remote as it goes, so that another worker can go on from them. */
export class Autosave {
  readonly #workspace: Workspace
  readonly #work: WorkOrder
  readonly #push: (commit: string) => Promise<void>
  #tree: string
  #timer: NodeJS.Timeout | undefined
  #saving = Promise.resolve()
  #stopped = false
  #hasRunTool = false

  /** `tree` is what the directory held at the start. */
  constructor(workspace: Workspace, work: WorkOrder, tree: string, push: (commit: string) => Promise<void>) {
    this.#workspace = workspace
    this.#work = work
    this.#tree = tree
    this.#push = push
  }

  /** Saves shortly after a tool has run. A failure is ignored, because the next save holds the same files. */
  observe({ type }: Activity): void {
    this.#hasRunTool ||= type === 'tool.started'
    if (type !== 'tool.ended') return
    const save = async () => {
      this.#timer = undefined
      const { origin, message, files } = this.#work
      if (!this.#stopped)
        await this.#keep(await this.#workspace.capture({ parent: origin.base, message, files }))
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
    // Until a tool has run, the directory may hold another job's files, which must not replace the ref.
    const saved = this.#hasRunTool && (await this.#workspace.save())
    if (saved) await this.#keep(saved)
  }

  async #keep({ commit, tree }: Revision): Promise<void> {
    if (tree === this.#tree) return
    await this.#push(commit)
    this.#tree = tree
  }
}
