// Replays what really happened in a mission, and holds it to the invariants and to what is stored.
import { isDeepStrictEqual } from 'node:util'
import type { Entry } from '../actors/runtime/facts.ts'
import { chainHash } from '../support/hash-chain.ts'
import { Ledger } from '../actors/runtime/ledger.ts'
import type { JournalRow, Store } from '../actors/ports/store.ts'
import { unknownMission } from '../actors/runtime/state.ts'
import { messageOf } from '../support/refusal.ts'
import { invariants } from '../machines/invariants/index.ts'
import type { Address } from '../machines/messages.ts'
import { persisted, type Snapshot } from '../machines/snapshot.ts'
import { describeInput, Replay } from './trace.ts'

export interface AuditFinding {
  /** The first entry that is bad, or the last one that wrote a snapshot that is. */
  entry: number
  code: string
  message: string
}

export interface Audit {
  id: string
  /** Entries that were found sound, and how many of them were steps of the machines. */
  entries: number
  steps: number
  finding: AuditFinding | null
}

const asStored = (value: unknown): unknown => JSON.parse(JSON.stringify(value))

class Auditor {
  entries = 0
  steps = 0
  readonly #ledger = new Ledger()
  readonly #replay = new Replay()
  readonly #writtenAt = new Map<Address, number>()
  readonly #jobs = new Set<number>()
  #hash = ''

  read(row: JournalRow): AuditFinding | undefined {
    const entry = this.entries + 1
    const bad = (code: string, what: string) => ({ entry, code, message: `Entry ${entry} ${what}` })
    if (row.seq !== entry) return bad('entry_missing', 'is missing.')
    this.#hash = chainHash(this.#hash, row.body)
    if (row.hash !== this.#hash)
      return bad('entry_changed', 'does not match its hash: it was edited or damaged.')
    try {
      const fault = this.#apply(JSON.parse(row.body) as Entry, entry)
      if (fault) return bad(...fault)
    } catch (error) {
      return bad('entry_unreadable', `cannot be replayed: ${messageOf(error)}`)
    }
    this.entries = entry
    return undefined
  }

  #apply(entry: Entry, seq: number): [code: string, what: string] | undefined {
    const { input, effects = [] } = entry
    if (entry.seq !== seq) return ['entry_changed', `calls itself entry ${entry.seq}.`]
    const checked = input && this.#replay.send(input)
    if (input && !checked)
      return ['input_refused', `holds an input that the machines refuse: ${describeInput(input)}.`]
    if (checked?.broken)
      return ['invariant_violated', `breaks ${checked.broken}. ${invariants[checked.broken].statement}`]
    if (!isDeepStrictEqual(asStored(checked?.effects ?? []), effects))
      return ['effects_differ', 'records other effects than the machines give.']
    if (input?.event.type === 'dispatch') {
      // The proof takes this for granted.
      const { id } = input.event.job
      if (this.#jobs.has(id)) return ['job_id_reused', `uses the job id ${id} again.`]
      this.#jobs.add(id)
    }
    this.#ledger.apply(entry)
    for (const address of checked?.cells.keys() ?? []) this.#writtenAt.set(address, seq)
    this.steps += Number(Boolean(input))
    return undefined
  }

  compare(stored: Map<Address, Snapshot>, updatedAt: number): AuditFinding | undefined {
    const next = this.entries + 1
    if (updatedAt !== this.#ledger.at)
      return {
        entry: next,
        code: 'entry_missing',
        message: `Entry ${next} is missing: the journal ends too soon.`,
      }
    for (const address of new Set([...this.#replay.cells.keys(), ...stored.keys()])) {
      const replayed = this.#replay.cells.get(address)?.snapshot
      if (replayed && isDeepStrictEqual(asStored(persisted(replayed)), stored.get(address))) continue
      const entry = this.#writtenAt.get(address) ?? this.entries
      const message = `The stored snapshot of ${address} is not the one that the journal gives at entry ${entry}.`
      return { entry, code: 'snapshot_differs', message }
    }
    return undefined
  }
}

/** Safe while the mission runs: it reads one consistent state, and writes nothing. */
export const audit = (store: Store, id: string): Audit =>
  store.read(() => {
    const mission = store.mission(id)
    if (!mission) throw unknownMission(id)
    const auditor = new Auditor()
    let finding: AuditFinding | undefined
    for (const row of store.journal(id)) finding ??= auditor.read(row)
    finding ??= auditor.compare(store.snapshots(id, true), mission.updatedAt)
    return { id, entries: auditor.entries, steps: auditor.steps, finding: finding ?? null }
  })
