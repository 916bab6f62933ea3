import { existsSync } from 'node:fs'
import { availableParallelism } from 'node:os'
import pLimit from 'p-limit'
import { simpleGit } from 'simple-git'

/** Where a command runs, and the variables that tell Git which repository, files and index to use. */
export interface Place {
  cwd: string
  env?: Readonly<Record<string, string>>
}

interface Options {
  input?: Buffer | string
  /** Exit codes besides 0 that are answers, not failures. */
  accept?: readonly number[]
  /** Git is stopped once it has printed more than this. */
  maxBytes?: number
  /** For a command that talks to a remote. It waits for no slot, so a stalled remote holds up nothing else. */
  network?: { configFile?: string; signal?: AbortSignal }
}

interface Output {
  stdout: Buffer
  stderr: string
  exitCode: number
}

export class GitError extends Error {
  override readonly name = 'GitError'
}

export const quietFetch = [
  'fetch',
  '--quiet',
  '--no-tags',
  '--no-write-fetch-head',
  '--no-recurse-submodules',
]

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

function environment(place: Place): Record<string, string | undefined> {
  return {
    ...Object.fromEntries(Object.entries(process.env).filter(([name]) => inheritable.test(name))),
    LC_ALL: 'C',
    // simple-git waits 50 ms after a command that printed nothing.
    GIT_TRACE: '1',
    // No transport, so a partial clone never fetches behind the user's back.
    GIT_ALLOW_PROTOCOL: 'none',
    GIT_TERMINAL_PROMPT: '0',
    GIT_OPTIONAL_LOCKS: '0',
    GIT_NO_REPLACE_OBJECTS: '1',
    ...place.env,
  }
}

/** Every Git command goes through here. */
export function run(place: Place, args: readonly string[], options: Options = {}): Promise<Output> {
  const spawn = async (): Promise<Output> => {
    if (!existsSync(place.cwd)) throw new GitError(`${place.cwd} does not exist`)
    const env = environment(place)
    const { maxBytes = Infinity, accept = [], network } = options
    const config = { ...(network?.configFile && { 'include.path': network.configFile }), ...settings }
    const stop = new AbortController()
    let output: Output | undefined
    let printed = 0
    await simpleGit({
      baseDir: place.cwd,
      abort: network?.signal ?? stop.signal,
      config: Object.entries(config).map(([key, value]) => `${key}=${value}`),
      allowConfig: Object.keys(config),
      allowEnvironment: Object.keys(env),
      completion: { onClose: true, onExit: false },
      input: () => Buffer.from(options.input ?? ''),
      // simple-git's own verdict takes a killed Git for a success, and its text corrupts bytes.
      errors: (_, { stdOut, stdErr, exitCode }) => {
        const stderr = Buffer.concat(stdErr)
          .toString()
          .replace(/^\d\d:\d\d:\d\d\.\d+ .*\n/gm, '')
        output = { stdout: Buffer.concat(stdOut), stderr: stderr.trim(), exitCode }
        return undefined
      },
    })
      .env(env)
      .outputHandler((_, stdout) => {
        stdout.on('data', (chunk: Buffer) => {
          printed += chunk.length
          if (printed > maxBytes) stop.abort()
        })
      })
      .raw([...args])
    if (output && (output.exitCode === 0 || accept.includes(output.exitCode) || stop.signal.aborted))
      return output
    throw new GitError(`git ${args[0]} failed: ${output?.stderr.slice(-2000) || 'it was killed'}`)
  }
  return options.network ? spawn() : slots(spawn)
}

/** A command's text, without the last line break. */
export async function git(place: Place, args: readonly string[], options?: Options): Promise<string> {
  return (await run(place, args, options)).stdout.toString().replace(/\n$/, '')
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
export async function records(place: Place, args: readonly string[], options?: Options): Promise<string[]> {
  return splitRaw((await run(place, args, options)).stdout)
}

export const withEnv = (place: Place, env: Record<string, string>): Place => ({
  cwd: place.cwd,
  env: { ...place.env, ...env },
})
