// What is going on right now, as far as this process has seen. None of it is stored.
import { stripVTControlCharacters } from 'node:util'
import { clip, tail } from '../../support/text.ts'
import type { Work } from './facts.ts'

/** What a member is doing. */
export interface Signal {
  /** A tool's name and input, or `thinking`. */
  operation: string
  since: number
  seenAt: number
}

/** A member's tool call, or a line that a check has printed. */
export interface LiveLine {
  seq: number
  kind: 'tool' | 'output'
  task: string | null
  /** The member's name, or the check's command. */
  source: string
  text: string
}

export interface RunningCheck {
  command: string
  task: string | null
  /** It runs on older code, where it may be meant to fail. Its lines would mislead, so they are not kept. */
  isComparison: boolean
  since: number
  lastLine: string
}

interface LiveState {
  lines: LiveLine[]
  checks: Set<RunningCheck>
  /** By task: commits its author's files as they are now. */
  captures: Map<string, () => Promise<Work>>
}

const keptLines = 1000
const lineChars = 500

export class Presence {
  readonly #signals = new Map<string, Signal>()
  readonly #states = new Map<string, LiveState>()
  readonly #listeners = new Set<(mission: string) => void>()
  /** It starts at the time, so that a watcher's count holds when another process takes the mission over. */
  #seq = Date.now() * 1000

  of(mission: string, job: number): Signal | undefined {
    return this.#signals.get(`${mission} ${job}`)
  }

  show(mission: string, job: number, signal: Signal | undefined): void {
    if (signal) this.#signals.set(`${mission} ${job}`, signal)
    else this.#signals.delete(`${mission} ${job}`)
    for (const listener of this.#listeners) listener(mission)
  }

  subscribe(listener: (mission: string) => void): () => void {
    this.#listeners.add(listener)
    return () => this.#listeners.delete(listener)
  }

  live(mission: string): LiveState {
    if (!this.#states.has(mission))
      this.#states.set(mission, { lines: [], checks: new Set(), captures: new Map() })
    return this.#states.get(mission)!
  }

  forget(mission: string): void {
    this.#states.delete(mission)
  }

  log(mission: string, line: Omit<LiveLine, 'seq'>): void {
    const { lines } = this.live(mission)
    lines.push({ ...line, seq: ++this.#seq, text: clip(line.text, lineChars) })
    if (lines.length > 2 * keptLines) lines.splice(0, keptLines)
  }

  /** Shows a check from now until `end`. */
  check(mission: string, run: Omit<RunningCheck, 'since' | 'lastLine'>) {
    const { command, task, isComparison } = run
    const { checks } = this.live(mission)
    const running: RunningCheck = { ...run, since: Date.now(), lastLine: '' }
    const shown = (line: string) => stripVTControlCharacters(line.trimEnd().split('\r').at(-1)!)
    const log = (line: string) =>
      this.log(mission, { kind: 'output', task, source: command, text: shown(line) })
    let unfinished = ''
    checks.add(running)
    return {
      write(text: string): void {
        if (isComparison) return
        const lines = (unfinished + text).split('\n').slice(-keptLines)
        running.lastLine = clip(shown(lines.findLast((line) => line.trim()) ?? running.lastLine), lineChars)
        unfinished = tail(lines.pop()!, lineChars)
        lines.forEach(log)
      },
      end(): void {
        if (unfinished) log(unfinished)
        checks.delete(running)
      },
    }
  }
}
