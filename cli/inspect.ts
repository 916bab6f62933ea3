// Serves a page that frames Stately's inspector and feeds it a mission's journal, from its start and
// as it grows. Muster itself connects to nothing. The relay in @statelyai/inspect is not used: it
// listens on every interface, and forgets all but the last 200 events.
import { randomUUID } from 'node:crypto'
import { once } from 'node:events'
import { createServer, type ServerResponse } from 'node:http'
import type { AddressInfo } from 'node:net'
import { setTimeout as sleep } from 'node:timers/promises'
import type { Store } from '../actors/ports/store.ts'
import { entryOf, unknownMission } from '../actors/runtime/state.ts'
import { messageOf, refusal } from '../support/refusal.ts'
import { inspection } from '../visualizations/graph/inspection.ts'
import { missionIdOf, withStore } from './lookup.ts'
import { say, show, type GlobalOptions } from './output.ts'

const pollMs = 250
const entriesAtOnce = 500

const page = (inspector: URL) => `<!doctype html>
<title>Muster in the inspector</title>
<body style="margin:0"><iframe style="border:0;width:100vw;height:100vh;display:block"></iframe>
<script>
  const inspector = new URL(${JSON.stringify(inspector.href).replaceAll('<', '\\u003c')})
  const frame = document.querySelector('iframe')
  let events
  addEventListener('message', ({ source, data }) => {
    if (source !== frame.contentWindow || data?.type !== '@statelyai.connected') return
    events?.close()
    events = new EventSource('events')
    events.onmessage = (event) => frame.contentWindow.postMessage(JSON.parse(event.data), inspector.origin)
  })
  frame.src = inspector
</script>`

async function stream(store: Store, id: string, response: ServerResponse): Promise<void> {
  response.writeHead(200, { 'content-type': 'text/event-stream' })
  const feed = inspection((event) => response.write(`data: ${JSON.stringify(event)}\n\n`))
  for (let after = 0; !response.destroyed;) {
    const rows = response.writableNeedDrain ? [] : store.journal(id, { after, until: after + entriesAtOnce })
    for (const { input } of rows.map(entryOf)) if (input) feed(input)
    after += rows.length
    await sleep(rows.length > 0 ? 0 : pollMs)
  }
}

export const inspectCommand = (given: string | undefined, options: GlobalOptions & { inspector: string }) =>
  withStore(async (store) => {
    const inspector = URL.parse(options.inspector)
    if (!inspector?.protocol.match(/^https?:$/))
      throw refusal(
        'usage',
        `"${options.inspector}" is not a web address.`,
        'Give one that starts with https://.',
      )
    const id = await missionIdOf(store, given, options)
    if (!store.mission(id)) throw unknownMission(id)
    // The path is random, so only someone who was shown the address can open it.
    const path = `/${randomUUID()}/`
    const server = createServer(({ url }, response) => {
      if (url === `${path}events`)
        stream(store, id, response).catch((error: unknown) => say(messageOf(error)))
      else if (url !== path) response.writeHead(404).end()
      else
        response
          .writeHead(200, { 'content-type': 'text/html', 'referrer-policy': 'no-referrer' })
          .end(page(inspector))
    })
    await once(server.listen(0, '127.0.0.1'), 'listening')
    const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}${path}`
    show(options, { id, url }, () => url)
    say(`Open it to hand the states and events of ${id} to ${inspector.origin}. Ctrl-C ends it.`)
    await once(server, 'close')
  })
