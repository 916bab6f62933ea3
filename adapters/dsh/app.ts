// The host's side of `runInHost`.
import { readFileSync } from 'node:fs'
import type { Context } from './api.ts'
import { interruptMessage, requestFlag } from './launch.ts'
import { atMost } from './waiting.ts'

export interface App {
  request: unknown
  /** Every plugin has loaded. Awaiting this inside `apply` would wait for ever. */
  ready: Promise<void>
  /** Called once, also when the interrupt came earlier. The host goes on until `exit`. */
  onInterrupt(listener: () => void): void
  /** Unloads every plugin, which saves the conversations, and ends the process. */
  exit(code: number): void
}

const unloadWithinMs = 5000

function start(ctx: Context, requestFile: string): App {
  // The CLI is gone, so it was killed. Commands end by themselves when the host does.
  const die = (): unknown => process.kill(process.pid, 'SIGKILL')
  if (!process.connected) die()
  process.on('disconnect', die)

  delete process.env.NODE_COMPILE_CACHE // It was for the host, not for the project's commands.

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
  return {
    request: JSON.parse(readFileSync(requestFile, 'utf8')),
    ready,
    onInterrupt: (listener) => void interrupted.then(listener),
    // Not the host's `appExit`: that waits for the event loop to drain, and soon after the start it
    // leaves file watchers open.
    exit(code) {
      const flushThenExit = (): unknown =>
        process.stdout.write('', () => process.stderr.write('', () => process.exit(code)))
      void atMost(unloadWithinMs, ctx.root.fiber.dispose()).then(flushThenExit)
    },
  }
}

let app: App | undefined

/** Defined when the host was started by `runInHost`. */
export function appOf(ctx: Context): App | undefined {
  const [flag, file] = ctx.get('cmdlineArgs')?.get() ?? []
  return flag === requestFlag && file ? (app ??= start(ctx, file)) : undefined
}
