// Starts a command so that nothing of it outlives its end, or the host's.
import { randomBytes } from 'node:crypto'
import { finished } from 'node:stream/promises'
import { afterAwake } from '../../../support/clock.ts'
import { refusal } from '../../../support/refusal.ts'
import type { Confined, Context } from '../api.ts'
import { atMost } from '../waiting.ts'

/** A line of bash that kills, on Linux, each process with this variable in its environment. */
export const killMarked = (variable: string): string =>
  `for _file in $(grep -lzxF "${variable}" /proc/[0-9]*/environ); do kill -KILL "\${_file//[!0-9]/}"; done`

/**
 * This script runs outside the sandbox. It kills the command's process group when the command exits, or `$1`
 * seconds after standard input closes, which also happens when the host is killed. On Linux, a marker in their
 * environment identifies the processes that have left the group. With `never` for `$1`, standard input is the
 * command's own, and it must end when that closes.
 * The output passes through a pipe, because /dev/stdout cannot be opened on the socket that Node provides.
 */
const supervisor = `
exec 3<&0 4>&2 2>/dev/null
exec 5> >(exec 3<&- 4>&-; cat || exec cat >/dev/null)
set -m
env "$0=1" "\${@:2}" <&3 >&5 2>&4 3<&- 4>&- 5>&- &
group=$!
exec >/dev/null 4>&- 5>&-
sweep() {
  kill -KILL -- "-$group"
  ${killMarked('$0=1')}
}
watcher=
if [ "$1" != never ]; then
  { read -u 3; sleep "$1"; sweep; } &
  watcher=$!
fi
wait "$group"
code=$?
sweep
[ -z "$watcher" ] || { kill -KILL -- "-$watcher"; wait "$watcher"; }
exit "$code"`

const graceMs = 2000

/** A sandboxed program, and where it starts. */
export interface Launch extends Confined {
  cwd: string
  /** Laid over the host's environment. It is the way in for secrets, which must not show in a list of processes. */
  env: Record<string, string | undefined>
}

export type Supervised = ReturnType<typeof supervise>

/** `closingMs` is how long the program may go on once it is closed. With null, it reads its input itself. */
export function supervise(ctx: Context, launch: Launch, closingMs: number | null) {
  const { argv, runnerFailureRules = [], cwd, env } = launch
  const marker = `MUSTER_COMMAND_${randomBytes(12).toString('hex')}`
  const closing = closingMs === null ? 'never' : String(Math.ceil(closingMs / 1000))
  const child = ctx.get('subprocess').spawn({
    argv: ['bash', '--norc', '-c', supervisor, marker, closing, ...argv],
    cwd,
    env,
    stdio: { stdin: 'pipe', stdout: 'pipe', stderr: 'pipe' },
    graceMs,
  })
  const { stdin, stdout, stderr } = child
  stdin.on('error', () => {}) // It may end at any time, which `ended` tells.
  // The command's own errors go to stdout, so these are the sandbox's and the scripts'.
  let errors = ''
  stderr.setEncoding('utf8').on('data', (text: string) => (errors = (errors + text).slice(-4096)))
  const drained = finished(stdout).catch(() => {})
  const ended = child.done.then(async ({ exitCode }) => (await atMost(graceMs, drained), exitCode))

  return {
    stdin,
    stdout,
    stderr,
    /** Gives the exit code, once all output has been read. */
    ended,
    errors: (): string => errors,

    /** Safe to repeat. */
    close(): Promise<number | null> {
      stdin.end()
      const overdue = setTimeout(() => child.terminate(), (closingMs ?? 0) + graceMs).unref()
      return ended.finally(() => clearTimeout(overdue))
    },

    /** For a program that failed without any output. */
    refuseIfSandboxFailed(): void {
      const signatures = runnerFailureRules.flatMap((rule) => rule.fatalSignatures)
      if (signatures.some((signature) => errors.toLowerCase().includes(signature.toLowerCase())))
        throw refusal('sandbox_failed', `The sandbox did not start: ${errors.trim()}`, 'Run muster doctor.')
    },
  }
}

/** Calls `stop` when the time is up or the signal aborts. `undo` ends that. */
export function stopWhenDue(timeoutMs: number, signal: AbortSignal, stop: () => void) {
  let cause: 'timeout' | 'signal' | undefined
  const stopFor = (given: typeof cause) => () => {
    if (cause) return
    cause = given
    stop()
  }
  const abort = stopFor('signal')
  const cancelTimer = afterAwake(timeoutMs, stopFor('timeout'))
  signal.addEventListener('abort', abort)
  return {
    endOf: (exitCode: number | null) => ({
      exitCode: cause ? null : exitCode,
      timedOut: cause === 'timeout',
    }),
    undo: () => (cancelTimer(), signal.removeEventListener('abort', abort)),
  }
}
