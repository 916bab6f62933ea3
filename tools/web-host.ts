// DSH's web app with this checkout's build in it, for the demo, the tests and the benchmark.
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { existsSync, mkdirSync, symlinkSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { freePort } from '../support/free-port.ts'
import { spawnArguments } from '../adapters/dsh/launcher/spawn-arguments.ts'
import { root } from './dev/checkout.ts'
import { connectWeb } from './web-client.ts'

export { connectWeb } from './web-client.ts'

export type WebEnvironment = NodeJS.ProcessEnv & { DSH_HOME: string; MUSTER_DSH: string }
export type WebHost = Awaited<ReturnType<typeof startWeb>>

/** The host serves a plugin's browser code only when it can resolve the package by its name. */
function linkCheckout(home: string): void {
  const link = join(home, 'node_modules', 'dsh-muster')
  mkdirSync(join(link, '..'), { recursive: true })
  if (!existsSync(link)) symlinkSync(root, link)
}

/** The flags with which the web profile serves on loopback, and opens no browser. */
export const webArgs = (port: number) => ['--host', '127.0.0.1', '--port', String(port), '--no-open']

/** Resolves once Muster answers. */
export async function startWeb(env: WebEnvironment, { port = 0 } = {}) {
  port ||= await freePort()
  linkCheckout(env.DSH_HOME)
  const profile = ['--profile', 'web', '--patch', join(root, 'cordis.patch.yml')]
  const host = spawn(...spawnArguments(env.MUSTER_DSH, [...profile, ...webArgs(port)]), {
    env,
    cwd: env.DSH_HOME,
    stdio: ['ignore', 'pipe', 'inherit'],
  })
  const ended = once(host, 'exit')
  let output = ''
  host.stdout.setEncoding('utf8').on('data', (text: string) => (output += text))
  function expectRunning(): void {
    if (host.exitCode !== null || host.signalCode !== null)
      throw new Error(`The web host ended as it started. ${output}`)
  }

  const client = await connectWeb(port, () => (expectRunning(), output))
  while (!(await client.ask('attention', {}).catch(() => false))) {
    expectRunning()
    await sleep(100)
  }

  return {
    ...client,
    ended,
    async stop(signal: NodeJS.Signals = 'SIGTERM'): Promise<void> {
      host.kill(signal)
      await ended
    },
  }
}
