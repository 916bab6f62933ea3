import { basename, delimiter, dirname, join } from 'node:path'
import { isOrIsIn } from '../../support/paths.ts'
import { shown } from './git.ts'
import { markerOf } from './processes.ts'
import type { UserRefs } from './refs.ts'
import { attributeFiles, type GitSettings, type GitStore } from './store.ts'

/** Object ids by path. */
export type Manifests = Record<string, string>

/** What a workspace needs besides a commit, as the snapshot found it. Paths are relative to `root`. */
export interface WorkspaceInputs {
  /** The user's checkout. A worker has none. */
  root: string | null
  dependencies: string[]
  /** The files that `.worktreeinclude` lists. */
  included: string[]
  /** Ignored files that every workspace needs: lockfiles, a Python package's version, instructions and skills. */
  installed?: string[]
  /** One that is not initialised has the empty tree for a commit. */
  submodules: { path: string; commit: string }[]
  /** The manifests from which the dependencies were installed. */
  manifests: Manifests
  /** What goes on PYTHONPATH, so that the workspace's packages win over installed ones. */
  pythonRoots: string[]
  /** Folders of the project that were installed as copies, and the commit that they were copied from. */
  packed?: { commit: string; folders: string[] }
  settings: GitSettings
  refs?: UserRefs
  /** Where a workspace lies in its folder. Without it, the folder is the workspace. */
  nesting?: string
}

export const noInputs: WorkspaceInputs = {
  root: null,
  dependencies: [],
  included: [],
  submodules: [],
  manifests: {},
  pythonRoots: [],
  settings: [],
}

const manifestPatterns = [
  'package.json package-lock.json npm-shrinkwrap.json pnpm-lock.yaml pnpm-workspace.yaml yarn.lock bun.lock*',
  'pyproject.toml setup.py setup.cfg requirements*.txt requirements/*.txt Pipfile Pipfile.lock poetry.lock uv.lock',
  'composer.json composer.lock Gemfile Gemfile.lock go.mod go.sum',
  'Cargo.toml pom.xml *.gradle *.gradle.kts',
].flatMap((names) => names.split(' ').map((name) => `:(glob)**/${name}`))

/** A commit's dependency manifests, and a text that changes whenever its attribute files do. */
export async function manifestsOf(
  store: GitStore,
  commit: string,
): Promise<{ manifests: Manifests; attributes: string }> {
  const entries = (await store.matching(commit, [attributeFiles, ...manifestPatterns])).map(
    ({ path, object }) => [shown(path), object] as const,
  )
  const { attributes = [], manifests = [] } = Object.groupBy(entries, ([path]) =>
    basename(path) === '.gitattributes' ? 'attributes' : 'manifests',
  )
  return { manifests: Object.fromEntries(manifests), attributes: attributes.join() }
}

export const changedManifests = (before: Manifests, after: Manifests): string[] =>
  Object.keys({ ...before, ...after }).filter((path) => before[path] !== after[path])

/** The variables that make a process in `directory` load its code and dependencies, not the user's. */
export function environmentFor(
  directory: string,
  inputs: WorkspaceInputs,
  virtualEnvironments: readonly string[],
) {
  const { root } = inputs
  const moved = (path: string): string =>
    root && isOrIsIn(path, root) ? directory + path.slice(root.length) : path
  const active = moved(process.env.VIRTUAL_ENV ?? '')
  const copies = virtualEnvironments
    .map((path) => join(directory, path))
    .toSorted((a, b) => a.length - b.length)
  const python = copies.includes(active) ? active : copies[0]
  const searchPaths = {
    PATH: python ? [join(python, 'bin')] : [],
    NODE_PATH: [],
    PYTHONPATH: inputs.pythonRoots.map((path) => join(directory, path)),
  }
  const env: Record<string, string> = {
    [markerOf(directory)]: '1',
    // Should `.git` go missing, Git must not find a repository further up.
    GIT_CEILING_DIRECTORIES: dirname(directory),
    // Bytecode would count as an edit of the copied environment.
    PYTHONDONTWRITEBYTECODE: '1',
    ...(python && { VIRTUAL_ENV: python }),
  }
  for (const [name, first] of Object.entries(searchPaths)) {
    const paths = [...first, ...(process.env[name]?.split(delimiter).map(moved) ?? [])]
    if (paths.length > 0) env[name] = paths.join(delimiter)
  }
  return env
}
