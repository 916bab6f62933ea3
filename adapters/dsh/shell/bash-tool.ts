// Members get this `bash` in place of the host's, which takes no environment, leaves processes behind,
// and spends 3 KB of every request on approvals and job tools that members do not have.
import { resolve } from 'node:path'
import type { Conversation, ToolReply, ToolSpec } from '../../../actors/ports/host.ts'
import { faultText, refusal, type Fault } from '../../../support/refusal.ts'
import { lines } from '../../../support/text.ts'
import type { SandboxMode } from '../api.ts'
import { denial } from './denials.ts'
import type { CommandRunner } from './shell.ts'

const defaultTimeoutMs = 120_000
const longestTimeoutMs = 600_000
const outputBytes = 32 * 1024

/** `inSession`: background processes outlive their command. */
export const bashSpec = (inSession: boolean): ToolSpec => ({
  name: 'bash',
  description: `Run a command in a fresh bash, starting in your directory. Returns its output, and [exit code: N] if it failed.${
    inSession
      ? ' A server that you start with & goes on until your assignment ends; send its output to a file in $TMPDIR.'
      : ''
  }`,
  parameters: {
    type: 'object',
    properties: {
      command: { type: 'string' },
      workdir: { type: 'string', description: 'Where to start instead.' },
      timeoutMs: { type: 'number', description: `Default ${defaultTimeoutMs}, at most ${longestTimeoutMs}.` },
    },
    required: ['command'],
  },
})

export const sandboxModeOf = ({ policy, inherited }: Conversation): SandboxMode =>
  policy.readOnly ? 'read-only' : (inherited?.sandbox ?? 'workspace-write')

/** Where an agent's commands run, and what they may write. */
export type ShellAccess = Pick<Conversation, 'directory' | 'env' | 'folders' | 'beforeCommand'> & {
  mode: SandboxMode
  session?: string
}

export const writeFault = ({ mode, directory }: ShellAccess): Fault =>
  mode === 'read-only'
    ? { code: 'read_only', what: 'You cannot change files.', next: 'Report what should change instead.' }
    : {
        code: 'outside_directory',
        what: 'You can write only in your own directory.',
        next: `Use a path under ${directory}`,
      }

export async function runBash(
  runner: Pick<CommandRunner, 'run'>,
  access: ShellAccess,
  args: unknown,
  signal: AbortSignal,
): Promise<ToolReply & { ok: boolean }> {
  const {
    command,
    workdir,
    timeoutMs: asked,
    run_in_background: inBackground,
  } = Object(args) as Record<string, unknown>
  if (typeof command !== 'string' || !command.trim())
    throw refusal('bad_arguments', 'The command is missing.', 'Pass it as a string in "command".')
  if (command.includes('\0'))
    throw refusal(
      'bad_arguments',
      'The command holds a NUL character.',
      'Write it as an escape, such as \\0.',
    )
  const { directory, env, folders, mode, session } = access
  const timeoutMs = Number(asked) > 0 ? Math.min(Number(asked), longestTimeoutMs) : defaultTimeoutMs
  const cwd = resolve(directory, typeof workdir === 'string' ? workdir : '')
  const place = { directory, cwd, env, folders, mode, session, sharesTmp: true }
  // Models know that argument from the host's own bash.
  const line = inBackground === true && session ? `{ ${command}\n} & echo "Started as process $!"` : command
  const logged = { aboveBytes: outputBytes, always: true }
  await access.beforeCommand?.(command, signal)
  const { end } = await runner.run({ ...place, line, timeoutMs, outputBytes, logged }, signal)
  const ok = end.exitCode === 0
  const text = lines(
    end.output.trimEnd() || '(no output)',
    end.log && `[The whole output is in ${end.log}]`,
    !ok && denial.test(end.output) && `If a write was denied: ${faultText(writeFault(access))}`,
    end.timedOut ? `[timed out after ${timeoutMs} ms]` : !ok && `[exit code: ${end.exitCode ?? 'none'}]`,
  )
  return { text, ok }
}
