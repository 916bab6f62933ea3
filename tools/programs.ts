// Programs that tests need and npm does not supply.
import { spawnSync } from 'node:child_process'
import { existsSync } from 'node:fs'
import { delimiter, join, resolve } from 'node:path'
import { cacheDirectory } from '../adapters/dsh/launcher/pinned.ts'
import { refusal } from '../support/refusal.ts'

const onPath = (...names: string[]): string | undefined =>
  names
    .flatMap((name) => (process.env.PATH ?? '').split(delimiter).map((directory) => resolve(directory, name)))
    .find((path) => existsSync(path))

/** The path of the browser: `MUSTER_CHROMIUM`, else Chromium or Chrome on PATH. */
export function chromium(): string {
  const path = process.env.MUSTER_CHROMIUM || onPath('chromium', 'chromium-browser', 'google-chrome')
  if (path && existsSync(path)) return path
  throw refusal(
    'chromium_not_found',
    path ? `There is no browser at ${path}.` : 'There is no Chromium on PATH.',
    'Install Chromium, or set MUSTER_CHROMIUM to the path of a Chromium or Chrome program.',
  )
}

const prefixOf = (name: string): string => join(cacheDirectory(), name)

/** The path of a program that is on PATH or already in the cache. */
export const found = (name: string): string | undefined =>
  onPath(name) ?? [join(prefixOf(name), 'bin', name)].find((path) => existsSync(path))

/** The path of a program: the one on PATH, else that of a conda-forge package, installed into the cache on first need. */
function installed(name: string, condaPackage: string): string {
  if (!found(name) && onPath('micromamba')) {
    spawnSync('sh', [join(import.meta.dirname, 'conda.sh'), prefixOf(name), condaPackage], {
      stdio: ['ignore', 2, 2],
    })
  }
  const path = found(name)
  if (path) return path
  throw refusal(
    `${name}_not_found`,
    `There is no ${name} program on PATH, and none could be installed from conda-forge.`,
    `Install ${condaPackage}, or install micromamba to have it fetched.`,
  )
}

export const temporal = (): string => installed('temporal', 'temporalio-cli')

/** The package managers that the toolchain tests use and Debian lacks, or has only in a very old version. */
export const packageManagers = (): string[] => ['uv', 'gradle'].map((name) => installed(name, name))

/** On Linux, the host from PyPI can run its own commands only with this. */
export const bubblewrap = (): string | undefined =>
  process.platform === 'linux' ? installed('bwrap', 'bubblewrap') : undefined
