import getPort from 'get-port'
import { expect } from 'vitest'
import { rpc as call } from '../../tools/web-host.ts'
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
  const rpc = (method, payload) => call(`http://127.0.0.1:${port}/api`, method, payload)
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
