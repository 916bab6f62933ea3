// The queries that the web panel sends to its backend, and their answers. All of it is plain JSON.
import type { ParsedConfig } from '../../../schemas/config.ts'
import type { Fault } from '../../../support/refusal.ts'
import type { CommandResult } from '../../../actors/mission/command-result.ts'
import type { MissionCommand } from '../../../actors/mission/commands.ts'
import type { DiffChoice } from '../../../actors/delivery/diff-range.ts'
import type { Live } from '../../../actors/view/live.ts'
import type { FeedEvent } from '../../../actors/view/feed.ts'
import type { RunView } from '../../../actors/view/runs.ts'
import type { Change, MissionRow, MissionView, TaskEvidence } from '../../../actors/view/mission.ts'

export type { DiffChoice }

/** A mission at one step of its history. */
export interface Moment {
  mission: MissionView
  /** The latest events up to it, newest first. */
  feed: FeedEvent[]
  at: number
}

export interface Present extends Moment {
  /** How many steps its history has. */
  steps: number
  /** Each member's latest conversation, by name. */
  conversations: Record<string, string>
}

export interface Overview {
  shown: Present | null
  /** The project's missions, and those of other projects that need attention. Newest first. */
  missions: MissionRow[]
}

/** A command from the panel has no `by`, because it is always recorded as the user's. */
export type PanelCommand =
  Exclude<MissionCommand, { type: 'decide' | 'primary' }> | { type: 'decide'; control: unknown }

export interface Queries {
  attention(input: object): number
  /** `conversation` is the one on the page; `owner` is its parent when it is a subagent, or else itself. */
  overview(input: { conversation?: string; owner?: string; directory?: string; mission?: string }): Overview
  moment(input: { mission: string; step: number }): Moment
  /** Null when the task does not exist at that step. */
  evidence(input: { mission: string; task: string; step?: number }): TaskEvidence | null
  /** The accepted work, and the files in which it conflicts with the working tree as it is now. */
  changes(input: { mission: string } & DiffChoice): { changes: Change[]; conflicts: string[] }
  diff(input: { mission: string; path: string } & DiffChoice): { patch: string; cut: boolean }
  /** With `task`, the latest lines about that task or about no task. */
  live(input: { mission: string; task?: string }): Live
  /** A task's change so far. */
  work(input: { mission: string; task: string }): { patch: string }
  /** The checks that the repository's muster.yaml would add to a draft, if it were launched now. */
  projectChecks(input: { mission: string }): string[]
  order(input: { mission: string; command: PanelCommand; directory?: string | undefined }): CommandResult
  runs(input: { owner: string }): RunView[]
  /** The task statechart, as SVG. */
  chart(input: object): string
  /** The code of the bundle that `LazyView` loads. */
  views(input: object): string
  settings(input: object): { base: ParsedConfig; override: object; problem: string | null }
  checkSettings(input: { override: object }): null
  /** Refused unless `was` is still what is stored. */
  saveSettings(input: { override: object; was: object }): null
}

export type QueryName = keyof Queries
export type InputOf<Name extends QueryName> = Parameters<Queries[Name]>[0]
export type ValueOf<Name extends QueryName> = ReturnType<Queries[Name]>
export type Answer<Value> = { value: Value; faults?: never } | { value?: never; faults: readonly Fault[] }
