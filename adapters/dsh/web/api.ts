// The parts of the web profile that Muster uses, in the host and in the page.
import type { IncomingMessage, ServerResponse } from 'node:http'
import type { Duplex } from 'node:stream'

export interface WebServices {
  connection: {
    requestRejection?(request: IncomingMessage): number | undefined
    rpc: {
      handle(
        channel: string,
        handler: (endpoint: string, payload: unknown) => Promise<{ ok: true; value: unknown }>,
        options: { authority: 'loopback' },
      ): unknown
    }
  }
  webServer: {
    register(route: {
      kind: 'prefix'
      path: string
      handler(request: IncomingMessage, response: ServerResponse): Promise<void>
    }): () => void
    registerUpgrade(route: {
      path: string
      handler(request: IncomingMessage, socket: Duplex, head: Buffer): void
    }): () => void
  }
}

interface Observable<Value> {
  getSnapshot(): Value
  subscribe(listener: () => void): () => void
}

interface SubagentAddress {
  parentSessionId: string
  childSessionId: string
  mode: 'continuable'
}

interface Sessions {
  list: Observable<{
    phase: 'pending' | 'ready'
    /** These two are gone in 0.2, where a row says whether it is the one shown. */
    current?: string
    currentAddress?: SubagentAddress
    byId: Record<
      string,
      { id: string; cwd?: string; origin?: string; parentId?: string; retainedBy?: { mainView?: number } }
    >
  }>
}

interface EarlyNavigation {
  open(conversation: string): void
  refreshSubagents(parent: string): Promise<void>
  openSubagent(address: SubagentAddress): void
}

/** A Cordis context in the page. */
export interface PageContext {
  inject(services: string[], start: (ctx: PageContext) => void): unknown
  effect(start: () => () => unknown): void
  on(event: 'command/executed', listener: (conversation: string, name: string) => void): void
  connection: {
    rpc: {
      call(
        channel: string,
        endpoint: string,
        payload: unknown,
      ): Promise<{ ok: true; value: unknown } | { ok: false; error: { message: string } }>
    }
  }
  locale: Observable<{ active: string }>
  sessions: Sessions | (Sessions & EarlyNavigation)
  /** This service exists from release 0.2. */
  get(service: 'uiWorkspace'): { openSession(target: string | SubagentAddress): void }
  slots: {
    inject(name: string, register: () => unknown): void
    register(entry: { name: string }, component: unknown): unknown
  }
}
