import type { Address, Order } from '../../machines/messages.ts'
import type { Snapshot } from '../../machines/snapshot.ts'

/** `blocked`: only decisions are left. */
export type Phase = 'draft' | 'running' | 'blocked' | 'paused' | 'completed' | 'stopped'

/** What a list shows of a mission, kept beside its journal so that listing reads nothing else. */
export interface Summary {
  goal: string
  state: Phase
  tasks: number
  accepted: number
  /** Open notices that ask for a decision. */
  attention: number
  updatedAt: number
}

export interface MissionRow extends Summary {
  id: string
  /** Which handler runs it: `mission`, or one that delegation brings. */
  kind: string
  /** The top of its repository, or else the directory that it runs in. */
  root: string
  /** The conversation of its primary agent. */
  owner: string | null
  createdAt: number
}

/** An entry as it is stored. `hash` covers `body` and the hash before it. */
export interface JournalRow {
  seq: number
  body: string
  hash: string
}

export interface OutboxRow {
  id: number
  effect: Order
}

/** All of it is stored, or none. */
export interface Commit {
  /** The first commit creates the row. */
  row: MissionRow
  journal: JournalRow[]
  snapshots: Map<Address, Snapshot>
  outbox: OutboxRow[]
  /** Outbox rows whose effects are done. */
  done: number[]
}

export interface MissionFilter {
  kind?: string
  root?: string
  owner?: string
  limit?: number
}

/** How one process hands a command to the process that drives the mission. */
export interface Inbox {
  ask(mission: string, body: string): number
  /** Each request is handed out once. */
  take(missions: readonly string[]): { id: number; mission: string; body: string }[]
  unanswered(mission: string): { id: number; taken: boolean }[]
  answer(id: number, reply: string): void
  /** The reply, if it has come. The request is then removed. */
  collect(id: number): string | undefined
  /** Removes the request. False when a driver had taken it already. */
  withdraw(id: number): boolean
}

/** Every method may refuse with `store_full`, `store_locked`, `store_damaged` or `store_unavailable`. */
export interface Store {
  commit(commit: Commit): void
  /** Newest first. */
  missions(filter?: MissionFilter): MissionRow[]
  mission(id: string): MissionRow | undefined
  /** Where a mission that has moved began, found without reading its journal into memory. */
  firstRoot(id: string): string | undefined
  /** Each folder that has a mission. */
  roots(): string[]
  /** Missions that can run or have effects left, whether or not anyone drives them. */
  unfinished(): MissionRow[]
  journal(mission: string, range?: { after?: number; until?: number }): JournalRow[]
  /** Attempts and reviews that are over are left out, unless `all`. */
  snapshots(mission: string, all?: boolean): Map<Address, Snapshot>
  outbox(mission: string): OutboxRow[]
  /** Runs the reads on one consistent state. */
  read<Value>(reads: () => Value): Value
  /** Makes this the mission's one driver, until it lets go or its process dies. Undefined: there is one. */
  lease(mission: string): { release(): void } | undefined
  isLeased(mission: string): boolean
  readonly inbox: Inbox
  close(): void
}
