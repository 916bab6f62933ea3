import type { ToolReply, TurnEnd } from '../../actors/ports/host.ts'
import type { JobSession } from '../../actors/ports/executor.ts'
import { limits } from '../../schemas/limits.ts'
import { messageOf } from '../../support/refusal.ts'
import { clip } from '../../support/text.ts'
import type { CommitTransport } from './commit-transport.ts'
import type { QuestionInput, Notes, ActivityResult, Question } from './protocol.ts'

export const jobOver = { error: 'This assignment is over.' }

/** JSON spends up to six bytes on a character, so an answer of this length always fits a payload. */
const answerChars = Math.floor(limits.remotePayloadBytes / 7)

/**
 * The coordinator's side of one member's job on a worker. It hands each note and question to the job's
 * session exactly once, however often it arrives, and none once the turn is over.
 */
export class RemoteAttempt {
  /** Aborts when the job is halted. */
  readonly signal: AbortSignal
  readonly #halt = new AbortController()
  readonly #session: JobSession
  readonly #transport: CommitTransport
  readonly #answers = new Map<number, Promise<ActivityResult<unknown>>>()
  readonly #closed = Promise.withResolvers<void>()
  #lastNote = 0
  #turn: PromiseWithResolvers<TurnEnd> | undefined
  /** Set while the worker waits to learn whether there is another turn. */
  #next: PromiseWithResolvers<string | null> | undefined

  constructor(session: JobSession, transport: CommitTransport) {
    this.#session = session
    this.#transport = transport
    this.signal = this.#halt.signal
  }

  /** The first turn, or with a message the next one. After an abort it waits for the worker's last notes. */
  async turn(signal: AbortSignal, message?: string): Promise<TurnEnd> {
    const turn = (this.#turn = Promise.withResolvers<TurnEnd>())
    if (message !== undefined) this.#next?.resolve(message)
    const halt = () => void this.halt()
    signal.addEventListener('abort', halt)
    return turn.promise.finally(() => signal.removeEventListener('abort', halt))
  }

  hasAsked(): boolean {
    return this.#answers.size > 0
  }

  /** Resolves once the activity has closed, or has been given up. */
  halt(): Promise<void> {
    this.#halt.abort()
    this.#next?.resolve(null)
    return this.#closed.promise
  }

  close(how: { end: TurnEnd } | { error: unknown }): void {
    if ('end' in how) this.#turn?.resolve(how.end)
    else this.#turn?.reject(how.error)
    this.#turn = undefined
    this.#closed.resolve()
    void this.halt()
  }

  receiveNotes(notes: Notes): void {
    for (const note of notes) {
      if (!this.#turn || note.number <= this.#lastNote) continue
      this.#lastNote = note.number
      if (note.type === 'locate') this.#session.locate(note.place)
      else if (note.type === 'observe') this.#session.observe(note.activity)
      else this.#session.settle(note.grant, note.used).catch((error: unknown) => this.#turn?.reject(error))
    }
  }

  answer({ number, notes, question }: QuestionInput): Promise<ActivityResult<unknown>> {
    const answering = async () => {
      this.receiveNotes(notes)
      const isOpen = !this.signal.aborted && (this.#turn || question.type === 'wanted')
      return isOpen ? { value: await this.#serve(question) } : jobOver
    }
    const answer = this.#answers.get(number) ?? answering().catch((error) => ({ error: messageOf(error) }))
    this.#answers.set(number, answer)
    return answer
  }

  async #serve(question: Question): Promise<unknown> {
    const session = this.#session
    switch (question.type) {
      case 'wanted':
        return true
      case 'reserve':
        return session.reserve(question.request)
      case 'mail': {
        const mail = await session.mail()
        return mail.map((text) => clip(text, Math.floor(answerChars / mail.length)))
      }
      case 'call': {
        const { tool, args, capture } = question
        if (capture) {
          const revision = await this.#transport.receive(capture.commit, this.signal)
          session.attach(async () => ({ ...revision, missing: capture.missing }))
        }
        return this.#reply(await session.call(tool, args))
      }
      case 'ended':
        this.#next = Promise.withResolvers()
        this.#endTurn(question.end)
        return this.#next.promise
    }
  }

  /** No request follows a tool that ends the turn, so the task need not wait for the worker to tidy up. */
  #reply(reply: ToolReply): ToolReply {
    if (reply.endsTurn) this.#endTurn({ type: 'ended', text: '' })
    return { ...reply, text: clip(reply.text, answerChars) }
  }

  #endTurn(end: TurnEnd): void {
    this.#turn?.resolve(end)
    this.#turn = undefined
  }
}
