import { existsSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { publish, slug } from './disk.ts'
import type { Store } from './store.ts'
import { noSupplies, type Supplies } from './dependencies.ts'

/** Where one mission keeps its things. Members can write to their own directory under `workspaces` only. */
export class Mission {
  readonly store: Store
  readonly name: string
  /** The records that outlive the workspaces. */
  readonly directory: string
  readonly workspaces: string
  /** Under `refs/`. */
  readonly refs: string
  #supplies?: Supplies

  constructor(store: Store, mission: string) {
    this.store = store
    this.name = slug(mission)
    this.directory = join(store.directory, 'missions', this.name)
    this.workspaces = join(store.directory, 'work', this.name)
    this.refs = `muster/${this.name}`
  }

  /** Read once and at once, because a workspace's `env` is a plain property. */
  get supplies(): Supplies {
    const path = join(this.directory, 'supplies.json')
    if (!this.#supplies && existsSync(path))
      this.#supplies = JSON.parse(readFileSync(path, 'utf8')) as Supplies
    return this.#supplies ?? noSupplies
  }

  async supply(supplies: Supplies): Promise<void> {
    await publish(join(this.directory, 'supplies.json'), JSON.stringify(supplies))
    this.#supplies = supplies
  }
}
