// Keeps node_modules and dist current. It runs before anything is installed, so it imports no package.
import { spawnSync } from 'node:child_process'
import { createHash } from 'node:crypto'
import { existsSync, globSync, mkdirSync, readFileSync, statSync, writeFileSync } from 'node:fs'
import { join, resolve } from 'node:path'
import { DatabaseSync } from 'node:sqlite'
import { refusal } from '../../support/refusal.ts'

export const root = resolve(import.meta.dirname, '../..')
const state = join(root, '.dev')

export const sourceFolders = [
  'actors',
  'adapters',
  'app',
  'schemas',
  'specialists',
  'support',
  'verification',
  'worker',
  'cli',
  'machines',
  'persistence',
  'proof',
  'visualizations',
]

export const installedProgram = (name: string): string => join(root, 'node_modules', '.bin', name)

const read = (path: string): string => (existsSync(path) ? readFileSync(path, 'utf8') : '')

/** Runs one process at a time. SQLite's lock ends with its holder, so a crash leaves none behind. */
export function exclusively(work: () => void): void {
  mkdirSync(state, { recursive: true })
  const lock = new DatabaseSync(join(state, 'lock'), { timeout: 30 * 60_000 })
  try {
    lock.exec('BEGIN EXCLUSIVE')
    work()
  } finally {
    lock.close()
  }
}

/** Runs a step in the checkout. Its output goes to stderr, since stdout belongs to the caller's command. */
export function step(program: string, ...args: string[]): void {
  const { status, error } = spawnSync(program, args, { cwd: root, stdio: ['ignore', 2, 2] })
  if (status === 0) return
  const what = `${[program, ...args].join(' ')} failed${error ? `: ${error.message}` : ''}.`
  throw refusal('step_failed', what, 'Fix what it reports and try again.')
}

function isInstalled(): boolean {
  type Packages = Record<string, { version?: string; optional?: boolean }>
  const packages = (file: string): Packages =>
    (JSON.parse(read(join(root, file)) || '{}') as { packages?: Packages }).packages ?? {}
  // npm writes its record of node_modules last, so an interrupted install does not count.
  const present = packages('node_modules/.package-lock.json')
  return Object.entries(packages('package-lock.json')).every(
    ([path, { version, optional }]) =>
      !path || present[path]?.version === version || (optional && !present[path]),
  )
}

export function install(): void {
  if (isInstalled()) return
  exclusively(() => {
    if (isInstalled()) return
    console.error('Installing dependencies.')
    step('npm', 'ci', '--include=dev', '--ignore-scripts', '--no-audit', '--no-fund', '--loglevel=error')
  })
}

function digest(patterns: string[]): string {
  const hash = createHash('sha256')
  for (const path of globSync(patterns, { cwd: root }).sort()) {
    const file = join(root, path)
    if (statSync(file).isFile()) hash.update(`${path}\0`).update(readFileSync(file))
  }
  return hash.digest('hex')
}

/** Builds dist, unless it is what the last build made of the same sources. */
export function build(): void {
  exclusively(() => {
    const stamp = join(state, 'built')
    const sources = digest([
      ...sourceFolders.map((folder) => `${folder}/**`),
      'package*.json',
      'ts*.{json,ts}',
    ])
    const current = (): string => `${sources} ${digest(['dist/**'])}`
    if (read(stamp) === current()) return
    console.error('Building.')
    step(installedProgram('tsdown'), '--logLevel=warn')
    writeFileSync(stamp, current())
  })
}

/** All that the package ships. */
export function buildPackage(): void {
  build()
  exclusively(() => step(installedProgram('tsdown'), '--logLevel=warn', '--config=tsdown.types.config.ts'))
}

/** Writes the installable tarball into a directory, and returns its path. */
export function pack(directory: string): string {
  buildPackage()
  const destination = resolve(directory)
  mkdirSync(destination, { recursive: true })
  step('npm', 'pack', '--ignore-scripts', '--loglevel=error', '--pack-destination', destination)
  const { name, version } = JSON.parse(read(join(root, 'package.json'))) as { name: string; version: string }
  return join(destination, `${name}-${version}.tgz`)
}
