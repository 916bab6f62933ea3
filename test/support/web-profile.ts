import { freePort } from '../../support/free-port.ts'
import { connectWeb, webArgs } from '../../tools/web-host.ts'
import { dsh } from './host.ts'

/** Starts DSH's web profile for a `project`, and talks to it as its page does. */
export async function webProfile({ node }, ...args) {
  const port = await freePort()
  const host = node(dsh, '--profile', 'web', ...args, ...webArgs(port))
  const client = await connectWeb(port, () => {
    if (host.child.exitCode !== null) throw new Error(`The host has ended. ${host.output.stderr}`)
    return host.output.stdout
  })
  return { ...host, ...client, stop: (signal = 'SIGTERM') => (host.child.kill(signal), host.ended) }
}
