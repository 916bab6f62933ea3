import { spawn } from 'node:child_process'
import { existsSync } from 'node:fs'
import { availableParallelism } from 'node:os'
import pLimit from 'p-limit'

/** Where a command runs, and the variables that tell Git which repository, files and index to use. */
export interface GitContext {
  cwd: string
  env?: Readonly<Record<string, string>>
}

interface Options {
  input?: Buffer | string
  /** Exit codes besides 0 that are answers, not failures. */
  accept?: readonly number[]
  /** Git is stopped once it has printed more than this. */
  maxBytes?: number
  /** A file descriptor that takes what Git prints. */
  output?: number
}

interface Output {
  stdout: Buffer
  stderr: string
  exitCode: number
}

export class GitError extends Error {
  override readonly name = 'GitError'
}

export const plainFetch = ['fetch', '--no-tags', '--no-write-fetch-head', '--no-recurse-submodules']

const slots = pLimit(Math.max(8, 2 * availableParallelism()))

const settings = {
  'core.hooksPath': '/dev/null',
  'core.fsmonitor': 'false',
  'core.splitIndex': 'false',
  'core.untrackedCache': 'false',
  'core.ignoreStat': 'false',
  'core.safecrlf': 'false',
  'core.quotePath': 'false',
  'core.fsync': 'committed',
  'core.fsyncMethod': 'batch',
  'submodule.recurse': 'false',
  'gc.auto': '0',
  'maintenance.auto': 'false',
}

/** Git's other variables would point it at the repository of whoever started us. */
const inheritable = /^(?!GIT_)|^GIT_(CONFIG_(GLOBAL|SYSTEM|NOSYSTEM)$|EXEC_PATH$|ASKPASS$|SSH|SSL_|LFS_)/

function environment(context: GitContext): Record<string, string | undefined> {
  return {
    ...Object.fromEntries(Object.entries(process.env).filter(([name]) => inheritable.test(name))),
    LC_ALL: 'C',
    // With no transport allowed, a partial clone cannot fetch without the user's knowledge.
    GIT_ALLOW_PROTOCOL: 'none',
    GIT_TERMINAL_PROMPT: '0',
    GIT_OPTIONAL_LOCKS: '0',
    GIT_NO_REPLACE_OBJECTS: '1',
    ...context.env,
  }
}

const settingArguments = Object.entries(settings).flatMap(([key, value]) => ['-c', `${key}=${value}`])

const failure = (args: readonly string[], cause: string): GitError =>
  new GitError(`git ${args[0]} failed: ${cause.slice(-2000) || 'it was killed'}`)

/** Runs a local command. It bypasses simple-git, which waits 50 ms after each command that prints nothing. */
export function run(context: GitContext, args: readonly string[], options: Options = {}): Promise<Output> {
  const { input = '', maxBytes = Infinity, accept = [], output = 'pipe' } = options
  const { cwd } = context
  return slots(() => {
    if (!existsSync(cwd)) throw new GitError(`${cwd} does not exist`)
    const { promise, resolve, reject } = Promise.withResolvers<Output>()
    const child = spawn('git', [...settingArguments, ...args], {
      cwd,
      env: environment(context),
      stdio: ['pipe', output, 'pipe'],
    })
    const [printed, messages]: [Buffer[], Buffer[]] = [[], []]
    let size = 0
    child.stdout?.on('data', (bytes: Buffer) => {
      printed.push(bytes)
      size += bytes.length
      if (size <= maxBytes) return
      child.stdout!.destroy()
      child.kill()
    })
    child.stderr?.on('data', (bytes: Buffer) => messages.push(bytes))
    child.on('error', (error) => reject(failure(args, error.message)))
    child.on('close', (code) => {
      const stderr = Buffer.concat(messages).toString().trim()
      const exitCode = size > maxBytes ? 0 : code
      if (exitCode === 0 || (exitCode !== null && accept.includes(exitCode)))
        resolve({ stdout: Buffer.concat(printed, Math.min(size, maxBytes + 1)), stderr, exitCode })
      else reject(failure(args, stderr))
    })
    // Git may exit before it has read its input, and its exit code then says why.
    child.stdin?.on('error', () => {}).end(input)
    return promise
  })
}

/**
 * Runs a command that talks to a remote, and returns its text. simple-git vets the arguments, which hold an
 * address from the user's config. It takes no slot, so a stalled remote holds up nothing else.
 */
export async function runOnRemote(
  context: GitContext,
  args: readonly string[],
  configFile?: string,
  signal?: AbortSignal,
): Promise<string> {
  const { simpleGit } = await import('simple-git')
  const env = environment(context)
  const config = { ...(configFile && { 'include.path': configFile }), ...settings }
  return simpleGit({
    baseDir: context.cwd,
    abort: signal,
    config: Object.entries(config).map(([key, value]) => `${key}=${value}`),
    allowConfig: Object.keys(config),
    allowEnvironment: Object.keys(env),
    completion: { onClose: true, onExit: false },
    input: () => Buffer.alloc(0),
    // By itself, simple-git takes a killed Git for a success.
    errors: (_, { stdErr, exitCode }) =>
      exitCode === 0 ? undefined : failure(args, Buffer.concat(stdErr).toString().trim()),
  })
    .env(env)
    .raw([...args])
}

/** A command's text, without the last line break. */
export async function git(context: GitContext, args: readonly string[], options?: Options): Promise<string> {
  return (await run(context, args, options)).stdout.toString().replace(/\n$/, '')
}

// File names are bytes and need not be UTF-8. A "raw" name holds one character for each byte.
export const raw = (name: string): string => Buffer.from(name).toString('latin1')
export const shown = (rawName: string): string => Buffer.from(rawName, 'latin1').toString()
export const onDisk = (directory: string, rawName: string): Buffer =>
  Buffer.from(`${raw(directory)}/${rawName}`, 'latin1')
export const joinRaw = (records: readonly string[]): Buffer =>
  Buffer.from(records.map((record) => `${record}\0`).join(''), 'latin1')
export const splitRaw = (bytes: Buffer): string[] => bytes.toString('latin1').split('\0').slice(0, -1)

/** The raw records of a command run with `-z`. */
export async function records(
  context: GitContext,
  args: readonly string[],
  options?: Options,
): Promise<string[]> {
  return splitRaw((await run(context, args, options)).stdout)
}

export const withEnv = (context: GitContext, env: Record<string, string>): GitContext => ({
  cwd: context.cwd,
  env: { ...context.env, ...env },
})
