// The CLI's side: starts a host with Muster in it.
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { realpath, writeFile } from 'node:fs/promises'
import { constants } from 'node:os'
import { basename, join } from 'node:path'
import { pathToFileURL } from 'node:url'
import { messageOf, refusal } from '../../catalog/refusal.ts'
import { dshHome } from './home.ts'
import { cacheDirectory } from './pinned.ts'
import { remove, scratchDirectory } from './scratch.ts'

export const requestFlag = '--muster-request'
export const interruptMessage = 'muster:interrupt'

/** Rows of the base bundle that a run from the terminal has no use for. Each costs start-up time. */
const unusedRows = [
  'hmr',
  'typert',
  'typert-loader',
  'typert-gateway',
  'session-title-llm',
  'session-telemetry-otel',
  'command-feedback',
  'goal',
  'goal-round-driver',
  'command-goal',
  'tool-goal',
  'plan-mode',
  'workflow-worker-thread',
  'tool-workflow',
  'tool-ralph',
]

/** A wrapper such as `npm run` passes one Ctrl-C on twice. */
const sameInterruptMs = 1000

export interface HostRun {
  /** The `dsh` program. */
  dsh: string
  /** The absolute path of the plugin's entry. */
  plugin: string
  /** Any JSON value. The plugin finds it in `appOf(ctx).request`. */
  request: unknown
  cwd?: string
  /** The host's whole environment. Default: that of this process. */
  env?: NodeJS.ProcessEnv
}

/** Each run has a profile of its own, because the host rewrites a profile's files as it starts. */
async function writeProfile(directory: string, { plugin, request }: HostRun): Promise<void> {
  const files = {
    'package.json': { private: true, dsh: { profile: { bundles: ['@deepseek-ai/dsh-base'] } } },
    'cordis.patch.yml': [
      ...unusedRows.map((id) => ({ id, disabled: true })),
      { insert: [{ id: 'muster', name: pathToFileURL(plugin).href }] },
    ],
    'request.json': request ?? null,
  }
  await Promise.all(
    Object.entries(files).map(([name, value]) => writeFile(join(directory, name), JSON.stringify(value))),
  )
}

async function runHost(
  dsh: string,
  args: string[],
  cwd: string | undefined,
  env: NodeJS.ProcessEnv,
): Promise<number> {
  // A script runs on this Node, which is known to be new enough; the one on PATH may not be.
  const isScript = /\.[cm]?js$/.test(await realpath(dsh))
  const host = spawn(isScript ? process.execPath : dsh, isScript ? [dsh, ...args] : args, {
    cwd,
    env,
    stdio: ['ignore', 'inherit', 'inherit', 'ipc'],
    detached: true, // Out of reach of the terminal's Ctrl-C, which would tear the host down.
  })
  let first: number | undefined
  function interrupt(): void {
    first ??= Date.now()
    if (Date.now() - first > sameInterruptMs) host.kill('SIGKILL')
    else host.send(interruptMessage, () => {})
  }
  process.on('SIGINT', interrupt).on('SIGTERM', interrupt)
  try {
    const [code, signal] = (await once(host, 'exit')) as [number | null, NodeJS.Signals]
    return code ?? 128 + constants.signals[signal]
  } finally {
    process.off('SIGINT', interrupt).off('SIGTERM', interrupt)
  }
}

/** Resolves with the host's exit code. A first interrupt goes to `onInterrupt`; a second one kills the host. */
export async function runInHost(run: HostRun): Promise<number> {
  const { dsh, cwd, env = process.env } = run
  const home = dshHome(env)
  let profile: string | undefined
  try {
    profile = await scratchDirectory(join(home, 'profiles'), 'muster-run')
    await writeProfile(profile, run)
    const args = ['--profile', basename(profile), requestFlag, join(profile, 'request.json')]
    const NODE_COMPILE_CACHE = join(cacheDirectory(), 'compiled') // Takes a quarter off the start.
    return await runHost(dsh, args, cwd, { NODE_COMPILE_CACHE, ...env, DSH_HOME: home })
  } catch (error) {
    throw refusal(
      'host_start_failed',
      `DeepSeek Harness could not be started: ${messageOf(error)}.`,
      `Check that ${dsh} can be run and that ${home} is writable.`,
      error,
    )
  } finally {
    if (profile) await remove(profile)
  }
}
