// The host's side of `runInHost`.
import { readFileSync } from 'node:fs'
import type { Context } from './api.ts'
import { interruptMessage, requestFlag } from './launch.ts'

export interface App {
  request: unknown
  /** Every plugin has loaded. Awaiting this inside `apply` would wait for ever. */
  ready: Promise<void>
  /** Called once, also when the interrupt came earlier. The host goes on until `exit`. */
  onInterrupt(listener: () => void): void
  exit(code: number): void
}

/** The host waits for its event loop to drain, which one stray handle prevents. */
const exitWithinMs = 3000

function start(ctx: Context, requestFile: string): App {
  // The CLI is gone, so it was killed. Commands end by themselves when the host does.
  const die = (): unknown => process.kill(process.pid, 'SIGKILL')
  if (!process.connected) die()
  process.on('disconnect', die)

  const interrupted = new Promise<void>((resolve) => {
    process.on('message', (message) => message === interruptMessage && resolve())
    // The host's own listeners would unload the members before their work is saved.
    for (const signal of ['SIGINT', 'SIGTERM']) {
      const hosts = process.listeners(signal as NodeJS.Signals)
      process.on(signal, () => resolve())
      for (const listener of hosts) process.off(signal, listener)
    }
  })

  const ready = Promise.resolve().then(() => ctx.get('loader')?.await())
  ready.catch(() => {}) // The host reports a failed start itself.
  const shutDown = ctx.get('appExit')
  return {
    request: JSON.parse(readFileSync(requestFile, 'utf8')),
    ready,
    onInterrupt: (listener) => void interrupted.then(listener),
    exit(code) {
      process.channel?.unref()
      setTimeout(() => process.stdout.write('', () => process.exit(code)), exitWithinMs).unref()
      // Soon after its start the host is still setting up file watchers, and would end with code 13.
      process.once('beforeExit', () => process.exit(code))
      shutDown?.(code)
    },
  }
}

let app: App | undefined

/** Defined when the host was started by `runInHost`. */
export function appOf(ctx: Context): App | undefined {
  const [flag, file] = ctx.get('cmdlineArgs')?.get() ?? []
  return flag === requestFlag && file ? (app ??= start(ctx, file)) : undefined
}
