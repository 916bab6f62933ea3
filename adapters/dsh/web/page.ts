// Implements the page port on DSH's web page. It runs in the browser.
import type { Page } from '../../../actors/ports/page.ts'
import { openConversation, openSubagent, releaseCss, shownConversation } from '../releases/page.ts'
import type { PageContext } from './api.ts'
import { channel, socketPath, ticketEndpoint } from './route.ts'

export type { PageContext }

export const pageServices = ['connection', 'locale', 'sessions', 'slots']

const reconnectMs = 1000

const slotEntries = {
  dock: { name: 'shell.overlay', id: 'muster' },
  button: { name: 'sidebar.footer.action', id: 'muster' },
  tab: { name: 'conversation.view', id: 'muster', order: 20 },
  card: { name: 'settings.section', id: 'muster', order: 100 },
}

export function connectPage(ctx: PageContext): Page {
  const { sessions, locale, slots } = ctx

  async function call(endpoint: string, payload: object): Promise<unknown> {
    const result = await ctx.connection.rpc.call(channel, endpoint, payload)
    if (!result.ok) throw new Error(result.error.message)
    return result.value
  }

  function style(css: string): void {
    ctx.effect(() => {
      const element = Object.assign(document.createElement('style'), { textContent: css })
      element.dataset.plugin = 'dsh-muster'
      document.head.append(element)
      return () => element.remove()
    })
  }
  style(releaseCss)

  return {
    call,

    /**
     * This uses a socket, because a browser allows a site six requests at a time and each tab holds one
     * already.
     */
    listen(listener) {
      ctx.effect(() => {
        let socket: WebSocket | undefined
        let stopped = false
        function retry(): void {
          if (stopped) return
          listener('offline')
          setTimeout(connect, reconnectMs)
        }
        function open(ticket: unknown): void {
          if (stopped) return
          // The page may lie under a path, behind a proxy.
          const url = new URL(`.${socketPath}?ticket=${String(ticket)}`, document.baseURI)
          socket = new WebSocket(url.href.replace('http', 'ws'))
          socket.addEventListener('open', () => listener('online'))
          socket.addEventListener('message', () => listener('changed'))
          socket.addEventListener('close', retry)
        }
        const connect = () => void call(ticketEndpoint, {}).then(open).catch(retry)
        connect()
        return () => {
          stopped = true
          socket?.close()
        }
      })
    },

    follow(listener) {
      function read(): void {
        const { phase, byId } = sessions.list.getSnapshot()
        const { conversation, parent } = shownConversation(ctx)
        const owner = parent ?? conversation
        const language = locale.getSnapshot().active
        const directory = byId[owner ?? '']?.cwd
        listener({ language, loading: phase === 'pending', conversation, owner, directory })
      }
      ctx.effect(() => sessions.list.subscribe(read))
      ctx.effect(() => locale.subscribe(read))
      read()
    },

    onCommand(name, listener) {
      ctx.on('command/executed', (_, executed) => executed === name && listener())
    },

    style,

    mount(slot, component, label) {
      const entry = { ...slotEntries[slot], ...(label && { label }) }
      slots.inject(entry.name, () => slots.register(entry, component))
    },

    /** The host has no call that opens a tab, so this clicks it. */
    openTab(label) {
      const tabs = document.querySelectorAll<HTMLElement>(
        '[data-slot="conversation.session.header"] [role="tab"]',
      )
      const tab = [...tabs].find(({ textContent }) => textContent === label)
      tab?.click()
      return tab !== undefined
    },

    knows: (conversation) => Object.hasOwn(sessions.list.getSnapshot().byId, conversation),
    onConversations: (listener) => sessions.list.subscribe(listener),
    openConversation: (conversation) => openConversation(ctx, conversation),
    openSubagent: (parent, child) => openSubagent(ctx, parent, child),
  }
}
