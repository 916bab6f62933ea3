import { refusal } from '../../support/refusal.ts'
import { withinPayloadLimit, valueOf } from './protocol.ts'
import type { AttemptInput, QuestionInput, Note, Notes, ActivityResult, Question } from './protocol.ts'
import { foreverMs, ActivityLost, type TemporalServer } from './server.ts'

/** A question whose delivery or answer got lost is sent again after this long. The coordinator answers it once. */
const repeatMs = 5000

const isStreaming = (note?: Note) => note?.type === 'observe' && note.activity.type === 'streaming'

/** Carries one job's questions and notes from a worker to the coordinator. */
export class CoordinatorClient {
  /** Aborts when the job is halted, or the coordinator is gone. */
  readonly signal: AbortSignal
  /** The notes that the coordinator may not have yet. */
  notes: Notes = []
  /** Why this client ended the job itself. */
  failure: unknown
  readonly #server: TemporalServer
  readonly #input: AttemptInput
  readonly #disconnected = new AbortController()
  readonly #timer: NodeJS.Timeout
  #count = 0

  constructor(server: TemporalServer, input: AttemptInput, cancelled: AbortSignal) {
    this.#server = server
    this.#input = input
    this.signal = AbortSignal.any([cancelled, this.#disconnected.signal])
    // A dead coordinator cancels nothing, and a long command or request would keep the slot for its sake.
    const ask = () => void this.ask({ type: 'wanted' }).catch(() => undefined)
    this.#timer = setInterval(ask, input.lostAfterMs / 2)
  }

  /** Ends the questions that nobody waits for any more. */
  close(): void {
    clearInterval(this.#timer)
    this.#disconnected.abort()
  }

  note(note: Note): void {
    // One sign that the model is streaming says as much as many.
    if (isStreaming(note) && isStreaming(this.notes.at(-1))) this.notes.pop()
    this.notes.push({ ...note, number: ++this.#count })
  }

  async ask<Value>(question: Question): Promise<Value> {
    const { questionQueue, deliveryId, lostAfterMs } = this.#input
    const number = ++this.#count
    const id = `${deliveryId}/${number}`
    const asked: QuestionInput = withinPayloadLimit(
      { deliveryId, number, notes: [...this.notes], question },
      'This call',
    )
    try {
      await this.#server.start(
        'question',
        {
          id,
          taskQueue: questionQueue,
          args: [asked],
          scheduleToStartTimeout: lostAfterMs,
          startToCloseTimeout: repeatMs,
          scheduleToCloseTimeout: foreverMs,
          retry: { initialInterval: 100, backoffCoefficient: 1 },
        },
        this.signal,
      )
      const value = valueOf(await this.#server.result<ActivityResult<Value>>(id, this.signal))
      this.notes = this.notes.filter((note) => note.number > number)
      return value
    } catch (error) {
      if (!this.signal.aborted)
        this.failure =
          error instanceof ActivityLost
            ? refusal('coordinator_lost', 'The coordinator does not answer.', 'Resume the mission.', error)
            : error
      this.#disconnected.abort()
      throw error
    }
  }
}
