// A model provider on loopback. The real host talks to it, and a script answers.
import { once } from 'node:events'
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http'
import type { AddressInfo } from 'node:net'
import { json } from 'node:stream/consumers'
import { setTimeout as sleep } from 'node:timers/promises'
import { messageOf } from '../support/refusal.ts'
import { answerOf } from './model/answer.ts'
import { chatCompletions } from './model/chat-completions.ts'
import { messages } from './model/messages.ts'
import type { Protocol } from './model/protocol.ts'
import { combine, fail, say, type Reply, type Usage } from './model/reply.ts'
import { parseRequest, type ModelRequest } from './model/request.ts'

export { bash, call, dropStream, fail, say, type Reply } from './model/reply.ts'
export type { ModelRequest } from './model/request.ts'

/** An array is one reply with several parts, such as two tool calls. */
export type Script = (request: ModelRequest) => Reply | Reply[] | Promise<Reply | Reply[]>

/** A request, and once it is answered, the reply and the usage that was reported. */
export type Exchange = ModelRequest & { reply?: Reply; usage?: Usage }

export interface ModelOptions {
  /** Lets the script answer the host's requests for titles and compaction too. */
  chores?: boolean
  /** How often a waiting stream gets a comment. After the first, `fail` can only cut the connection. */
  keepAliveMs?: number
  /** Default: a free one. */
  port?: number
}

export interface ScriptedModel {
  url: string
  env: { DEEPSEEK_BASE_URL: string; DEEPSEEK_API_KEY: string; DSH_TELEMETRY_DISABLED: string }
  /** What the script was asked, in order of arrival. */
  requests: Exchange[]
  /** The requests for titles and compaction that got a default answer. */
  chores: Exchange[]
  /** Rejects with the first error that the script threw. */
  close(): Promise<void>
}

const choreAnswers = { title: 'Scripted conversation', compaction: 'Earlier steps were left out.' }

function stream(response: ServerResponse): ServerResponse {
  return response.headersSent ? response : response.writeHead(200, { 'content-type': 'text/event-stream' })
}

function send(
  response: ServerResponse,
  protocol: Protocol,
  exchange: Exchange,
  reply: Reply,
  seen: Set<string>,
): void {
  exchange.reply = reply
  if (reply.failure) {
    const { status, body, headers } = reply.failure
    const error = JSON.stringify(typeof body === 'string' ? protocol.errorBody(status, body) : body)
    if (response.headersSent) response.destroy()
    else response.writeHead(status, { 'content-type': 'application/json', ...headers }).end(error)
    return
  }
  if (reply.drop === 'before the headers') return void response.destroy()
  const answer = answerOf(exchange, reply, seen)
  const events = protocol.events(answer)
  if (reply.drop) {
    stream(response).write(events.slice(0, 2).join(''), () => response.destroy())
    return
  }
  exchange.usage = answer.usage
  stream(response).end(events.join(''))
}

export async function startModel(script: Script, options: ModelOptions = {}): Promise<ScriptedModel> {
  const requests: Exchange[] = []
  const chores: Exchange[] = []
  const errors: unknown[] = []
  const seen = new Set<string>()

  async function answer(request: ModelRequest): Promise<Reply> {
    if (request.chore && !options.chores) {
      chores.push(request)
      return say(choreAnswers[request.chore])
    }
    requests.push(request)
    try {
      const given = await script(request)
      if (!given) throw new Error(`No reply for ${request.role} ${request.task} at step ${request.step}.`)
      const reply = Array.isArray(given) ? combine(given) : given
      if (reply.delayMs) await sleep(reply.delayMs, undefined, { signal: request.signal })
      return reply
    } catch (error) {
      if (!(request.signal.aborted && error instanceof Error && error.name === 'AbortError')) {
        // Printed at once as well, since the test may time out before it closes the model.
        console.error('The model script threw:', error)
        errors.push(error)
      }
      return fail(400, `The model script threw: ${messageOf(error)}`) // The host does not retry a 400.
    }
  }

  async function serve(
    protocol: Protocol,
    incoming: IncomingMessage,
    response: ServerResponse,
  ): Promise<void> {
    const hangUp = new AbortController()
    const beat = setInterval(() => stream(response).write(': waiting\n\n'), options.keepAliveMs ?? 60_000)
    response.on('close', () => {
      clearInterval(beat)
      if (!response.writableEnded) hangUp.abort()
    })
    const request = parseRequest(protocol, (await json(incoming)) as object, incoming.headers, hangUp.signal)
    const reply = await answer(request)
    clearInterval(beat)
    if (!hangUp.signal.aborted) send(response, protocol, request, reply, seen)
  }

  const server = createServer((incoming, response) => {
    const protocol = [messages, chatCompletions].find(({ path }) => incoming.url?.endsWith(path))
    if (incoming.method !== 'POST' || !protocol) response.writeHead(404).end()
    else serve(protocol, incoming, response).catch((error) => response.destroy(error as Error))
  })
  server.keepAliveTimeout = 0 // Closing an idle connection could race with the host's next request.
  await once(server.listen(options.port ?? 0, '127.0.0.1'), 'listening')
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`

  return {
    url,
    env: { DEEPSEEK_BASE_URL: url, DEEPSEEK_API_KEY: 'placeholder', DSH_TELEMETRY_DISABLED: '1' },
    requests,
    chores,
    async close() {
      await new Promise((resolve) => server.close(resolve).closeAllConnections())
      if (errors.length > 0) throw errors[0]
    },
  }
}
