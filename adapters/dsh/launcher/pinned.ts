import { execFile } from 'node:child_process'
import { hash } from 'node:crypto'
import { existsSync } from 'node:fs'
import { copyFile, readFile, rename } from 'node:fs/promises'
import { createRequire, findPackageJSON } from 'node:module'
import { homedir } from 'node:os'
import { delimiter, dirname, join, resolve } from 'node:path'
import { promisify } from 'node:util'
import { messageOf, refusal } from '../../../support/refusal.ts'
import { remove, scratchDirectory } from '../../../support/scratch.ts'

const run = promisify(execFile)

const manifests = ['package.json', 'pnpm-lock.yaml']
const entry = 'node_modules/@deepseek-ai/dsh/lib/bin.js'

export const cacheDirectory = (): string =>
  resolve(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'muster')

const pnpmDirectory = (): string => dirname(createRequire(import.meta.url).resolve('pnpm'))

/** An environment in which `dsh` finds the running Node, and `dsh plugin` finds Muster's pnpm. */
export function hostEnvironment(env: NodeJS.ProcessEnv = process.env): NodeJS.ProcessEnv {
  const path = [join(pnpmDirectory(), '..', '.bin'), dirname(process.execPath), env.PATH]
  return { ...env, PATH: path.filter(Boolean).join(delimiter) }
}

/** Installs beside the target and renames, so that the target is either whole or absent. */
async function install(source: string, target: string): Promise<void> {
  const staging = await scratchDirectory(dirname(target), 'installing')
  try {
    for (const name of manifests) await copyFile(join(source, name), join(staging, name))
    const pnpm = join(pnpmDirectory(), 'bin', 'pnpm.cjs')
    const flags = ['--frozen-lockfile', '--ignore-workspace', '--reporter=append-only', '--loglevel=error']
    await run(process.execPath, [pnpm, 'install', ...flags], { cwd: staging, env: hostEnvironment() })
    await rename(staging, target)
  } catch (error) {
    if (existsSync(join(target, entry))) return // Another process finished first.
    const detail = (error as { stdout?: string }).stdout?.trim() || messageOf(error)
    throw refusal(
      'host_install_failed',
      `DeepSeek Harness could not be installed into ${target}: ${detail}`,
      'Check the network and free disk space and try again, or name a host of your own with --dsh.',
      error,
    )
  } finally {
    await remove(staging)
  }
}

/** Returns the pinned host's program, and installs it into the user's cache if it is not there yet. */
export async function pinnedHost(onProgress?: (text: string) => void): Promise<string> {
  const source = join(dirname(findPackageJSON(import.meta.url) ?? ''), 'host')
  const lockfile = await readFile(join(source, 'pnpm-lock.yaml'))
  const digest = hash('sha256', lockfile).slice(0, 12)
  const target = join(cacheDirectory(), 'hosts', `${digest}-${process.platform}-${process.arch}`)
  if (!existsSync(join(target, entry))) {
    onProgress?.(`Installing DeepSeek Harness into ${target}. This happens once.`)
    await install(source, target)
    onProgress?.('DeepSeek Harness is installed.')
  }
  return join(target, entry)
}
