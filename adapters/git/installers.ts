// The commands that bring installed dependencies in line with changed manifests.
import { basename, dirname, join } from 'node:path'
import { quote } from 'shell-quote'
import type { Manifests } from './workspace-inputs.ts'

interface Ecosystem {
  manifest: RegExp
  /** What it installs into. Its manifests matter only where such a folder was copied. */
  folder?: RegExp
  /** The installer that goes with each lockfile. */
  locked: Record<string, string>
  unlocked?(path: string): [folder: string, command: string] | undefined
}

// An environment that uv has made has no pip.
const pip = (what: string) =>
  `if python3 -c 'import pip' 2>/dev/null; then python3 -m pip install ${what}; else uv pip install ${what}; fi`

const ecosystems: Ecosystem[] = [
  {
    manifest: /(^|\/)(package(-lock)?\.json|npm-shrinkwrap\.json|pnpm-\w+\.yaml|yarn\.lock|bun\.lockb?)$/,
    folder: /node_modules$|\.yarn|\.pnp/,
    locked: {
      'pnpm-lock.yaml': 'pnpm install',
      'pnpm-workspace.yaml': 'pnpm install',
      'yarn.lock': 'yarn install',
      'bun.lock': 'bun install',
      'bun.lockb': 'bun install',
      'package-lock.json': 'npm install',
      'package.json': 'npm install',
    },
  },
  { manifest: /composer\.\w+$/, folder: /vendor/, locked: { 'composer.json': 'composer install' } },
  { manifest: /Gemfile(\.lock)?$/, folder: /vendor/, locked: { Gemfile: 'bundle install' } },
  { manifest: /go\.(mod|sum)$/, folder: /vendor/, locked: { 'go.mod': 'go mod vendor' } },
  {
    manifest: /(pyproject\.toml|setup\.(py|cfg)|\.txt|Pipfile(\.lock)?|(poetry|uv)\.lock)$/,
    locked: {
      'uv.lock': 'uv sync --inexact',
      'poetry.lock': 'poetry install',
      Pipfile: 'pipenv install --dev',
    },
    unlocked: (path) =>
      path.endsWith('.txt') ? ['.', pip(`-r ${quote([`./${path}`])}`)] : [dirname(path), pip('-e .')],
  },
]

const ecosystemOf = (path: string) => ecosystems.find(({ manifest }) => manifest.test(path))

/** Whether a change of this manifest can outdate what is installed. Cargo, Maven and Gradle fetch as they build. */
export function affectsInstalled(path: string, dependencies: readonly string[]): boolean {
  const ecosystem = ecosystemOf(path)
  if (!ecosystem?.folder) return ecosystem !== undefined
  return dependencies.some((dependency) => ecosystem.folder!.test(dependency))
}

const upwards = (folder: string): string[] => (folder === '.' ? ['.'] : [folder, ...upwards(dirname(folder))])

/**
 * A project inside another is installed by itself only if the user has installed it so. That keeps Muster
 * from installing what a test's fixture names.
 */
function stepFor(path: string, manifests: Manifests, dependencies: readonly string[]) {
  const ecosystem = ecosystemOf(path)!
  const projects = upwards(dirname(path)).flatMap((folder) => {
    const file = Object.keys(ecosystem.locked).find((name) => join(folder, name) in manifests)
    return file ? [{ folder, file }] : []
  })
  const isInstalled = ({ folder, file }: (typeof projects)[number]) =>
    file !== 'package.json' && dependencies.some((dependency) => dirname(dependency) === folder)
  const project = projects.find(isInstalled) ?? projects.at(-1)
  if (project) return [project.folder, ecosystem.locked[project.file]!] as const
  const isFixture = upwards(dirname(path)).some((folder) =>
    /^(tests?|testdata|fixtures|examples?)$/.test(basename(folder)),
  )
  return path in manifests && !isFixture ? ecosystem.unlocked?.(path) : undefined
}

/** One shell line for all `outdated` manifests. Undefined when none of them has an installer. */
export function installerFor(
  outdated: readonly string[],
  manifests: Manifests,
  dependencies: readonly string[],
  extras: readonly string[] = [],
): string | undefined {
  const steps = outdated.flatMap((path) => {
    const [folder, command] = stepFor(path, manifests, dependencies) ?? []
    return folder === undefined
      ? []
      : [folder === '.' ? command : `(cd ${quote([`./${folder}`])} && ${command})`]
  })
  if (extras.length > 0 && steps.some((step) => step?.includes(' -m pip ')))
    steps.push(pip(quote([...extras])))
  return [...new Set(steps)].join(' && ') || undefined
}
