// Which host the CLI runs in: the one named, else the one on PATH if Muster can work there, else the pinned one.
import { execFile } from 'node:child_process'
import { existsSync } from 'node:fs'
import { delimiter, resolve } from 'node:path'
import { promisify } from 'node:util'
import lt from 'semver/functions/lt.js'
import valid from 'semver/functions/valid.js'
import { messageOf, refusal } from '../../../support/refusal.ts'
import { runInHost, UnfitHost, withoutTraces, type HostProgram, type HostRun } from './launch.ts'
import { pinnedHost } from './pinned.ts'
import { spawnArguments } from './spawn-arguments.ts'
import { pinnedRelease } from '../releases/versions.ts'

async function identify(dsh: string, musterHome: string): Promise<HostProgram> {
  const unfit = (code: string, what: string) =>
    new UnfitHost([{ code, what, next: 'Name another host with --dsh, or none to let Muster install one.' }])
  // The command from PyPI refuses to run without a home, even to print its version.
  const options = { timeout: 30_000, env: { ...process.env, DSH_HOME: musterHome } }
  const { stdout } = await promisify(execFile)(...spawnArguments(dsh, ['--version']), options).catch(
    (error: unknown) => {
      const cause = withoutTraces(messageOf(error)).replace(/\.$/, '')
      throw unfit('host_start_failed', `${dsh} could not be run: ${cause}.`)
    },
  )
  const release = valid(stdout.trim())
  if (!release) throw unfit('host_incompatible', `${dsh} is not DeepSeek Harness, as it prints no version.`)
  if (lt(release, pinnedRelease))
    throw unfit(
      'host_incompatible',
      `${dsh} is DeepSeek Harness ${release}, and Muster needs ${pinnedRelease} or later.`,
    )
  return { dsh, release }
}

/** `given` is the value of `--dsh`. Resolves with the host's exit code. */
export async function runInChosenHost(given: string | undefined, run: HostRun): Promise<number> {
  const runIn = async (dsh: string) => runInHost(await identify(dsh, run.musterHome), run)
  const named = given || process.env.MUSTER_DSH
  if (named && existsSync(named)) return runIn(resolve(named))
  if (named)
    throw refusal(
      'host_not_found',
      `There is no dsh program at ${named}.`,
      'Correct --dsh or MUSTER_DSH, or leave both out to let Muster install a host.',
    )
  const onPath = (process.env.PATH ?? '')
    .split(delimiter)
    .filter(Boolean)
    .map((directory) => resolve(directory, 'dsh'))
    .find((path) => existsSync(path))
  try {
    if (onPath) return await runIn(onPath)
  } catch (error) {
    if (!(error instanceof UnfitHost)) throw error
    run.say(
      `The dsh on PATH cannot run Muster, so Muster uses its own, ${pinnedRelease}. ${error.faults[0]?.what}`,
    )
  }
  return runInHost({ dsh: await pinnedHost(run.say), release: pinnedRelease }, run)
}
