import { execSync } from 'node:child_process'
import { globSync, lstatSync, readdirSync, readFileSync, readlinkSync } from 'node:fs'
import { join } from 'node:path'
import type { Workspace } from '../../actors/ports/repository.ts'
import { gitRepositories } from '../../adapters/git/index.ts'
import { git, writeFiles, type Files } from '../support/repository.ts'
import { scratch } from '../support/scratch.ts'

/** A mission on `root`, with its snapshot taken. */
export async function start(root: string, home = scratch()) {
  const reopen = () => gitRepositories(home).repository(root, 'm1')
  const repository = reopen()
  const base = await repository.snapshot()
  /** Does one task's work in a workspace, and returns its commit. */
  const work = async (
    edit: Files | ((directory: string) => void),
    parent = base.commit,
    files: string[] = [],
  ) => {
    const workspace = repository.workspace('author')
    await workspace.checkout(parent)
    if (typeof edit === 'function') edit(workspace.path)
    else writeFiles(workspace.path, edit)
    return (await workspace.capture({ parent, message: 'Work', files })).commit
  }
  const originOf = (task: string) => ({ job: 1, task, base: base.commit })
  /** All work that was ever saved, as the store's refs hold it. */
  const saved = () => {
    const store = `--git-dir=${globSync(`${home}/repositories/*/store.git`)[0]}`
    const format = '--format=%(objectname)|%(tree)|%(subject)'
    const refs = git(home, store, 'for-each-ref', format, 'refs/muster/m1/saved').split('\n')
    return refs.map((line) => {
      const [commit = '', tree = '', subject = ''] = line.split('|')
      return { commit, tree, name: subject.replace(` 1 ${base.commit}`, '') }
    })
  }
  return { root, home, repository, base, work, reopen, originOf, saved }
}

/** A `setup` that does `job` and ends with `exitCode`. */
export const setupThat = (job: () => unknown, command = 'make', exitCode = 0) => ({
  command,
  async run() {
    await job()
    return { exitCode, timedOut: false, output: '' }
  },
})

export const text = (directory: string, path: string) => readFileSync(join(directory, path), 'utf8')

/** Runs a shell command as a member or a check would. */
export const shell = ({ path, env }: Pick<Workspace, 'path' | 'env'>, command: string) =>
  execSync(command, { cwd: path, env: { ...process.env, ...env }, encoding: 'utf8', stdio: 'pipe' }).trim()

/** Every file's permissions and bytes, and every link's target, by path. */
export function contents(directory: string, { withGit = false } = {}, prefix = ''): Record<string, string> {
  const at = (name: string) => Buffer.concat([Buffer.from(`${directory}/`), Buffer.from(name, 'latin1')])
  const entries = readdirSync(at(prefix), 'latin1').flatMap((name): [string, string][] => {
    const path = prefix + name
    const found = lstatSync(at(path))
    if (name === '.git' && !withGit) return []
    if (found.isDirectory()) return Object.entries(contents(directory, { withGit }, `${path}/`))
    if (found.isSymbolicLink()) return [[path, `-> ${readlinkSync(at(path))}`]]
    return [[path, `${(found.mode & 0o777).toString(8)} ${readFileSync(at(path), 'latin1')}`]]
  })
  return Object.fromEntries(entries)
}

export const lines = (...edits: [line: number, text: string][]) =>
  Array.from({ length: 12 }, (_, at) => `${new Map(edits).get(at) ?? `line ${at}`}\n`).join('')
