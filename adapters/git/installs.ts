import { basename } from 'node:path'
import { isDeepStrictEqual } from 'node:util'
import { each } from './disk.ts'
import { git } from './git.ts'
import type { Store } from './store.ts'
import { changedManifests, type Manifests, type Supplies } from './supplies.ts'

// What Muster knows of package managers.

const DEPENDENCY_FIELDS = /dependencies|^(overrides|resolutions|workspaces|pnpm)$/i
const INSTALL_SCRIPTS = /^((pre|post)?(install|prepare)|prepublish)$/
const INSTALLER = /^(npm (ci|install|i)|pnpm (install|i)|yarn( install)?|bun install)( --[\w=-]+)*$/

/** Whose manifests describe which folder. A change matters only where such a folder was copied. */
const ECOSYSTEMS: [manifest: RegExp, folder: RegExp][] = [
  [/^(package|npm-|pnpm-|yarn|bun)/, /node_modules$|\.yarn|\.pnp/],
  [/^(composer|Gemfile|go\.)/, /vendor/],
  [/./, /^(?!.*(node_modules|vendor|\.yarn|\.pnp|\.egg-info))/],
]

async function packageJson(store: Store, object: string | undefined): Promise<Record<string, unknown>> {
  const text = object ? await git(store.place, ['cat-file', 'blob', object]) : '{}'
  try {
    return { ...(JSON.parse(text.trim()) as object) }
  } catch {
    return { dependencies: text }
  }
}

/** The changed manifests that the copied dependencies no longer answer to. A changed script is not one. */
export async function outdatedManifests(
  store: Store,
  supplies: Supplies,
  manifests: Manifests,
): Promise<string[]> {
  const changed = changedManifests(supplies.manifests, manifests)
  const matters = await each(changed, async (path) => {
    if (basename(path) === 'package.json') {
      const [before, after] = await each([supplies.manifests[path], manifests[path]], async (object) =>
        Object.fromEntries(
          Object.entries(await packageJson(store, object)).filter(([key]) => DEPENDENCY_FIELDS.test(key)),
        ),
      )
      return !isDeepStrictEqual(before, after)
    }
    const [, folder] = ECOSYSTEMS.find(([manifest]) => manifest.test(basename(path)))!
    return supplies.dependencies.some((dependency) => folder.test(dependency))
  })
  return changed.filter((_, at) => matters[at])
}

/** Whether a `setup` command reads nothing of the project but its manifests. When in doubt, it does not. */
export async function installsOnly(store: Store, manifests: Manifests, command = ''): Promise<boolean> {
  if (!INSTALLER.test(command.trim())) return false
  const packages = Object.entries(manifests).filter(([path]) => basename(path) === 'package.json')
  const readsSources = await each(packages, async ([, object]) => {
    const manifest = await packageJson(store, object)
    const runsScripts = Object.keys(manifest.scripts ?? {}).some((name) => INSTALL_SCRIPTS.test(name))
    // These copy or patch from the project's files.
    return runsScripts || /"(file|patch):|"(injected|patchedDependencies)"/.test(JSON.stringify(manifest))
  })
  return !readsSources.includes(true)
}
