import { randomUUID } from 'node:crypto'
import getPort from 'get-port'
import { expect } from 'vitest'
import { dsh } from './host.ts'

/** Starts DSH's web profile for a `project`, and talks to it as its page does. */
export async function webProfile({ node }, ...args) {
  const port = await getPort({ host: '127.0.0.1' })
  const host = node(
    dsh,
    '--profile',
    'web',
    ...args,
    '--host',
    '127.0.0.1',
    '--port',
    String(port),
    '--no-open',
  )
  await expect.poll(() => host.output.stdout + host.output.stderr).toContain(`:${port}`)
  async function rpc(method, payload) {
    const response = await fetch(`http://127.0.0.1:${port}/api/${method}`, {
      method: 'POST',
      headers: { 'content-type': 'application/json' },
      body: JSON.stringify({ type: 'client-request', rpcId: randomUUID(), method, payload }),
    })
    const { result } = await response.json()
    if (!result.ok) throw new Error(JSON.stringify(result))
    return result.value
  }
  return {
    ...host,
    port,
    rpc,
    /** Runs a slash command, and returns the host's answer as JSON text. */
    command: async (agentId, line) =>
      JSON.stringify(await rpc('commands/execute', { args: { agentId, line, images: [] } })),
    stop: (signal = 'SIGTERM') => (host.child.kill(signal), host.ended),
  }
}
