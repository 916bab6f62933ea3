// Talks to a running web host of either release, as its page does.
import { randomUUID } from 'node:crypto'
import { setTimeout as sleep } from 'node:timers/promises'
import { channel } from '../adapters/dsh/web/route.ts'

type Post = <Value>(method: string, payload: object) => Promise<Value>

type Subagent = { id: string; label: string; mode: string }

/** The host's calls that differ between its releases. */
interface Dialect {
  /** `method` is written as in `session/create`. */
  call: Post
  noAttachments: object
  subagents(parent: string): Promise<Subagent[]>
  history(sessionId: string, parent?: string): Promise<unknown>
}

const subagentAddress = (parentSessionId: string, childSessionId: string) => ({
  parentSessionId,
  childSessionId,
  mode: 'continuable',
})

function early(api: Post): Dialect {
  const call: Post = (method, request) => api(method.replace('/', '.'), request)
  return {
    call,
    noAttachments: { images: [] },
    subagents: async (parentSessionId) =>
      (await call<{ entries: Subagent[] }>('subagent/list', { parentSessionId })).entries,
    history: (sessionId, parent) =>
      parent
        ? call('subagent/history', subagentAddress(parent, sessionId))
        : call('session/history', { sessionId }),
  }
}

function current(api: Post): Dialect {
  const call: Post = (method, request) => api(method, { args: { request } })
  const projections = (sessionId: string) =>
    call<{ asOfSeq: number; values: { subagentCatalog?: Subagent[] } }>('session/projections', { sessionId })
  return {
    call,
    noAttachments: { submittedAttachments: [] },
    subagents: async (parent) => (await projections(parent)).values.subagentCatalog ?? [],
    history: async (sessionId, parent) =>
      call('session/page', {
        address: parent
          ? { kind: 'subagent', ...subagentAddress(parent, sessionId) }
          : { kind: 'session', sessionId },
        throughSeq: (await projections(sessionId)).asOfSeq,
      }),
  }
}

/** Calls a method under `base`, which ends in the channel, such as `/api`. */
async function rpc<Value>(base: string, method: string, payload: object, login = {}): Promise<Value> {
  const response = await fetch(`${base}/${method}`, {
    method: 'POST',
    headers: { 'content-type': 'application/json', ...login },
    body: JSON.stringify({ type: 'client-request', rpcId: randomUUID(), method, payload }),
  })
  if (!response.ok) throw new Error(`${method}: ${response.status} ${await response.text()}`)
  const { result } = (await response.json()) as { result: { ok: boolean; value: Value; error: unknown } }
  if (!result.ok) throw new Error(`${method}: ${JSON.stringify(result.error)}`)
  return result.value
}

/** The host prints its address once it is ready. From 0.2 the address holds a token that logs a browser in. */
async function announced(origin: string, printed: () => string): Promise<string> {
  for (;;) {
    const [url] = new RegExp(`${origin}\\S*(?=\\s)`).exec(printed()) ?? []
    if (url) return url
    await sleep(50)
  }
}

/** `printed` gives what the host has printed so far. It may throw, to end the wait for a host that has died. */
export async function connectWeb(port: number, printed: () => string) {
  const origin = `http://127.0.0.1:${port}`
  const url = await announced(origin, printed)
  const greeting = await fetch(url, { redirect: 'manual' })
  await greeting.body?.cancel()
  const cookie = greeting.headers.get('set-cookie')?.split(';')[0]
  const login: { cookie?: string } = cookie ? { cookie } : {}
  const api: Post = (method, payload) => rpc(`${origin}/api`, method, payload, login)
  const { call, noAttachments, ...reads } = cookie ? current(api) : early(api)
  const create = async (request: object) =>
    (await call<{ sessionId: string }>('session/create', request)).sessionId

  return {
    port,
    origin,
    /** Opens the page, logged in. */
    url,
    /** The headers of a request that is logged in. There are none if the host has no login. */
    login,
    ...reads,
    /** Opens a conversation in the directory, and returns its id. */
    converse: (cwd: string, options: { agentPreset?: string; sessionId?: string } = {}) =>
      create({ cwd, ...options }),
    /** The same, in a workspace, so that the page lists the conversation and opens it. */
    async converseInPage(path: string): Promise<string> {
      const { workspace } = await call<{ workspace: { workspaceId: string } }>('workspace/create', { path })
      return create({ workspaceId: workspace.workspaceId })
    },
    /** Sends a message. A slash command is not run this way. */
    prompt: (sessionId: string, text: string) =>
      call('session/prompt', {
        requestId: randomUUID(),
        sessionId,
        mode: 'queue',
        content: [{ type: 'text', text }],
      }),
    cancel: (sessionId: string) => call('session/cancel', { sessionId }),
    selectModel: (sessionId: string, provider: string, model: string) =>
      call('session/selectModel', { sessionId, provider, model }),
    commands: (agentId: string) => api<{ name: string }[]>('commands/list', { args: { agentId } }),
    async command(agentId: string, line: string) {
      const args = { agentId, line, ...noAttachments }
      const ran = await api<{ result: { kind: string; text?: string } } | undefined>('commands/execute', {
        args,
      })
      if (!ran) throw new Error(`The host has no command for "${line}".`)
      return ran.result
    },
    /** Asks Muster what its panel asks. */
    ask: <Value>(question: string, input: object) => rpc<Value>(origin + channel, question, input, login),
  }
}
