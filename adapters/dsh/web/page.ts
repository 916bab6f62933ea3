// Runs in the browser: all that the panel asks of DSH's page.
import type { PageContext } from './api.ts'
import { channel, socketPath, ticketEndpoint } from './route.ts'

export type { PageContext }

export const pageServices = ['connection', 'locale', 'sessions', 'slots']

const reconnectMs = 1000

const seats = {
  dock: { name: 'shell.overlay', id: 'muster' },
  button: { name: 'sidebar.footer.action', id: 'muster' },
  tab: { name: 'conversation.view', id: 'muster', order: 20 },
  card: { name: 'settings.plugin.item', key: 'muster' },
}

export function connectPage(ctx: PageContext) {
  const { sessions, locale, slots } = ctx

  async function call(endpoint: string, payload: object): Promise<unknown> {
    const result = await ctx.connection.rpc.call(channel, endpoint, payload)
    if (!result.ok) throw new Error(result.error.message)
    return result.value
  }

  return {
    call,

    /** A socket, because a browser allows a site six requests at a time and each tab holds one already. */
    listen(heard: (news: 'changed' | 'online' | 'offline') => void): void {
      ctx.effect(() => {
        let socket: WebSocket | undefined
        let stopped = false
        function retry(): void {
          if (stopped) return
          heard('offline')
          setTimeout(connect, reconnectMs)
        }
        function open(ticket: unknown): void {
          if (stopped) return
          socket = new WebSocket(
            `${location.origin.replace('http', 'ws')}${socketPath}?ticket=${String(ticket)}`,
          )
          socket.addEventListener('open', () => heard('online'))
          socket.addEventListener('message', () => heard('changed'))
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

    /** Tells at once, and again whenever the language or the open conversation may have changed. */
    follow(
      tell: (now: {
        language: string
        loading: boolean
        conversation?: string
        owner?: string
        directory?: string
      }) => void,
    ) {
      function read(): void {
        const { phase, current, currentAddress, byId } = sessions.list.getSnapshot()
        const owner = currentAddress?.parentSessionId ?? current
        const language = locale.getSnapshot().active
        tell({
          language,
          loading: phase === 'pending',
          conversation: current,
          owner,
          directory: byId[owner ?? '']?.cwd,
        })
      }
      ctx.effect(() => sessions.list.subscribe(read))
      ctx.effect(() => locale.subscribe(read))
      read()
    },

    onCommand(name: string, listener: () => void): void {
      ctx.on('command/executed', (_, executed) => executed === name && listener())
    },

    style(css: string): void {
      ctx.effect(() => {
        const style = Object.assign(document.createElement('style'), { textContent: css })
        style.dataset.plugin = 'dsh-muster'
        document.head.append(style)
        return () => style.remove()
      })
    },

    seat(seat: keyof typeof seats, component: unknown, label?: () => string): void {
      const entry = { ...seats[seat], ...(label && { label }) }
      slots.inject(entry.name, () => slots.register(entry, component))
    },

    /** The host has no call for this. False: the page shows no tabs, as in a new conversation. */
    openTab(label: string): boolean {
      const tabs = document.querySelectorAll<HTMLElement>('[data-slot="conversation"] header [role="tab"]')
      const tab = [...tabs].find(({ textContent }) => textContent === label)
      tab?.click()
      return tab !== undefined
    },

    knows: (conversation: string) => Object.hasOwn(sessions.list.getSnapshot().byId, conversation),
    openConversation: (conversation: string) => sessions.open(conversation),

    async openSubagent(parentSessionId: string, childSessionId: string): Promise<void> {
      await sessions.refreshSubagents(parentSessionId)
      sessions.openSubagent({ parentSessionId, childSessionId, mode: 'continuable' })
    },
  }
}
