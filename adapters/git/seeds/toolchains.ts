// What each build tool makes, and how far it can be trusted to notice a change. Only what is listed here is ever
// reused: no final product, no record of a test run, and nothing of a tool that may not know all its inputs.
import { posix } from 'node:path'
import type { Change } from '../../../actors/ports/repository.ts'

/** What a tool made of the snapshot. Paths are relative to the workspace. */
export interface Output {
  files: readonly string[]
  /** The text of each of the tool's manifests. */
  manifests: ReadonlyMap<string, string>
}

export interface Toolchain {
  name: string
  /** A glob for the file name that marks a project of this kind. */
  manifest: string
  /** Matches a script that runs it. */
  program: RegExp
  /** Its folder among the workspace's `builds`, if it keeps its output there. */
  cache?: string
  /** Files to put into that folder. */
  additions?(): Record<string, string>
  /** Which of the files that a command made are worth keeping. */
  products(files: readonly string[], tracked: readonly string[]): string[]
  /**
   * What its output is worth in another directory. `all`: as much, once the paths in its text files are changed.
   * `some`: the tool itself passes over what is bound to the path. `none`: its binaries may name the path.
   */
  moved: 'all' | 'some' | 'none'
  /** It files its output by the options that made it, and keeps none of a failed step. So that serves any command. */
  servesAll?: true
  /** It finds its output by the content of all inputs, so that output cannot be the cause of a failure. */
  isExact?: true
  /** Its manifests are always dated anew. */
  renewsManifests?: true
  /** The files and folders of its output that must go, after these changes to the snapshot. */
  stale(changes: readonly Change[], output: Output): string[] | 'all'
}

/** The manifest of the innermost package that holds the file. */
const ownerOf = (path: string, { manifests }: Output): string | undefined =>
  [...manifests.keys()]
    .filter((manifest) => `./${path}`.startsWith(`./${manifest}`.replace(/[^/]+$/, '')))
    .toSorted((a, b) => b.length - a.length)[0]

const matchesOf = (files: readonly string[], pattern: RegExp): Set<string> =>
  new Set(files.flatMap((file) => pattern.exec(file)?.[0] ?? []))

/** A document is rarely an input, and a compiler that embeds one knows that it does. */
const withoutDocuments = (changes: readonly Change[]) =>
  changes.filter(({ path, status }) => status === 'deleted' || !path.endsWith('.md'))

function crateName(manifest: string): string | undefined {
  const table = manifest.split(/^\s*(?=\[)/m).find((text) => text.startsWith('[package]'))
  return /^\s*name\s*=\s*["']([\w-]+)/m.exec(table ?? '')?.[1]
}

const cargo: Toolchain = {
  name: 'cargo',
  manifest: 'Cargo.toml',
  program: /\bcargo +([+-]\S+ +)*(test|build|check|clippy|run|nextest|bench|[tbcr])\b/,
  moved: 'none',
  servesAll: true,
  products(files) {
    const profiles = [...matchesOf(files, /^.*\/(?=\.fingerprint\/)/s)]
    const folders = profiles.flatMap((top) => ['.fingerprint/', 'build/', 'deps/'].map((name) => top + name))
    return files.filter((file) => folders.some((folder) => file.startsWith(folder)))
  },
  stale(changes, output) {
    if (changes.some(({ path }) => /(^|\/)(\.cargo\/|rust-toolchain)/.test(path))) return 'all'
    if ([...output.manifests.values()].some((text) => !crateName(text) && !text.includes('[workspace')))
      return 'all'
    const units = [...matchesOf(output.files, /^.*?\/(\.fingerprint|build)\/[^/]+-[\da-f]{16}(?=\/)/s)]
    const unitsOf = (manifest: string) => {
      const name = crateName(output.manifests.get(manifest)!)
      return units.filter((unit) => posix.basename(unit).slice(0, -17) === name)
    }
    const own = [...output.manifests.keys()].flatMap(unitsOf)
    // Build scripts and macros read other files without saying so. What comes from a registry cannot, and stays.
    const readsAnything =
      own.some((unit) => posix.dirname(unit).endsWith('/build')) ||
      [...output.manifests.values()].some((text) => /^\s*proc[-_]macro\s*=\s*true/m.test(text))
    const owners = (readsAnything ? changes : withoutDocuments(changes)).map(({ path }) =>
      path.endsWith('.rs') ? ownerOf(path, output) : undefined,
    )
    // Cargo itself would miss a deleted file, and any change to a vendored package.
    return owners.includes(undefined) ? own : [...new Set(owners as string[])].flatMap(unitsOf)
  },
}

const go: Toolchain = {
  name: 'go',
  manifest: 'go.mod',
  program: /(^|[\s;&|(])(go|gotestsum|golangci-lint) |\$[({]GO\w*[)}] /,
  cache: 'go-build',
  // This is what `go clean -testcache` writes.
  additions: () => ({ 'testexpire.txt': `${Date.now() + 1}000000\n` }),
  moved: 'some',
  isExact: true,
  servesAll: true,
  products: (files) => [...files],
  // It goes by content, but does not follow what cgo includes or links.
  stale: (changes) =>
    changes.some(({ path }) => /\.([ch](c|h|pp|xx)?|inc|[aos]|so|pc)$/i.test(path)) ? 'all' : [],
}

/** Whether a POM has this artifact as its parent, or as a dependency of the module or a plugin. */
const pomNames = (pom: string, artifact: string): boolean =>
  pom
    .replace(/<dependencyManagement>.*?<\/dependencyManagement>/gs, '')
    .match(/(?<=<artifactId>)[^<]*/g)
    ?.some((name) => name.trim() === artifact || name.includes('$')) ?? false

const maven: Toolchain = {
  name: 'maven',
  manifest: 'pom.xml',
  program: /\bmvnw?\b/,
  moved: 'all',
  products: (files) => files.filter((file) => /(^|\/)target\/((test-)?classes|maven-status)\//.test(file)),
  // Maven leaves the classes of deleted sources, and may miss a changed module. So whole modules go.
  stale(changes, output) {
    const owners = withoutDocuments(changes).map(({ path }) =>
      path.endsWith('.java') ? ownerOf(path, output) : undefined,
    )
    if (owners.includes(undefined)) return 'all'
    const stale = new Set(owners as string[])
    for (const manifest of stale) {
      const own = output.manifests.get(manifest)!.replace(/<!--.*?-->|<parent>.*?<\/parent>/gs, '')
      const artifact = /<artifactId>\s*([\w.-]+)\s*</.exec(own)?.[1]
      if (!artifact) return 'all'
      for (const [other, pom] of output.manifests) if (pomNames(pom, artifact)) stale.add(other)
    }
    const targets = [...matchesOf(output.files, /^(.*?\/)?target(?=\/)/s)]
    const manifestOf = (target: string) => posix.join(target, '../pom.xml')
    return targets.filter(
      (target) => stale.has(manifestOf(target)) || !output.manifests.has(manifestOf(target)),
    )
  },
}

const cmake: Toolchain = {
  name: 'cmake',
  manifest: 'CMakeLists.txt',
  // A plain `mkdir build` would fail on a folder that is there.
  program: /^(?!.*\bmkdir +(?!-p)).*\b(cmake|ctest)\b/s,
  moved: 'none',
  // Only objects stay, so the project is configured anew, and each custom command and link runs again.
  products: (files) =>
    files.filter((file) =>
      /\/CMakeFiles\/[^/]+\.dir\/(.*\.o(\.d)?|(flags|depend)\.make|compiler_depend\.ts)$|\/\.ninja_(log|deps)$/s.test(
        file,
      ),
    ),
  // A header that comes or goes may change what an unchanged `#include` finds.
  stale: (changes) =>
    withoutDocuments(changes).every(({ path, status }) =>
      (status === 'modified' ? /\.[ch](c|h|pp|xx)?$/ : /\.c(c|pp|xx)?$/).test(path),
    )
      ? []
      : 'all',
}

const stemOf = (file: string, ending: RegExp): string => posix.basename(file).replace(ending, '')

const typescript: Toolchain = {
  name: 'tsc',
  manifest: 'tsconfig*.json',
  program: /\btsc +(-b|--build)\b/,
  moved: 'all',
  // Other tools write scripts too, so only those count that are named after a source.
  products(files, tracked) {
    const generated = files.filter((file) => /(?<!\.d)\.[cm]?tsx?$/.test(file))
    const sources = new Set([...tracked, ...generated].map((file) => stemOf(file, /\.[cm]?[jt]sx?$/)))
    const isEmitted = (file: string) =>
      /\.([cm]?jsx?|d\.[cm]?ts|map|json)$/.test(file) &&
      sources.has(stemOf(file, /\.([cm]?jsx?|d\.[cm]?ts)(\.map)?$/))
    const emitted = files.filter(
      (file) => !/(^|\/)\.[^/]+\//.test(file) && (file.endsWith('.tsbuildinfo') || isEmitted(file)),
    )
    return emitted.some((file) => file.endsWith('.tsbuildinfo')) ? emitted : []
  },
  // By itself, `tsc -b` looks only at the files that a project lists. This makes it compare all that it imports.
  renewsManifests: true,
  // It leaves what it made of a deleted source.
  stale: (changes) =>
    withoutDocuments(changes).every(({ path, status }) => status !== 'deleted' && /\.[cm]?tsx?$/.test(path))
      ? []
      : 'all',
}

export const toolchains: readonly Toolchain[] = [cargo, go, maven, cmake, typescript]

export const buildCaches = toolchains.flatMap(({ cache }) => cache ?? [])
