// The host's end of its connection to the CLI that started it with `runInHost`.
import { readFileSync } from 'node:fs'
import type { Fault } from '../../../support/refusal.ts'
import type { Context } from '../api.ts'
import {
  interruptMessage,
  requestFlag,
  type AnswerMessage,
  type HostMessage,
  type Launch,
} from './protocol.ts'
import { whenStarted } from '../releases/calls.ts'
import { atMost } from '../waiting.ts'

export interface CliLink extends Launch {
  /** Resolves when every plugin has loaded. It never does if the host fails to start, or if `apply` awaits it. */
  ready: Promise<void>
  /** Tells the CLI that Muster takes over. */
  started(): void
  /** Tells the CLI that Muster cannot work in this host. Call `exit` next. */
  unfit(fault: Fault): void
  /** Hands plain JSON to the CLI. What the host prints by itself never reaches the CLI's standard output. */
  output(value: unknown): void
  /** Resolves with what the CLI's `onQuestion` makes of it. */
  ask(value: unknown): Promise<unknown>
  /** Calls the listener once, even if the interrupt came earlier. The host keeps running until `exit`. */
  onInterrupt(listener: () => void): void
  /** Unloads every plugin, which saves the conversations, and ends the process. */
  exit(code: number): void
}

const unloadWithinMs = 5000

function start(ctx: Context, requestFile: string): CliLink {
  // The CLI disconnects only when it is killed, so the host dies with it. Its commands then end by themselves.
  const die = (): unknown => process.kill(process.pid, 'SIGKILL')
  if (!process.connected) die()
  process.on('disconnect', die)

  delete process.env.NODE_COMPILE_CACHE // The project's commands must not inherit the host's cache.

  const interrupted = new Promise<void>((resolve) => {
    process.on('message', (message) => message === interruptMessage && resolve())
    // The host's own listeners would unload the members before their work is saved.
    for (const signal of ['SIGINT', 'SIGTERM']) {
      const hosts = process.listeners(signal as NodeJS.Signals)
      process.on(signal, () => resolve())
      for (const listener of hosts) process.off(signal, listener)
    }
  })

  const launch = JSON.parse(readFileSync(requestFile, 'utf8')) as Launch
  let answered: ((answer: unknown) => void) | undefined
  process.on(
    'message',
    (message) => typeof message === 'object' && answered?.((message as AnswerMessage).answer),
  )
  let sent = Promise.resolve()
  function send(message: HostMessage): void {
    sent = new Promise((resolve) => process.send?.(message, () => resolve()))
  }

  // The host started in another directory, so that it would not load the project's `.env`.
  const ready = whenStarted(ctx).then(() => process.chdir(launch.cwd))
  return {
    ...launch,
    ready,
    started: () => send({ type: 'started' }),
    unfit: (fault) => send({ type: 'unfit', fault }),
    output: (value) => send({ type: 'output', value }),
    ask(value) {
      send({ type: 'question', value })
      return new Promise((resolve) => (answered = resolve))
    },
    onInterrupt: (listener) => void interrupted.then(listener),
    // The host's `appExit` would hang: it waits for the event loop to drain, and soon after the start it leaves
    // file watchers open.
    exit(code) {
      const flushThenExit = (): unknown =>
        process.stdout.write('', () => process.stderr.write('', () => process.exit(code)))
      void atMost(unloadWithinMs, ctx.root.fiber.dispose())
        .then(() => sent)
        .then(flushThenExit)
    },
  }
}

let link: CliLink | undefined

export const isCliHost = (ctx: Context): boolean => ctx.get('cmdlineArgs')?.get()[0] === requestFlag

/** Undefined unless the CLI started this host. */
export const cliLinkOf = (ctx: Context): CliLink | undefined =>
  isCliHost(ctx) ? (link ??= start(ctx, ctx.get('cmdlineArgs')!.get()[1]!)) : undefined
