// Connects the page to the panel's backend. Queries use the host's guarded channel, and a socket reports
// changes.
import { randomUUID } from 'node:crypto'
import { STATUS_CODES } from 'node:http'
import type { WebSocketServer } from 'ws'
import type { PanelBackend } from '../../../actors/ports/page.ts'
import type { Context } from '../api.ts'
import { repairWorkspaceController } from '../releases/web-workspaces.ts'
import { rejectionOf, serveChannel } from '../releases/web.ts'
import { channel, socketPath, ticketEndpoint } from './route.ts'

const ticketMs = 30_000

function serve(ctx: Context, backend: PanelBackend, sockets: WebSocketServer): void {
  // Not every release can guard a socket, so one is admitted only with a ticket from the guarded channel.
  const tickets = new Set<string>()
  function issue(): string {
    const ticket = randomUUID()
    tickets.add(ticket)
    setTimeout(() => tickets.delete(ticket), ticketMs).unref()
    return ticket
  }
  serveChannel(ctx, channel, async (endpoint, payload) =>
    endpoint === ticketEndpoint ? issue() : backend.answer(endpoint, payload),
  )

  let unwatch: (() => void) | undefined
  const changed = () => sockets.clients.forEach((client) => client.send('changed'))
  function stopWatching(): void {
    unwatch?.()
    unwatch = undefined
  }
  ctx.effect(() =>
    ctx.get('webServer')!.registerUpgrade({
      path: socketPath,
      handler(request, socket, head) {
        const ticket = request.url?.split('?ticket=')[1] ?? ''
        const status = rejectionOf(ctx, request) ?? (tickets.delete(ticket) ? undefined : 403)
        if (status)
          return void socket.end(`HTTP/1.1 ${status} ${STATUS_CODES[status]}\r\nConnection: close\r\n\r\n`)
        sockets.handleUpgrade(request, socket, head, (client) => {
          unwatch ??= backend.watch(changed)
          client.on('error', () => client.terminate())
          client.on('close', () => sockets.clients.size === 0 && stopWatching())
        })
      },
    }),
  )
  ctx.effect(() => () => {
    stopWatching()
    sockets.clients.forEach((client) => client.terminate())
  })
}

/** Does nothing, and loads nothing, in a profile that serves no page. */
export function serveWeb(
  ctx: Context,
  open: () => Promise<PanelBackend>,
  report: (error: unknown) => void,
): void {
  repairWorkspaceController(ctx).catch(report)
  ctx.inject(['connection', 'webServer'], (scope) => {
    Promise.all([open(), import('ws')])
      .then(([backend, { WebSocketServer }]) =>
        serve(scope, backend, new WebSocketServer({ noServer: true, maxPayload: 16 })),
      )
      .catch(report)
  })
}
