// Starts a command so that nothing of it outlives its end, or the host's.
import { randomBytes } from 'node:crypto'
import { stripVTControlCharacters } from 'node:util'
import type { CommandEnd } from '../../../actors/ports/host.ts'
import { refusal } from '../../../support/refusal.ts'
import type { Confined, Context } from '../api.ts'

/**
 * This script runs outside the sandbox. It kills the command's process group when the command exits, or `$1`
 * seconds after standard input closes, which also happens when the host is killed. On Linux, a marker in their
 * environment identifies the processes that have left the group.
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
  for file in $(grep -lzxF "$0=1" /proc/[0-9]*/environ); do kill -KILL "\${file//[!0-9]/}"; done
}
{ read -u 3; sleep "$1"; sweep; } &
watcher=$!
wait "$group"
code=$?
sweep
kill -KILL -- "-$watcher"
wait "$watcher"
exit "$code"`

/** These scripts run inside the sandbox, so that the command's PATH cannot choose the programs that build it. */
const once = 'exec env "$@" "$BASH" -c "$0" </dev/null 2>&1'

/** The teardown runs in the setup's own sandbox, where alone it can see the processes that the setup started. */
const withTeardown = `
exec 3>&2 2>/dev/null
set -m
{ env "\${@:2}" "$BASH" -c "$0" 2>&1 3>&-; echo "setup ended $?" >&3; } </dev/null &
read
kill -0 $! && kill -KILL -- "-$!"
exec env "\${@:2}" "$BASH" -c "$1" </dev/null 2>&1 3>&-`

const graceMs = 2000

export interface Script {
  line: string
  /** Runs once the command is closed. Until then, what `line` has started goes on. */
  teardown?: string | undefined
  env: Readonly<Record<string, string>>
}

export function argvOf({ line, teardown, env }: Script): string[] {
  const variables = Object.entries(env).map(([name, value]) => `${name}=${value}`)
  // With a socket for its input, bash would read the user's .bashrc.
  return ['bash', '--norc', '-c', ...(teardown ? [withTeardown, line, teardown] : [once, line]), ...variables]
}

export type OutputEnd = CommandEnd & { truncated: boolean }

export interface Supervised {
  /** How `line` ended. */
  end: OutputEnd
  /** Runs the teardown, if there is one, and ends what is left. Safe to repeat. */
  close: () => Promise<OutputEnd>
}

interface Launch extends Confined {
  cwd: string
  /** Laid over the host's environment. It is the way in for secrets, which must not show in a list of processes. */
  env: Record<string, string | undefined>
  hasTeardown: boolean
  timeoutMs: number
  outputBytes: number
}

export async function supervise(ctx: Context, launch: Launch, signal: AbortSignal): Promise<Supervised> {
  const { argv, runnerFailureRules = [], cwd, env, hasTeardown, timeoutMs, outputBytes } = launch
  const closingMs = hasTeardown ? timeoutMs : 0
  const marker = `MUSTER_COMMAND_${randomBytes(12).toString('hex')}`
  const child = ctx.get('subprocess').spawn({
    argv: ['bash', '--norc', '-c', supervisor, marker, String(Math.ceil(closingMs / 1000)), ...argv],
    cwd,
    env,
    stdio: { stdin: 'pipe', stdout: { maxBytes: outputBytes }, stderr: 'pipe' },
    graceMs,
  })
  // The command's own errors go to stdout, so these are the sandbox's and the scripts'.
  let errors = ''
  const setupEnded = Promise.withResolvers<{ exitCode: number }>()
  child.stderr.setEncoding('utf8').on('data', (text: string) => {
    errors = (errors + text).slice(-4096)
    const code = /^setup ended (\d+)\n/m.exec(errors)?.[1]
    if (code) setupEnded.resolve({ exitCode: Number(code) })
  })

  let killedBy: 'timeout' | 'signal' | undefined
  const endOf = ({ exitCode }: { exitCode: number | null }): OutputEnd => {
    const { text, lossy } = child.collected.stdout.readFrom(0)
    const timedOut = killedBy === 'timeout'
    return {
      exitCode: killedBy ? null : exitCode,
      timedOut,
      output: stripVTControlCharacters(text),
      truncated: lossy,
    }
  }
  const close = async () => {
    child.stdin.on('error', () => {}).end()
    const overdue = setTimeout(() => child.terminate(), closingMs + graceMs).unref()
    return endOf(await child.done.finally(() => clearTimeout(overdue)))
  }
  const kill = (cause: typeof killedBy): void => {
    killedBy ??= cause
    close().catch(() => 'The same error ends the wait below.')
  }
  const abort = (): void => kill('signal')
  const timer = setTimeout(() => kill('timeout'), timeoutMs)
  signal.addEventListener('abort', abort)
  const { exitCode } = await Promise.race([child.done, setupEnded.promise]).finally(() => {
    clearTimeout(timer)
    signal.removeEventListener('abort', abort)
  })
  // Only after the close is a failed setup's output sure to be whole.
  if (hasTeardown && exitCode !== 0) await close()

  const end = endOf({ exitCode })
  const isFatal = runnerFailureRules
    .flatMap((rule) => rule.fatalSignatures)
    .some((signature) => errors.toLowerCase().includes(signature.toLowerCase()))
  if (end.exitCode && !end.output && isFatal)
    throw refusal('sandbox_failed', `The sandbox did not start: ${errors.trim()}`, 'Run muster doctor.')
  return { end, close }
}
