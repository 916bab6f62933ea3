import { existsSync, realpathSync } from 'node:fs'
import { mkdir, readlink, rm, symlink } from 'node:fs/promises'
import { homedir } from 'node:os'
import { join } from 'node:path'
import type { ShellCommand, CommandEnd, Shell } from '../../../actors/ports/host.ts'
import { limits } from '../../../schemas/limits.ts'
import type { Settings } from '../../../schemas/settings.ts'
import { KeyedQueue } from '../../../support/concurrency.ts'
import { messageOf, refusal, type Fault } from '../../../support/refusal.ts'
import { remove, scratchDirectory } from '../../../support/scratch.ts'
import type { Confined, Context, SandboxMode } from '../api.ts'
import { confine } from '../releases/sandbox.ts'
import { throttle } from '../waiting.ts'
import { cacheEnv } from './caches/index.ts'
import { withPythonLayer } from './caches/python.ts'
import { getsOwnTmp, granting, packagesLink, type Access } from './confinement.ts'
import { deniedPaths } from './denials.ts'
import { fingerprintOf, overrides, redirected, unattended, userVariables } from './environment.ts'
import { Output } from './output.ts'
import { ShellSession } from './session.ts'
import { argvOf, runSingle, type Ended, type Limits, type Script } from './single-command.ts'
import type { Launch } from './supervisor.ts'

/** These describe the machine, so they are read anew for each command, and never come from a mission. */
export type MachineSettings = () => Pick<Settings, 'allowUnconfined' | 'passEnv' | 'writablePaths'>

export interface SandboxedCommand extends ShellCommand, Limits {
  mode: SandboxMode
  /** Where it starts, if not in `directory`. */
  cwd?: string
  /** The TMPDIR of a read-only command that has no workspace. */
  temporary?: string
  /** Set for a member's own commands, whose results are nobody's verdict. */
  sharesTmp?: boolean
  /** Commands that name the same session share a sandbox, and what they start goes on until it is released. */
  session?: string | undefined
  outputBytes: number
}

export interface CommandRunner {
  run(command: SandboxedCommand, signal: AbortSignal): Promise<Ended>
  release(session: string): Promise<void>
}

/** An author is shown less than is kept of a check's output, so shorter output gets a file too. */
const checkOutput = { outputBytes: limits.checkOutputBytes, logged: { aboveBytes: 1500, always: false } }

const notStarted: CommandEnd = { exitCode: null, timedOut: false, output: '' }
const endedAs = (end: CommandEnd): Ended => ({ end, close: async () => end })

export function createRunner(ctx: Context, home: string, settings: MachineSettings): CommandRunner {
  const sessions = new Map<string, ShellSession>()
  const inTurn = new KeyedQueue()
  const shared = join(home, 'cache')

  /** What the command may write besides its directory. A sandbox can grant only what exists. */
  async function grantsOf({ mode, folders, temporary }: SandboxedCommand): Promise<string[]> {
    if (mode === 'read-only') return [folders?.temporary ?? temporary ?? []].flat()
    if (mode === 'danger-full-access') return []
    const named = settings().writablePaths.map((path) => path.replace(/^~/, homedir()))
    const all = [shared, ...(folders ? [folders.temporary, folders.packages, folders.builds, ...named] : [])]
    for (const path of all) if (!existsSync(path)) await mkdir(path, { recursive: true, mode: 0o700 })
    return all.map((path) => realpathSync(path))
  }

  /** The path of `packages` that is the same in all workspaces, if there can be one. */
  async function commonPathOf({ directory, folders }: SandboxedCommand, writable: string[]) {
    const policy = { mode: 'read-only', workspaceRoot: directory } as const
    const sandbox = await confine(ctx, ['true'], policy).catch(() => undefined)
    if (!folders || !sandbox || !getsOwnTmp(sandbox, { folders, writable })) return undefined
    const link = join(folders.temporary, packagesLink)
    if ((await readlink(link).catch(() => '')) !== folders.packages) {
      await rm(link, { recursive: true, force: true })
      await symlink(folders.packages, link)
    }
    return `/tmp/${packagesLink}`
  }

  async function scriptOf(command: SandboxedCommand, writable: string[]): Promise<Script> {
    const { line, teardown, mode, directory, folders, temporary = folders?.temporary } = command
    const env = { ...(temporary && { TMPDIR: temporary }), ...(folders && unattended), ...command.env }
    if (mode !== 'workspace-write') return { line, teardown, env }
    const setting = { line, directory, temporary, manifests: folders?.manifests ?? [] }
    const places = { packages: shared, builds: shared, ...folders, shared }
    const caches = await cacheEnv(places, setting, () => commonPathOf(command, writable))
    return withPythonLayer({ line, teardown, env: { ...caches, ...env } }, setting)
  }

  async function confined(argv: string[], command: SandboxedCommand, access: Access): Promise<Confined> {
    const { mode, directory: workspaceRoot, folders } = command
    if (mode === 'danger-full-access') return { argv }
    try {
      const least = await confine(ctx, argv, { mode: folders ? 'read-only' : mode, workspaceRoot })
      return granting(least, access) ?? (await confine(ctx, argv, { mode, workspaceRoot }))
    } catch (error) {
      // An unconfined command could write, which a read-only specialist must never do.
      if (settings().allowUnconfined && mode !== 'read-only') return { argv }
      throw error
    }
  }

  async function launchOf(command: SandboxedCommand, script: Script, argv: string[], writable: string[]) {
    const { directory, folders, mode } = command
    const { given, withheld } = userVariables(ctx, folders ? settings().passEnv : [])
    const env = {
      ...given,
      ...(folders && redirected(given, directory, folders, writable)),
      ...overrides,
    }
    const sharesTmp = command.sharesTmp && mode !== 'read-only'
    const values = [env, script.env].flatMap((each) => Object.values(each))
    const sandboxed = await confined(argv, command, { writable, folders, sharesTmp, values })
    await throttle()
    return { ...sandboxed, cwd: directory, env, withheld } satisfies Launch & { withheld: string[] }
  }

  async function run(command: SandboxedCommand, signal: AbortSignal): Promise<Ended> {
    const { directory, cwd = directory, mode, session: name, outputBytes } = command
    if (!existsSync(cwd))
      throw refusal('no_directory', `There is no directory ${cwd}.`, 'Name one that exists.')
    const newOutput = (onText?: ShellCommand['onOutput']) =>
      new Output(join(home, 'output'), outputBytes, onText)
    const session = name === undefined ? undefined : (sessions.get(name) ?? new ShellSession(newOutput))
    if (session) sessions.set(name!, session)
    const writable = [...(mode === 'read-only' ? [] : [directory]), ...(await grantsOf(command))]
    const script = await scriptOf(command, writable)
    if (session) {
      if (!session.isOpen) session.start(ctx, await launchOf(command, script, session.argv, writable))
      return endedAs(signal.aborted ? notStarted : await session.run(script, cwd, command, signal))
    }
    const launch = await launchOf(command, script, argvOf(script), writable)
    if (signal.aborted) return endedAs(notStarted)
    const hasTeardown = Boolean(script.teardown)
    const { end, close } = await runSingle(
      ctx,
      { ...command, ...launch, cwd, hasTeardown },
      newOutput(command.onOutput),
      signal,
    )
    // Where the sandbox grants a /tmp, a denial in it is the command's own doing.
    const denied = deniedPaths(end.output, cwd, writable).filter((path) => !launch.argv.includes(path))
    return { end: { ...end, withheld: launch.withheld, denied }, close }
  }

  const release = (name: string): Promise<void> =>
    inTurn.run(name, async () => {
      await sessions.get(name)?.close()
      sessions.delete(name)
    })
  ctx.effect(() => () => Promise.all([...sessions.values()].map((session) => session.close())))

  return {
    run: (command, signal) =>
      command.session === undefined
        ? run(command, signal)
        : inTurn.run(command.session, () => run(command, signal)),
    release,
  }
}

/**
 * The forbidden write is tried in read-only mode, because Muster's home may lie in the writable temporary
 * directory.
 */
async function confinementProblem(runner: CommandRunner, home: string): Promise<string | undefined> {
  const root = await scratchDirectory(home, 'probe')
  try {
    const directory = join(root, 'own')
    await mkdir(directory)
    const attempt = (line: string, mode: SandboxMode) =>
      runner.run(
        { line, mode, directory, env: {}, timeoutMs: 60_000, ...checkOutput },
        new AbortController().signal,
      )
    const [inside] = await Promise.all([
      attempt(': > inside', 'workspace-write'),
      attempt(': > ../outside', 'read-only'),
    ])
    if (existsSync(join(root, 'outside'))) return 'a sandboxed command wrote outside its directory.'
    if (!existsSync(join(directory, 'inside')))
      return `a sandboxed command cannot write at all. ${inside.end.output}`.trim()
    return undefined
  } catch (error) {
    return messageOf(error)
  } finally {
    await remove(root)
  }
}

export function createShell(
  ctx: Context,
  runner: CommandRunner,
  home: string,
  settings: MachineSettings,
): Shell {
  const alwaysConfined = createRunner(ctx, home, () => ({ ...settings(), allowUnconfined: false }))
  let proved = false
  return {
    async run(command, signal) {
      const mode = 'workspace-write'
      const { end, close } = await runner.run({ ...command, mode, ...checkOutput }, signal)
      return { ...end, ...(command.teardown && { tearDown: close }) }
    },
    release: (directory) => runner.release(directory),
    environment() {
      const { passEnv, writablePaths, allowUnconfined } = settings()
      return fingerprintOf(userVariables(ctx, passEnv).given, writablePaths, allowUnconfined)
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
