// Which build tools a command runs, by its text and that of the scripts that it calls.
import { posix } from 'node:path'
import picomatch from 'picomatch'
import { shown } from '../git.ts'
import type { GitStore } from '../store.ts'
import { readText } from '../trees.ts'
import { toolchains, type Toolchain } from './toolchains.ts'

const runners: [program: RegExp, files: string[]][] = [
  [/\bmake\b/, ['Makefile', 'makefile', 'GNUmakefile']],
  [/\bjust\b/, ['justfile', 'Justfile']],
  [/\btask\b/, ['Taskfile.yml', 'Taskfile.yaml']],
]
const mostScripts = 5

/** The paths of a tool's manifests in a commit. */
export async function manifestsFor(store: GitStore, commit: string, tool: Toolchain): Promise<string[]> {
  const isManifest = picomatch(tool.manifest)
  const all = await store.matching(
    commit,
    toolchains.map(({ manifest }) => `:(glob)**/${manifest}`),
  )
  return all.map(({ path }) => shown(path)).filter((path) => isManifest(posix.basename(path)))
}

/** The scripts of a `package.json` that the line names, and those that these name. */
function packageScripts(line: string, manifest = '{}'): string[] {
  const scripts = [...manifest.matchAll(/"([\w:.-]+)"\s*:\s*"((?:[^"\\]|\\.)*)"/g)]
  const reached = new Set([line])
  for (const text of reached) {
    const words = new Set(text.split(/[^\w:.-]+/))
    for (const [, name, script] of scripts)
      if (words.has(name!) || words.has(name!.replace(/^(pre|post)/, ''))) reached.add(script!)
  }
  return [...reached]
}

/** A wrong answer costs only time: a build stays cold, or one run on the snapshot leaves nothing to keep. */
export async function toolchainsOf(store: GitStore, commit: string, line: string): Promise<string[]> {
  const present = []
  for (const tool of toolchains) if ((await manifestsFor(store, commit, tool)).length > 0) present.push(tool)
  if (present.length === 0) return []
  const read = (path: string) => readText(store, commit, path)
  const lines = /\b(p?npm|yarn|bun)\b/.test(line) ? packageScripts(line, await read('package.json')) : [line]
  const files = lines.flatMap((text) => [
    ...runners.flatMap(([program, names]) => (program.test(text) ? names : [])),
    ...(text.match(/[\w./-]+\.(ba)?sh\b|(?<![\w.])\.\/[\w/-]+(?![\w./-])/g) ?? []),
  ])
  const texts = [...lines, ...(await Promise.all([...new Set(files)].slice(0, mostScripts).map(read)))]
  return present
    .filter(({ program }) => texts.some((text) => program.test(text ?? '')))
    .map(({ name }) => name)
}
