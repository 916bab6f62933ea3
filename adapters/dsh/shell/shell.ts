import { randomBytes } from 'node:crypto'
import { existsSync } from 'node:fs'
import { mkdir } from 'node:fs/promises'
import { join } from 'node:path'
import type { ShellCommand, CommandEnd, Shell } from '../../../actors/ports/host.ts'
import { limits } from '../../../schemas/limits.ts'
import { messageOf, refusal, type Fault } from '../../../support/refusal.ts'
import type { Confined, Context, SandboxMode } from '../api.ts'
import { cacheEnv } from './caches.ts'
import { alsoWriting, confine } from '../releases/sandbox.ts'
import { remove, scratchDirectory } from '../../../support/scratch.ts'
import { throttle } from '../waiting.ts'

/**
 * This script runs outside the sandbox. It kills the command's process group when the command exits or when
 * standard input closes, which also happens when the host is killed. On Linux, a marker in their environment
 * identifies the processes that have left the group.
 */
const supervisor = `
set -m
exec 3<&0 4>&2 2>/dev/null
env "$0=1" "$@" </dev/null 2>&4 3<&- 4>&- &
group=$!
exec >/dev/null 4>&-
sweep() {
  kill -KILL -- "-$group"
  for file in $(grep -lzxF "$0=1" /proc/[0-9]*/environ); do kill -KILL "\${file//[!0-9]/}"; done
}
{ read -u 3; sweep; } &
watcher=$!
wait "$group"
code=$?
sweep
kill -KILL "$watcher"
wait "$watcher"
exit "$code"`

/** This script runs inside the sandbox, so that the command's PATH cannot choose the programs that build it. */
const entry = 'exec env "$@" "$BASH" -c "$0" 2>&1'

/** An inherited NODE_TEST_CONTEXT lets `node --test` pass without running anything. */
const baseEnv = { NO_COLOR: '1', TERM: 'dumb', PAGER: 'cat', GIT_PAGER: 'cat', NODE_TEST_CONTEXT: undefined }
const graceMs = 2000

/**
 * The host loads the `.env` of the directory that it started in into its own environment. Commands must not see
 * those variables, so each is set to undefined.
 */
function withoutProjectEnv(ctx: Context): Record<string, string | undefined> {
  const launch = ctx.get('launchEnvironment')
  return Object.fromEntries(
    Object.keys(process.env)
      .filter((name) => launch?.getFrom(name, ['project-env']) && !launch.getFrom(name, ['process']))
      .map((name) => [name, undefined]),
  )
}

export interface SandboxedCommand extends ShellCommand {
  mode: SandboxMode
  /** Where it starts, if not in `directory`. */
  cwd?: string
  /** Its TMPDIR. It may write there in any mode, if the sandbox can allow that. */
  temporary?: string
  outputBytes: number
}

export type CommandRunner = (
  sandboxed: SandboxedCommand,
  signal: AbortSignal,
) => Promise<CommandEnd & { truncated: boolean }>

export function createRunner(ctx: Context, allowUnconfined: () => boolean): CommandRunner {
  async function confined({ line, env, mode, directory, temporary }: SandboxedCommand): Promise<Confined> {
    const caches = mode === 'workspace-write' ? await cacheEnv(directory, line) : {}
    const all = { ...caches, ...(temporary && { TMPDIR: temporary }), ...env }
    const variables = Object.entries(all).map(([name, value]) => `${name}=${value}`)
    const argv = ['bash', '-c', entry, line, ...variables]
    if (mode === 'danger-full-access') return { argv }
    try {
      const command = await confine(ctx, argv, { mode, workspaceRoot: directory })
      return (temporary && alsoWriting(command, temporary)) || command
    } catch (error) {
      // An unconfined command could write, which a read-only specialist must never do.
      if (allowUnconfined() && mode !== 'read-only') return { argv }
      throw error
    }
  }

  return async (sandboxed, signal) => {
    const cwd = sandboxed.cwd ?? sandboxed.directory
    if (!existsSync(cwd))
      throw refusal('no_directory', `There is no directory ${cwd}.`, 'Name one that exists.')
    const { argv, runnerFailureRules = [] } = await confined(sandboxed)
    await throttle()
    if (signal.aborted) return { exitCode: null, timedOut: false, output: '', truncated: false }
    const marker = `MUSTER_COMMAND_${randomBytes(12).toString('hex')}`
    const child = ctx.get('subprocess').spawn({
      argv: ['bash', '--norc', '-c', supervisor, marker, ...argv],
      cwd,
      env: { ...withoutProjectEnv(ctx), ...baseEnv },
      stdio: { stdin: 'pipe', stdout: { maxBytes: sandboxed.outputBytes }, stderr: { maxBytes: 4096 } },
      graceMs,
    })
    let killedBy: 'timeout' | 'signal' | undefined
    const kill = (cause: typeof killedBy): void => {
      killedBy ??= cause
      child.stdin.on('error', () => {}).end()
      setTimeout(() => child.terminate(), graceMs).unref()
    }
    const abort = (): void => kill('signal')
    const timer = setTimeout(() => kill('timeout'), sandboxed.timeoutMs)
    signal.addEventListener('abort', abort)
    const { exitCode } = await child.done.finally(() => {
      clearTimeout(timer)
      signal.removeEventListener('abort', abort)
    })

    // The command's own errors went to stdout, so these are the sandbox's.
    const sandboxErrors = child.collected.stderr.readFrom(0).text.trim()
    const isFatal = runnerFailureRules
      .flatMap((rule) => rule.fatalSignatures)
      .some((signature) => sandboxErrors.toLowerCase().includes(signature.toLowerCase()))
    const { text, lossy } = child.collected.stdout.readFrom(0)
    if (exitCode && !killedBy && !text && isFatal)
      throw refusal('sandbox_failed', `The sandbox did not start: ${sandboxErrors}`, 'Run muster doctor.')
    return {
      exitCode: killedBy ? null : exitCode,
      timedOut: killedBy === 'timeout',
      output: text,
      truncated: lossy,
    }
  }
}

/**
 * The forbidden write is tried in read-only mode, because Muster's home may lie in the writable temporary
 * directory.
 */
async function confinementProblem(run: CommandRunner, home: string): Promise<string | undefined> {
  const root = await scratchDirectory(home, 'probe')
  try {
    const directory = join(root, 'own')
    await mkdir(directory)
    const attempt = (line: string, mode: SandboxMode): Promise<CommandEnd> =>
      run(
        { line, mode, directory, env: {}, timeoutMs: 60_000, outputBytes: 1024 },
        new AbortController().signal,
      )
    const [inside] = await Promise.all([
      attempt(': > inside', 'workspace-write'),
      attempt(': > ../outside', 'read-only'),
    ])
    if (existsSync(join(root, 'outside'))) return 'a sandboxed command wrote outside its directory.'
    if (!existsSync(join(directory, 'inside')))
      return `a sandboxed command cannot write at all. ${inside.output}`.trim()
    return undefined
  } catch (error) {
    return messageOf(error)
  } finally {
    await remove(root)
  }
}

export function createShell(ctx: Context, run: CommandRunner, home: string): Shell {
  const alwaysConfined = createRunner(ctx, () => false)
  let proved = false
  return {
    async run(command, signal) {
      const sandboxed: SandboxedCommand = {
        ...command,
        mode: 'workspace-write',
        outputBytes: limits.checkOutputBytes,
      }
      const { exitCode, timedOut, output } = await run(sandboxed, signal)
      return { exitCode, timedOut, output }
    },
    async confinementFault(): Promise<Fault | undefined> {
      const problem = proved ? undefined : await confinementProblem(alwaysConfined, home)
      proved = problem === undefined
      if (proved) return undefined
      return {
        code: 'no_sandbox',
        what: `The host cannot confine members here: ${problem}`,
        next: 'On Linux, install bubblewrap or use a kernel with Landlock. To run without a sandbox, set allowUnconfined in the config.',
      }
    },
  }
}
