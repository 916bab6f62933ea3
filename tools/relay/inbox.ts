import { EventEmitter, once } from 'node:events'
import { refusal } from '../../support/refusal.ts'
import { say, type Exchange, type Reply } from '../scripted-model.ts'
import { summary, transcript } from './transcript.ts'

interface Conversation {
  name: string
  requests: Exchange[]
  lastShown?: Exchange
}

interface Waiting {
  id: string
  request: Exchange
  conversation: Conversation
  answer: (replies: Reply[]) => void
  /** Kept, so that asking twice gives the same text. */
  shown?: string
}

export interface NextOptions {
  conversation?: string
  /** Shows the whole request, for someone who takes a conversation over. */
  full?: boolean
  waitSeconds: number
}

const label = ({ id, conversation }: Waiting): string => `${id} in conversation ${conversation.name}`

/** Holds the host's requests until someone answers them. */
export class RequestInbox {
  readonly #conversations = new Map<string, Conversation>()
  readonly #waiting = new Map<string, Waiting>()
  readonly #arrivals = new EventEmitter().setMaxListeners(0)
  #count = 0

  ask(request: Exchange): Promise<Reply[]> {
    if (request.chore === 'title') return Promise.resolve([say('Relayed conversation')])
    const conversation = this.#conversations.get(request.session) ?? {
      name: `c${this.#conversations.size + 1}`,
      requests: [],
    }
    this.#conversations.set(request.session, conversation)
    conversation.requests.push(request)
    const id = `r${++this.#count}`
    return new Promise((answer) => {
      request.signal.addEventListener('abort', () => this.#waiting.delete(id))
      this.#waiting.set(id, { id, request, conversation, answer })
      this.#arrivals.emit('request')
    })
  }

  /** The oldest waiting request, with those that nobody has seen first. */
  async next(options: NextOptions, hangUp: AbortSignal): Promise<string> {
    const signal = AbortSignal.any([hangUp, AbortSignal.timeout(Math.ceil(options.waitSeconds * 1000))])
    for (;;) {
      const candidates = [...this.#waiting.values()].filter(
        ({ conversation }) => !options.conversation || conversation.name === options.conversation,
      )
      const found = candidates.find(({ shown }) => !shown) ?? candidates[0]
      if (found) return this.#show(found, options.full)
      if (signal.aborted) {
        const what = `No request came within ${options.waitSeconds} s.${this.#others()}`
        throw refusal('no_request', what, 'Ask again if the host is still running.')
      }
      await once(this.#arrivals, 'request', { signal }).catch(() => {})
    }
  }

  reply(id: string, replies: Reply[]): string {
    const waiting = this.#waiting.get(id)
    if (!waiting) {
      const what = `Request ${id} is not waiting: it is unknown, answered, or withdrawn by the host.`
      throw refusal('not_waiting', what, 'Run "./dev relay next".')
    }
    this.#waiting.delete(id)
    waiting.answer(replies)
    return `Answered ${id}.`
  }

  summary(): string {
    return summary([...this.#conversations.values()])
  }

  #others(except?: Waiting): string {
    const others = [...this.#waiting.values()].filter((each) => each !== except)
    return others.length > 0 ? ` Also waiting: ${others.map(label).join(', ')}.` : ''
  }

  #show(waiting: Waiting, full = false): string {
    const { id, request, conversation } = waiting
    waiting.shown ??= transcript(request, conversation.lastShown)
    conversation.lastShown = request
    const text = full ? transcript(request) : waiting.shown
    return `=== Request ${label(waiting)} ===\n\n${text}\n\n=== Answer with: ./dev relay reply ${id} …${this.#others(waiting)} ===`
  }
}
