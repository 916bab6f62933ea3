// The CLI's side: starts a host with Muster in it.
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { constants } from 'node:os'
import { join } from 'node:path'
import { stripVTControlCharacters } from 'node:util'
import { afterAwake } from '../../../support/clock.ts'
import { messageOf, Refusal, refusal } from '../../../support/refusal.ts'
import { dshHome } from '../home.ts'
import { cacheDirectory } from './pinned.ts'
import { spawnArguments } from './spawn-arguments.ts'
import { interruptMessage, type AnswerMessage, type HostMessage } from './protocol.ts'
import { makeRunHome } from './run-home.ts'
import { remove } from '../../../support/scratch.ts'
import { atMost } from '../waiting.ts'

/** A wrapper such as `npm run` passes one Ctrl-C on twice. */
const sameInterruptMs = 1000
const startWithinMs = 180_000
const causeChars = 2000

/** A `dsh` program, and its version. */
export interface HostProgram {
  dsh: string
  release: string
}

export interface HostRun {
  /** The absolute path of the plugin's entry. */
  plugin: string
  /** The plugin finds this JSON value in `cliLinkOf(ctx).request`. */
  request: unknown
  musterHome: string
  /** Gets what the plugin passes to `CliLink.output`, in order. */
  onOutput: (value: unknown) => void
  /** Answers `CliLink.ask`. The signal aborts when the user interrupts, or the host ends. */
  onQuestion?: (value: unknown, signal: AbortSignal) => Promise<unknown>
  /** Gets what the host prints by itself. */
  say: (text: string) => void
}

/** The host could not start, or Muster cannot work in it. Nothing was done, so another host may be tried. */
export class UnfitHost extends Refusal {}

/** What a host printed, less its stack traces and the source lines that Node quotes with them. */
export function withoutTraces(printed: string): string {
  const lines = stripVTControlCharacters(printed)
    .replace(/^\S+:\d+\n.*\n\s*\^+$/gm, '')
    .replace(/^\s+at .* \{\n(\s.*\n)*\}$/gm, '')
    .split('\n')
    .map((line) => line.trim())
    .filter((line) => line && !/^(at \S|\.\.\. \d+ (more|lines)|Node\.js v|Full diagnostics:)/.test(line))
  return [...new Set(lines)].join(' ').slice(0, causeChars)
}

function startFailure({ dsh, release }: HostProgram, cause: string): UnfitHost {
  const what = `DeepSeek Harness ${release} (${dsh}) could not be started: ${cause.replace(/\.$/, '')}.`
  return new UnfitHost([
    { code: 'host_start_failed', what, next: 'Remove that cause, or name another host with --dsh.' },
  ])
}

async function supervise(program: HostProgram, args: string[], home: string, run: HostRun): Promise<number> {
  const host = spawn(...spawnArguments(program.dsh, args), {
    cwd: home,
    // The cache of compiled code takes a quarter off the start.
    env: {
      NODE_COMPILE_CACHE: join(cacheDirectory(), 'compiled'),
      ...process.env,
      DSH_HOME: home,
      MUSTER_HOME: run.musterHome,
    },
    stdio: ['ignore', 'pipe', 'pipe', 'ipc'],
    detached: true, // The terminal's Ctrl-C must not reach the host, which would tear it down.
  })
  /** What the host has printed while it starts. Undefined once it has started. */
  let printed: string | undefined = ''
  let unfit: UnfitHost | undefined
  const stopWaiting = afterAwake(startWithinMs, () => {
    const cause = `it was not ready after ${startWithinMs / 1000} s. ${withoutTraces(printed ?? '')}`
    unfit = startFailure(program, cause.trim())
    host.kill('SIGKILL')
  })
  for (const stream of [host.stdout, host.stderr])
    stream?.setEncoding('utf8').on('data', (text: string) => {
      if (printed === undefined) run.say(text.replace(/\n$/, ''))
      else printed += text
    })
  const asking = new AbortController()
  const reply = (answer: unknown) =>
    asking.signal.aborted || host.send({ answer } satisfies AnswerMessage, () => {})
  host.on('message', (message: HostMessage) => {
    if (message.type === 'question')
      void run.onQuestion?.(message.value, asking.signal).then(reply, () => reply(null))
    if (message.type === 'output') run.onOutput(message.value)
    if (message.type === 'unfit') unfit = new UnfitHost([message.fault])
    if (message.type !== 'started') return
    stopWaiting()
    const warnings = withoutTraces(printed ?? '')
    if (warnings) run.say(warnings)
    printed = undefined
  })

  let interruptedAt: number | undefined
  function interrupt(): void {
    interruptedAt ??= Date.now()
    asking.abort()
    if (Date.now() - interruptedAt > sameInterruptMs) host.kill('SIGKILL')
    else host.send(interruptMessage, () => {})
  }
  process.on('SIGINT', interrupt).on('SIGTERM', interrupt)
  const closed = new Promise((resolve) => host.on('close', resolve))
  try {
    const [code, signal] = (await once(host, 'exit')) as [number | null, NodeJS.Signals]
    // Its last output may still be on the way. The wait is limited, because an orphan can keep the pipes open.
    await atMost(2000, closed)
    if (printed === undefined || interruptedAt !== undefined) return code ?? 128 + constants.signals[signal]
    const cause = withoutTraces(printed) || `it ended with ${signal ?? `exit code ${code}`}`
    throw unfit ?? startFailure(program, cause)
  } catch (error) {
    throw error instanceof Refusal ? error : startFailure(program, messageOf(error))
  } finally {
    stopWaiting()
    asking.abort()
    for (const stream of [host.stdout, host.stderr]) stream?.destroy()
    process.off('SIGINT', interrupt).off('SIGTERM', interrupt)
  }
}

/** Resolves with the host's exit code. A first interrupt goes to `onInterrupt`; a second one kills the host. */
export async function runInHost(program: HostProgram, run: HostRun): Promise<number> {
  const { musterHome, plugin, request = null } = run
  const launch = { request, release: program.release, userHome: dshHome(), cwd: process.cwd() }
  const { home, args } = await makeRunHome(musterHome, plugin, launch).catch((error: unknown) => {
    if (error instanceof Refusal) throw error
    const what = `The home of DeepSeek Harness could not be set up: ${messageOf(error)}.`
    throw refusal('host_start_failed', what, `Check that ${musterHome} is writable.`, error)
  })
  // Someone who keeps pressing Ctrl-C must not end this process before it has removed the home.
  const ignore = () => {}
  process.on('SIGINT', ignore)
  try {
    return await supervise(program, args, home, run)
  } finally {
    await remove(home).finally(() => process.off('SIGINT', ignore))
  }
}
