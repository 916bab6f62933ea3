// A command in a sandbox of its own, which ends with it or with its teardown.
import type { CommandEnd } from '../../../actors/ports/host.ts'
import type { Context } from '../api.ts'
import type { Output } from './output.ts'
import { stopWhenDue, supervise, type Launch } from './supervisor.ts'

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

export interface Script {
  line: string
  /** Runs once the command is closed. Until then, what `line` has started goes on. */
  teardown?: string | undefined
  env: Readonly<Record<string, string>>
}

export const assignments = ({ env }: Script): string[] =>
  Object.entries(env).map(([name, value]) => `${name}=${value}`)

export function argvOf(script: Script): string[] {
  const { line, teardown } = script
  const variables = assignments(script)
  // With a socket for its input, bash would read the user's .bashrc.
  return ['bash', '--norc', '-c', ...(teardown ? [withTeardown, line, teardown] : [once, line]), ...variables]
}

export interface Ended {
  /** How `line` ended. */
  end: CommandEnd
  /** Runs the teardown, if there is one, and ends what is left. Safe to repeat. */
  close: () => Promise<CommandEnd>
}

export interface Limits {
  timeoutMs: number
  /** Longer output is kept in a file, if the command has failed or `always`. */
  logged: { aboveBytes: number; always: boolean }
}

export const loggedAbove = ({ logged }: Limits, exitCode: number | null): number =>
  logged.always || exitCode !== 0 ? logged.aboveBytes : Infinity

export async function runSingle(
  ctx: Context,
  launch: Launch & Limits & { hasTeardown: boolean },
  output: Output,
  signal: AbortSignal,
): Promise<Ended> {
  const { hasTeardown, timeoutMs } = launch
  const child = supervise(ctx, launch, hasTeardown ? timeoutMs : 0)
  child.stdout.on('data', (chunk: Buffer) => output.write(chunk))
  const setupEnded = Promise.withResolvers<number>()
  child.stderr.on('data', () => {
    const code = /^setup ended (\d+)\n/m.exec(child.errors())?.[1]
    if (code) setupEnded.resolve(Number(code))
  })

  const limit = stopWhenDue(
    timeoutMs,
    signal,
    () => void child.close().catch(() => 'It ends the wait below too.'),
  )
  const exitCode = await Promise.race([child.ended, setupEnded.promise]).finally(limit.undo)
  const how = limit.endOf(exitCode)
  if (hasTeardown && how.exitCode === 0) {
    const close = async () => ({ ...limit.endOf(await child.close()), ...output.end(Infinity) })
    return { end: { ...how, output: output.text }, close }
  }
  // Only after the close is a failed setup's output sure to be whole.
  const closed = hasTeardown ? await child.close() : exitCode
  const end = { ...how, ...output.end(loggedAbove(launch, how.exitCode)) }
  if (end.exitCode && !end.output) child.refuseIfSandboxFailed()
  return { end, close: async () => ({ ...end, ...limit.endOf(closed) }) }
}
