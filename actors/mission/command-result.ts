import type { WrittenChanges } from '../ports/repository.ts'

/** What a command answers. One that wrote to the user's files also says which. */
export interface CommandResult extends Partial<WrittenChanges> {
  text: string
  /** The user chose to skip the check of what was delivered. */
  unverified?: true
  /** An undo has left some files as they were. */
  partial?: true
  /** The command that installs the result's dependencies. */
  install?: string
  exitCode?: number | null
}
