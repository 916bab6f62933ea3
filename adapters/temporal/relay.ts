import type { Activity, Grant, Request, Tokens, ToolReply, TurnEnd } from '../../actors/ports/host.ts'
import type { Capture } from '../../actors/ports/repository.ts'
import type { JobSession } from '../../actors/ports/executor.ts'
import { refusal } from '../../support/refusal.ts'
import { fitting, valueOf } from './protocol.ts'
import type { AttemptParcel, Letter, Note, Notes, Outcome, Question } from './protocol.ts'
import { foreverMs, Lost, type Server } from './server.ts'

/** A question whose delivery or answer got lost is sent again after this long. The coordinator answers it once. */
const repeatMs = 5000

/** A worker's stand-in for the job's session. It decides nothing: each request waits for the coordinator's grant. */
export class Relay implements JobSession {
  /** Aborts when the job is halted, or the coordinator is gone. */
  readonly signal: AbortSignal
  /** Those that the coordinator may not have yet. */
  notes: Notes = []
  /** Why the relay ended the job itself. */
  failure: unknown
  readonly #server: Server
  readonly #parcel: AttemptParcel
  readonly #cutOff = new AbortController()
  readonly #timer: NodeJS.Timeout
  #count = 0

  constructor(server: Server, parcel: AttemptParcel, cancelled: AbortSignal) {
    this.#server = server
    this.#parcel = parcel
    this.signal = AbortSignal.any([cancelled, this.#cutOff.signal])
    // A dead coordinator cancels nothing, and a long command or request would keep the slot for its sake.
    const ask = () => void this.#ask({ type: 'wanted' }).catch(() => undefined)
    this.#timer = setInterval(ask, parcel.lostAfterMs / 2)
  }

  call(tool: string, args: unknown): Promise<ToolReply> {
    return this.#ask({ type: 'call', tool, args })
  }

  submit(args: Parameters<JobSession['submit']>[0], capture: Capture): Promise<ToolReply> {
    return this.#ask({ type: 'submit', args, capture })
  }

  reserve(request: Request): Promise<Grant | null> {
    return this.#ask({ type: 'reserve', request })
  }

  mail(): Promise<string[]> {
    return this.#ask({ type: 'mail' })
  }

  /** Reports the end of a turn, and returns the message of the next one, if there is one. */
  ended(end: TurnEnd): Promise<string | null> {
    return this.#ask({ type: 'ended', end })
  }

  async settle(grant: number, used: Tokens | null): Promise<void> {
    this.#note({ type: 'settle', grant, used })
  }

  observe(activity: Activity): void {
    const last = this.notes.at(-1)
    if (activity.type === 'streaming' && last?.type === 'observe' && last.activity.type === 'streaming')
      this.notes.pop()
    this.#note({ type: 'observe', activity })
  }

  locate(place: string): void {
    this.#note({ type: 'locate', place })
  }

  /** Ends the questions that nobody waits for any more. */
  close(): void {
    clearInterval(this.#timer)
    this.#cutOff.abort()
  }

  #note(note: Note): void {
    this.notes.push({ ...note, number: ++this.#count })
  }

  async #ask<Value>(question: Question): Promise<Value> {
    const { session, ticket, lostAfterMs } = this.#parcel
    const number = ++this.#count
    const id = `${ticket}/${number}`
    const letter: Letter = fitting({ ticket, number, notes: [...this.notes], question }, 'This call')
    try {
      await this.#server.start(
        'question',
        {
          id,
          taskQueue: session,
          args: [letter],
          scheduleToStartTimeout: lostAfterMs,
          startToCloseTimeout: repeatMs,
          scheduleToCloseTimeout: foreverMs,
          retry: { initialInterval: 100, backoffCoefficient: 1 },
        },
        this.signal,
      )
      const value = valueOf(await this.#server.result<Outcome<Value>>(id, this.signal))
      this.notes = this.notes.filter((note) => note.number > number)
      return value
    } catch (error) {
      if (!this.signal.aborted)
        this.failure =
          error instanceof Lost
            ? refusal('coordinator_lost', 'The coordinator does not answer.', 'Resume the mission.', error)
            : error
      this.#cutOff.abort()
      throw error
    }
  }
}
