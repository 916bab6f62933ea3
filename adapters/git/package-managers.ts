import { basename, dirname, join } from 'node:path'
import { pathToFileURL } from 'node:url'
import { isDeepStrictEqual } from 'node:util'
import { parse as parseToml } from 'smol-toml'
import { each, inspect, namesIn, textOf } from './disk.ts'
import { git, shown } from './git.ts'
import { affectsInstalled, installerFor } from './installers.ts'
import type { GitStore } from './store.ts'
import { changedManifests, type Manifests, type WorkspaceInputs } from './workspace-inputs.ts'

// What Muster knows of package managers.

const dependencyFields = /dependencies|^(overrides|resolutions|workspaces|pnpm)$/i
const installScripts = /^((pre|post)?(install|prepare)|prepublish)$/
const installer = /^(npm (ci|install|i)|pnpm (install|i)|yarn( install)?|bun install)( --[\w=-]+)*$/

async function packageJson(store: GitStore, object: string | undefined): Promise<Record<string, unknown>> {
  const text = object ? await git(store.context, ['cat-file', 'blob', object]) : '{}'
  try {
    return { ...(JSON.parse(text.trim()) as object) }
  } catch {
    return { dependencies: text }
  }
}

/** The changed manifests that the copied dependencies no longer match. A changed script does not count. */
async function outdatedManifests(
  store: GitStore,
  inputs: WorkspaceInputs,
  commit: string,
  manifests: Manifests,
): Promise<string[]> {
  const changed = changedManifests(inputs.manifests, manifests)
  const matters = await each(changed, async (path) => {
    if (basename(path) === 'package.json') {
      const [before, after] = await each([inputs.manifests[path], manifests[path]], async (object) =>
        Object.fromEntries(
          Object.entries(await packageJson(store, object)).filter(([key]) => dependencyFields.test(key)),
        ),
      )
      return !isDeepStrictEqual(before, after)
    }
    // A worker has installed nothing, so it cannot tell a change from the project as it always was.
    return inputs.root !== null && affectsInstalled(path, inputs.dependencies)
  })
  const { packed } = inputs
  const stale = await each(packed?.folders ?? [], async (folder) => {
    const edits = await store.differences(packed!.commit, commit, [`:(literal)${folder}`])
    return edits.length > 0 ? [join(folder, 'package.json')] : []
  })
  return [...new Set([...changed.filter((_, at) => matters[at]), ...stale.flat()])]
}

async function optionalRequirements(store: GitStore, object: string | undefined): Promise<string[]> {
  const text = object ? await git(store.context, ['cat-file', 'blob', object]) : ''
  try {
    const { project, 'dependency-groups': groups } = parseToml(text)
    const lists = [Reflect.get(Object(project), 'optional-dependencies'), groups].flatMap(
      (table) => Object.values(Object(table) as object) as unknown[],
    )
    return lists.flat().filter((entry): entry is string => typeof entry === 'string' && /^\w/.test(entry))
  } catch {
    return [] // The installer will say what is wrong with the file.
  }
}

/** What the `outdated` manifests add to extras and dependency groups, which `pip install .` leaves out. */
async function addedRequirements(
  store: GitStore,
  inputs: WorkspaceInputs,
  outdated: readonly string[],
  manifests: Manifests,
) {
  const added = await each(
    outdated.filter((path) => basename(path) === 'pyproject.toml'),
    async (path) => {
      const [before, after] = await each([inputs.manifests[path], manifests[path]], (object) =>
        optionalRequirements(store, object),
      )
      return after!.filter((requirement) => !before!.includes(requirement))
    },
  )
  return added.flat()
}

/** The manifests of a commit that call for an install, and the command that does it. */
export async function dueInstall(
  store: GitStore,
  inputs: WorkspaceInputs,
  commit: string,
  manifests: Manifests,
) {
  const changed = await outdatedManifests(store, inputs, commit, manifests)
  const outdated = changed.filter((path) => installerFor([path], manifests, inputs.dependencies))
  const extras = await addedRequirements(store, inputs, outdated, manifests)
  return { outdated, installer: installerFor(outdated, manifests, inputs.dependencies, extras) }
}

/** Whether a `setup` command reads nothing of the project but its manifests. In doubt, the answer is no. */
export async function installsOnly(store: GitStore, manifests: Manifests, command = ''): Promise<boolean> {
  if (!installer.test(command.trim())) return false
  const packages = Object.entries(manifests).filter(([path]) => basename(path) === 'package.json')
  const readsSources = await each(packages, async ([, object]) => {
    const manifest = await packageJson(store, object)
    const runsScripts = Object.keys(manifest.scripts ?? {}).some((name) => installScripts.test(name))
    // These copy or patch from the project's files.
    return runsScripts || /"(file|patch):|"(injected|patchedDependencies)"/.test(JSON.stringify(manifest))
  })
  return !readsSources.includes(true)
}

/** The folders that pnpm has copied in place of a link: `file:` and injected dependencies. */
export async function packedFolders(root: string, dependencies: readonly string[]): Promise<string[]> {
  const folders = await each(dependencies, async (path) => {
    const lockfile = await textOf(join(root, path, '.pnpm', 'lock.yaml'))
    return [...lockfile.matchAll(/\{directory: '?(.+?)'?, type: directory\}/g)].map(([, folder]) =>
      join(dirname(path), folder!),
    )
  })
  return folders.flat().filter((folder) => !/^\.\.(\/|$)/.test(folder))
}

/** Whether `pip install .` has put a copy of the project into a virtual environment. */
async function holdsProjectCopy(root: string, environment: string): Promise<boolean> {
  for (const python of await namesIn(join(environment, 'lib'))) {
    const packages = join(environment, 'lib', python, 'site-packages')
    const origins = await each(await namesIn(packages), (name) =>
      textOf(join(packages, name, 'direct_url.json')),
    )
    if (
      origins.some((origin) => origin.includes(pathToFileURL(root).href) && !/"editable": ?true/.test(origin))
    )
      return true
  }
  return false
}

/**
 * The folders of the project's Python packages, unless a copied environment leads there already.
 * An environment outside the project cannot be copied, and its editable installs name the user's files.
 */
export async function pythonRoots(
  root: string,
  dependencies: readonly string[],
  files: readonly string[],
): Promise<string[]> {
  const projects = files
    .filter((name) => /^([^/]+\/){0,2}(pyproject\.toml|setup\.py)$/.test(name))
    .map(dirname)
  const verdicts = await each(dependencies, async (path) =>
    (await inspect(join(root, path, 'pyvenv.cfg'))) ? holdsProjectCopy(root, join(root, path)) : undefined,
  )
  if (verdicts.includes(false) && !verdicts.includes(true)) return []
  return [...new Set(projects)].map((folder) => {
    const sources = join(folder, 'src')
    return shown(
      files.some((name) => name.startsWith(`${sources}/`) && name.endsWith('.py')) ? sources : folder,
    )
  })
}
