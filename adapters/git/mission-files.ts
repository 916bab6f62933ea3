import { existsSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { writeDurably, slug } from './disk.ts'
import type { GitStore } from './store.ts'
import { noInputs, type WorkspaceInputs } from './workspace-inputs.ts'

/** Where one mission keeps its things. Members can write to their own directory under `workspaces` only. */
export class MissionFiles {
  readonly store: GitStore
  readonly name: string
  /** The records that outlive the workspaces. */
  readonly directory: string
  readonly workspaces: string
  /** The user's dependencies, as they were when the first workspace needed them. */
  readonly dependencies: string
  /** What was built on the snapshot, by the workspace that built it. */
  readonly seeds: string
  /** The prefix of its refs, below `refs/`. */
  readonly refs: string
  readonly #root: string | undefined
  #inputs?: WorkspaceInputs

  /** `root` is where the user's checkout is now. */
  constructor(store: GitStore, mission: string, root?: string) {
    this.#root = root
    this.store = store
    this.name = slug(mission)
    this.directory = join(store.directory, 'missions', this.name)
    this.workspaces = join(store.directory, 'work', this.name)
    this.dependencies = join(this.directory, 'dependencies')
    this.seeds = join(this.directory, 'seeds')
    this.refs = `muster/${this.name}`
  }

  /** The file is read synchronously, because a workspace's `env` is a plain property. */
  get inputs(): WorkspaceInputs {
    const path = join(this.directory, 'supplies.json')
    if (!this.#inputs && existsSync(path)) {
      const stored = JSON.parse(readFileSync(path, 'utf8')) as WorkspaceInputs
      this.#inputs = this.#root && !existsSync(stored.root ?? '') ? { ...stored, root: this.#root } : stored
    }
    return this.#inputs ?? noInputs
  }

  async saveInputs(inputs: WorkspaceInputs): Promise<void> {
    await writeDurably(join(this.directory, 'supplies.json'), JSON.stringify(inputs))
    this.#inputs = inputs
  }
}
