// Tells whether a request reached its provider. The host reports a refused connection and a broken stream alike,
// so Node's own HTTP client is asked.
import { AsyncLocalStorage } from 'node:async_hooks'
import { subscribe, unsubscribe } from 'node:diagnostics_channel'

type Progress = 'created' | 'sent' | 'refused'
type HttpRequests = Map<object, Progress>

interface HttpEvent {
  request: object
  response: { statusCode: number }
}

const current = new AsyncLocalStorage<HttpRequests>()
const groups = new WeakMap<object, HttpRequests>()

const listeners: Record<string, (event: HttpEvent) => unknown> = {
  'undici:request:create': ({ request }) => {
    const group = current.getStore()
    if (group) groups.set(request, group.set(request, 'created'))
  },
  'undici:client:sendHeaders': ({ request }) => groups.get(request)?.set(request, 'sent'),
  'undici:request:headers': ({ request, response }) =>
    response.statusCode >= 400 && groups.get(request)?.set(request, 'refused'),
}

/** Returns what stops it. */
export function listenToHttp(): () => void {
  const all = Object.entries(listeners) as [string, (event: unknown) => void][]
  for (const [name, listener] of all) subscribe(name, listener)
  return () => all.forEach(([name, listener]) => unsubscribe(name, listener))
}

/** `neverTaken` is false for an adapter that uses another client, since nothing is known of its requests. */
export function tracked<Chunk>(send: () => AsyncIterable<Chunk>) {
  const group: HttpRequests = new Map()
  const iterator = current.run(group, () => send()[Symbol.asyncIterator]())
  const chunks: AsyncIterable<Chunk> = {
    [Symbol.asyncIterator]: () => ({
      next: () => current.run(group, () => iterator.next()),
      return: async () => (await iterator.return?.()) ?? { done: true, value: undefined },
    }),
  }
  return { chunks, neverTaken: () => group.size > 0 && ![...group.values()].includes('sent') }
}
