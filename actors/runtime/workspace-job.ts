import { freePort } from '../../support/free-port.ts'
import type { CheckOrder, Setup } from '../ports/executor.ts'
import type { CommandEnd, Shell } from '../ports/host.ts'
import type { CheckoutOptions, Workspace } from '../ports/repository.ts'

export type Variables = Pick<CheckOrder, 'variables' | 'fixedPort' | 'onOutput'>

type JobShell = Pick<Shell, 'run' | 'release'>

interface Preparation extends CheckoutOptions {
  /** Is called if the plan's setup runs, once the files are there. */
  beforeSetup?: (() => Promise<unknown>) | undefined
}

/** One check or assignment in a workspace, from its setup to its teardown. All its commands have the same port. */
export class WorkspaceJob {
  readonly workspace: Workspace
  readonly #shell: JobShell
  readonly #onOutput: Variables['onOutput']
  readonly #variables: Record<string, string>
  #tearDown: (() => Promise<CommandEnd>) | undefined

  private constructor(workspace: Workspace, shell: JobShell, { variables = {}, onOutput }: Variables) {
    this.#onOutput = onOutput
    this.workspace = workspace
    this.#shell = shell
    this.#variables = variables
  }

  static async open(
    workspace: Workspace,
    shell: JobShell,
    { variables, fixedPort, onOutput }: Variables = {},
  ) {
    const port = !fixedPort && { PORT: String(await freePort()) }
    return new WorkspaceJob(workspace, shell, { variables: { ...variables, ...port }, onOutput })
  }

  /** Where its commands run. */
  get place() {
    const { path, env, folders } = this.workspace
    return { directory: path, env: { ...env, ...this.#variables }, folders }
  }

  /** Checks `commit` out, and runs the plan's setup, or else an installer if the dependencies call for one. */
  async prepare(commit: string, setup: Setup, { beforeSetup, ...options }: Preparation, signal: AbortSignal) {
    const { command, teardown, timeoutMs } = setup
    let installer = ''
    const install = (line: string) => this.run((installer = line), timeoutMs, signal)
    const run = (line: string) => this.run(line, timeoutMs, signal, teardown)
    const runOwn = async (line: string) => {
      await beforeSetup?.()
      return run(line)
    }
    const own = command === undefined ? undefined : { command, run: runOwn, always: teardown !== undefined }
    const { outdated, failedSetup } = await this.workspace.checkout(commit, {
      ...options,
      setup: own,
      install,
    })
    if (own) return { outdated, failedSetup }
    // The installer is only a guess, and the dependencies at hand may still do.
    if (failedSetup) await this.workspace.checkout(commit, options)
    if (teardown) await run('true')
    return { outdated, failedInstall: failedSetup && { ...failedSetup, command: installer } }
  }

  /** A script of several lines stops at the first that fails, as it does in CI. */
  async run(script: string, timeoutMs: number, signal: AbortSignal, teardown?: string): Promise<CommandEnd> {
    const line = script.includes('\n') ? `set -e; ${script}` : script
    const { tearDown, ...end } = await this.#shell.run(
      { ...this.place, line, teardown, timeoutMs, onOutput: this.#onOutput },
      signal,
    )
    this.#tearDown = tearDown ?? this.#tearDown
    signal.throwIfAborted() // A command that we killed has not failed.
    return end
  }

  /** Ends what a member has left running. Then runs the teardown, and returns its end if it failed. Safe to repeat. */
  async close(): Promise<CommandEnd | undefined> {
    await this.#shell.release(this.workspace.path)
    const end = await this.#tearDown?.()
    return end?.exitCode === 0 ? undefined : end
  }
}
