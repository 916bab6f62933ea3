// How the host guards the panel's requests, which differs between its releases. From 0.2 it has a login.
import type { IncomingMessage, ServerResponse } from 'node:http'
import { json } from 'node:stream/consumers'
import { messageOf } from '../../../support/refusal.ts'
import type { Context } from '../api.ts'

type Answer = (endpoint: string, payload: unknown) => Promise<unknown>

/** The status with which a request must be refused, if it must. */
export function rejectionOf(ctx: Context, request: IncomingMessage): number | undefined {
  const connection = ctx.get('connection')!
  if (connection.requestRejection) return connection.requestRejection(request)
  const { origin, host } = request.headers
  return origin === undefined || URL.parse(origin)?.host === host ? undefined : 403
}

/** Reads and answers a call of the page's `connection.rpc`. */
async function reply(request: IncomingMessage, answer: Answer): Promise<[status: number, body?: object]> {
  if (request.method !== 'POST') return [405]
  if (!request.headers['content-type']?.startsWith('application/json')) return [415]
  const call = (await json(request).catch(() => null)) as Record<string, unknown> | null
  if (typeof call?.method !== 'string') return [400]
  const result = { ok: true, value: await answer(call.method, call.payload) }
  return [200, { type: 'server-response', rpcId: call.rpcId, result }]
}

/** Serves a channel behind the host's guard. */
export function serveChannel(ctx: Context, channel: string, answer: Answer): void {
  const connection = ctx.get('connection')!
  if (!connection.requestRejection) {
    const handler = async (endpoint: string, payload: unknown) => ({
      ok: true as const,
      value: await answer(endpoint, payload),
    })
    return void connection.rpc.handle(channel, handler, { authority: 'loopback' })
  }

  // These releases have `rpc.handle` too, but it throws because it has no access to the web server.
  async function handler(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const rejection = rejectionOf(ctx, request)
    if (rejection) return void response.writeHead(rejection).end()
    try {
      const [status, body] = await reply(request, answer)
      const text = JSON.stringify(body)
      response.writeHead(status, { 'content-type': 'application/json' }).end(text)
    } catch (error) {
      response.writeHead(500).end(messageOf(error))
    }
  }
  ctx.effect(() => ctx.get('webServer')!.register({ kind: 'prefix', path: channel, handler }))
}
