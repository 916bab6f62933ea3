// The link between `relay serve` and the other relay commands: one request each, over a Unix socket.
import { once } from 'node:events'
import { mkdirSync, rmSync, statSync } from 'node:fs'
import { createServer, request, type IncomingMessage, type ServerResponse } from 'node:http'
import { dirname } from 'node:path'
import { json, text } from 'node:stream/consumers'
import { messageOf, Refusal, refusal, type Fault } from '../../support/refusal.ts'
import { startModel, type Reply, type ScriptedModel } from '../scripted-model.ts'
import { RequestInbox, type NextOptions } from './inbox.ts'

type Order =
  ({ do: 'next' } & NextOptions) | { do: 'reply'; id: string; replies: Reply[] } | { do: 'summary' | 'stop' }

export async function send(socketPath: string, order: Order): Promise<string> {
  const outgoing = request({ socketPath, method: 'POST', agent: false }).end(JSON.stringify(order))
  const [response] = (await once(outgoing, 'response').catch((error: unknown) => {
    const what = `No relay answers at ${socketPath} (${messageOf(error)}).`
    throw refusal('no_relay', what, 'Start one with "./dev relay serve".')
  })) as [IncomingMessage]
  if (response.statusCode === 200) return text(response)
  throw new Refusal((await json(response)) as Fault[])
}

/** Starts the relay, which runs until it is told to stop. */
export async function serve(socketPath: string): Promise<ScriptedModel['env']> {
  if (await send(socketPath, { do: 'summary' }).catch(() => '')) {
    throw refusal('relay_running', `A relay already runs at ${socketPath}.`, 'Stop it, or set MUSTER_RELAY.')
  }
  if (statSync(socketPath, { throwIfNoEntry: false })?.isSocket()) rmSync(socketPath)
  mkdirSync(dirname(socketPath), { recursive: true })

  const inbox = new RequestInbox()
  const server = createServer()
  await once(server.listen(socketPath), 'listening')
  const model = await startModel((asked) => inbox.ask(asked), { chores: true })

  async function obey(incoming: IncomingMessage, response: ServerResponse): Promise<string> {
    const order = (await json(incoming)) as Order
    const hangUp = new AbortController()
    response.on('close', () => {
      hangUp.abort()
      if (order.do !== 'stop') return
      server.close().closeAllConnections()
      void model.close()
    })
    if (order.do === 'next') return inbox.next(order, hangUp.signal)
    return order.do === 'reply' ? inbox.reply(order.id, order.replies) : inbox.summary()
  }

  server.on('request', (incoming: IncomingMessage, response: ServerResponse) => {
    obey(incoming, response).then(
      (answer) => response.end(answer),
      (error: unknown) => {
        if (error instanceof Refusal) response.writeHead(409).end(JSON.stringify(error.faults))
        else throw error
      },
    )
  })
  return model.env
}
