// DSH's web app with this checkout's build in it, for the demo, the tests and the benchmark.
import { spawn } from 'node:child_process'
import { randomUUID } from 'node:crypto'
import { once } from 'node:events'
import { existsSync, mkdirSync, symlinkSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import getPort from 'get-port'
import { channel } from '../adapters/dsh/web/route.ts'
import { root } from './dev/checkout.ts'

export type WebEnvironment = NodeJS.ProcessEnv & { DSH_HOME: string; MUSTER_DSH: string }
export type WebHost = Awaited<ReturnType<typeof startWeb>>

/** The host serves a plugin's browser code only when it can resolve the package by its name. */
function linkCheckout(home: string): void {
  const link = join(home, 'node_modules', 'dsh-muster')
  mkdirSync(join(link, '..'), { recursive: true })
  if (!existsSync(link)) symlinkSync(root, link)
}

/** Calls the host as its page does. `base` ends in the channel, such as `/api`. */
export async function rpc<Value>(base: string, method: string, payload: object): Promise<Value> {
  const response = await fetch(`${base}/${method}`, {
    method: 'POST',
    headers: { 'content-type': 'application/json' },
    body: JSON.stringify({ type: 'client-request', rpcId: randomUUID(), method, payload }),
  })
  const { result } = (await response.json()) as { result: { ok: boolean; value: Value; error: unknown } }
  if (!result.ok) throw new Error(JSON.stringify(result.error))
  return result.value
}

/** Resolves once Muster answers. */
export async function startWeb(env: WebEnvironment, { port = 0, openBrowser = false } = {}) {
  port ||= await getPort({ host: '127.0.0.1' })
  const url = `http://127.0.0.1:${port}`
  linkCheckout(env.DSH_HOME)
  const profile = ['--profile', 'web', '--patch', join(root, 'cordis.patch.yml')]
  const flags = ['--host', '127.0.0.1', '--port', String(port), ...(openBrowser ? [] : ['--no-open'])]
  const host = spawn(process.execPath, [env.MUSTER_DSH, ...profile, ...flags], {
    env,
    cwd: env.DSH_HOME,
    stdio: ['ignore', 'ignore', 'inherit'],
  })
  const ended = once(host, 'exit')

  const api = <Value>(method: string, payload: object) => rpc<Value>(`${url}/api`, method, payload)
  const ask = <Value>(question: string, input: object) => rpc<Value>(url + channel, question, input)

  const isUp = () => Promise.all([ask('attention', {}), api('session.list', {})]).catch(() => false)
  while (!(await isUp())) {
    if (host.exitCode !== null || host.signalCode !== null)
      throw new Error('The web host ended as it started.')
    await sleep(100)
  }

  return {
    url,
    port,
    ended,
    api,
    ask,
    /** Opens a conversation in the directory, and returns its id. */
    async converse(path: string): Promise<string> {
      const { workspace } = await api<{ workspace: { workspaceId: string } }>('workspace.create', { path })
      const { workspaceId } = workspace
      return (await api<{ sessionId: string }>('session.create', { workspaceId })).sessionId
    },
    command: (agentId: string, line: string) =>
      api('commands/execute', { args: { agentId, line, images: [] } }),
    async stop(signal: NodeJS.Signals = 'SIGTERM'): Promise<void> {
      host.kill(signal)
      await ended
    },
  }
}
