// What the rules for one check on one tree can ask for.
import type { CheckEnd, CheckOrder, Setup } from '../actors/ports/executor.ts'
import type { ObjectStore, Revision } from '../actors/ports/repository.ts'
import type { Finding } from './check.ts'

export interface Trial {
  command: string
  setup: Setup
  on: Revision
  /** The user's own files, as the mission found them. */
  snapshot: Revision
  /** The head that the work stands on, when the run is about one task's work. */
  before?: Revision | undefined
  objects: Pick<ObjectStore, 'changes' | 'diff' | 'files' | 'filesWith' | 'read'>
  /** From now on the command runs alone, and with no free port in $PORT. */
  useFixedPort(): void
  /** Runs the command anew: on the same tree and in the same way, unless `changes` says otherwise. */
  execute(changes?: Partial<CheckOrder>): Promise<CheckEnd>
  /** A plain run of the command on another tree, which may be an earlier one. */
  control(on: Revision): Promise<Finding>
}
