// Follows a mission that any process drives: its events, tool calls, check output and changes so far.
import { setTimeout as sleep } from 'node:timers/promises'
import { repositoryOf } from '../actors/mission/services.ts'
import type { State } from '../actors/runtime/state.ts'
import { feedLine } from '../actors/view/feed.ts'
import { liveOf, waitingFor, workOf } from '../actors/view/live.ts'
import { openRuntime, type Runtime } from '../app/runtime.ts'
import { limits } from '../schemas/limits.ts'
import { firstLine, someOf } from '../support/text.ts'
import { clockOf, FeedPrinter } from './feed-printer.ts'
import { withState } from './lookup.ts'
import { show, type GlobalOptions } from './output.ts'
import { requireTask, showStatus } from './status.ts'

type WatchOptions = GlobalOptions & { task?: string }

const pollMs = 300
const diffMs = 2000
const earlierEvents = 20

class Watcher {
  readonly #runtime: Runtime
  readonly #state: State
  readonly #options: WatchOptions
  readonly #feed: FeedPrinter
  /** The last diff that was shown of each task. */
  readonly #diffs = new Map<string, string>()
  #diffedAt = 0
  #after: number | undefined

  constructor(runtime: Runtime, state: State, options: WatchOptions) {
    this.#runtime = runtime
    this.#state = state
    this.#options = options
    this.#feed = new FeedPrinter(runtime.missions, state.row.id, 0)
  }

  async look(isFirst: boolean): Promise<void> {
    const live = await liveOf(this.#runtime.missions, this.#state.row.id, this.#after)
    const concerns = ({ task }: { task: string | null }) =>
      task === null || task === (this.#options.task ?? task)
    const recent = <Item>(items: Item[]) => (isFirst ? items.slice(-earlierEvents) : items)
    for (const event of recent(this.#feed.read().filter(concerns)))
      this.#show({ type: 'event', ...event }, feedLine(event))
    for (const line of recent(live.lines.filter(concerns))) {
      const { kind, task, source, text } = line
      const what =
        kind === 'tool' ? `${source}: ${firstLine(text, 200)}` : `${firstLine(source, 30)} | ${text}`
      this.#show({ type: 'line', at: Date.now(), ...line }, `${task ?? 'mission'}: ${what}`)
    }
    this.#after = live.lines.at(-1)?.seq ?? this.#after
    const now = { lines: [], checks: live.checks.filter(concerns), members: live.members.filter(concerns) }
    if (isFirst)
      for (const text of waitingFor(now, Date.now()))
        this.#show({ type: 'waiting', at: Date.now(), text }, text)
    if (Date.now() - this.#diffedAt < diffMs) return
    for (const { task } of now.members) await this.#showDiff(task)
    this.#diffedAt = Date.now()
  }

  /** Of one task the patch is shown, and of many only the files. */
  async #showDiff(task: string): Promise<void> {
    const work = await workOf(this.#runtime.missions, this.#state, task)
    if (!work) return
    const repository = repositoryOf(this.#runtime.services.repositories, this.#state)
    const diff = await repository.diff(work.base, work.commit, { maxBytes: limits.reviewDiffBytes })
    if (diff === (this.#diffs.get(task) ?? '')) return
    this.#diffs.set(task, diff)
    const changes = await repository.changes(work.base, work.commit)
    const files = `${task}: changed so far: ${
      someOf(
        changes.map(({ path }) => path),
        10,
      ) || 'nothing'
    }`
    this.#show(
      { type: 'diff', at: Date.now(), task, changes, diff },
      this.#options.task ? `${files}\n${diff.trimEnd()}` : files,
    )
  }

  #show<Value extends { type: string; at: number }>(value: Value, text: string): void {
    show(this.#options, value, () => `${clockOf(value.at - this.#state.row.createdAt)} ${text}`)
  }
}

export const watchCommand = (given: string | undefined, options: WatchOptions) =>
  withState(given, options, async (state, store) => {
    if (options.task !== undefined) requireTask(state, options.task)
    const { id } = state.row
    const runtime = openRuntime(store)
    const watcher = new Watcher(runtime, state, options)
    for (let isFirst = true; ; isFirst = false) {
      const isDriven = store.isLeased(id)
      await watcher.look(isFirst)
      if (!isDriven) break
      await sleep(pollMs)
    }
    showStatus(runtime.missions.stateOf(id), false, options)
  })
