// Finds the files that say what a check does, as opposed to those that it checks.
import { posix } from 'node:path'
import { isDeepStrictEqual } from 'node:util'
import picomatch from 'picomatch'
import { parse } from 'shell-quote'
import type { Submission } from '../facts.ts'
import type { WorkerDepot } from '../ports/repository.ts'
import { isTest } from './file-kinds.ts'

const interpreter = /^(node|tsx|ts-node|deno|bun|(ba|z|da)?sh|source|\.|python[\d.]*|ruby|perl|php)$/
const wrapper = /^(\w+=.*|env|npx|bunx|exec|time|cross-env|uv|poetry|pipenv|run|bundle)$/s
const packageManager = /^(npm|pnpm|yarn|bun)$/

const runnerConfigs: [RegExp, string][] = [
  [/^vitest$/, '{vitest,vite}.{config,workspace,setup}.*'],
  [/^jest$/, 'jest.{config,setup}.*'],
  [/^mocha$/, '.mocharc*'],
  [/^(ava|playwright|karma)$/, '{ava,playwright,karma}.conf*'],
  [/^(pytest|tox|nox)$/, '{pytest.ini,conftest.py,tox.ini,noxfile.py,setup.cfg,pyproject.toml}'],
  [/^make$/, '{Makefile,makefile,GNUmakefile,*.mk}'],
  [/^just$/, '{justfile,Justfile}'],
  [/^(rspec|rake)$/, '{.rspec,Rakefile}'],
  [/^phpunit$/, 'phpunit.xml*'],
  [/^tsc$/, 'tsconfig*.json'],
  [/^(eslint|oxlint)$/, '{eslint.config.*,.eslintrc*,.oxlintrc.json}'],
]

type Manifest = { scripts?: Record<string, unknown> } & Record<string, unknown>

function manifestOf(text: string | undefined): Manifest {
  try {
    return Object(JSON.parse(text?.trim() ?? '{}')) as Manifest
  } catch {
    return {} // The check itself will say what is wrong with it.
  }
}

/** The simple commands of a shell line, each from its program on. */
function commandsOf(line: string): string[][] {
  const commands: string[][] = [[]]
  // Variables are of no interest, and the parser throws on some of their forms.
  for (const token of parse(line.replace(/\$\{?/g, '').replaceAll('\n', ';'))) {
    const words = commands.at(-1)!
    if (typeof token !== 'string') commands.push(...('pattern' in token ? [] : [[]]))
    else if (words.length > 0 || !wrapper.test(token)) words.push(token)
  }
  return commands.filter((words) => words.length > 0)
}

/** All that a line runs, the package scripts that it calls included. */
function expand(line: string, manifests: Manifest[]): { commands: string[][]; scripts: Set<string> } {
  const commands = commandsOf(line)
  const scripts = new Set<string>()
  for (const [program = '', ...words] of commands) {
    if (!packageManager.test(program) && !words.includes('--run')) continue
    for (const name of words.flatMap((word) => [`pre${word}`, word === 't' ? 'test' : word, `post${word}`])) {
      if (scripts.has(name)) continue
      scripts.add(name)
      for (const script of manifests.map((manifest) => manifest.scripts?.[name]))
        if (typeof script === 'string') commands.push(...commandsOf(script))
    }
  }
  return { commands, scripts }
}

function scriptsNamedBy([program = '', ...words]: string[]): string[] {
  const name = posix.basename(program)
  const given = words.filter((word) => !word.startsWith('-')).map((word) => word.split('::')[0]!)
  const tests = given.filter((word) => isTest(posix.normalize(word)))
  if (interpreter.test(name))
    return words.some((word) => /^-[cep]$/.test(word)) ? [] : [...given.slice(0, 1), ...tests]
  const runsTests =
    /^(vitest|jest|mocha|ava|playwright|pytest|rspec|phpunit)$/.test(name) || packageManager.test(name)
  return runsTests ? tests : [program].filter((path) => path.includes('/'))
}

/** The submission's files that define `line`. None when the check had no definition before. */
export async function changedDefinitions(
  line: string,
  { base, commit, changes }: Submission,
  depot: WorkerDepot,
): Promise<string[]> {
  const usesScripts = /\b(npm|pnpm|yarn|bun)\b|--run\b/.test(line)
  const changedManifests = changes.filter(({ path }) => posix.basename(path) === 'package.json')
  const paths = usesScripts ? [...new Set(['package.json', ...changedManifests.map(({ path }) => path)])] : []
  const before = await Promise.all(paths.map((path) => depot.read(base, path).then(manifestOf)))
  const { commands, scripts } = expand(line, before)
  const words = commands.flat().map((word) => posix.basename(word))

  const named = commands.flatMap(scriptsNamedBy).map((path) => posix.normalize(path))
  const scriptChanges = changes.filter(({ path }) => named.some((name) => `/${path}`.endsWith(`/${name}`)))
  if (scriptChanges.some(({ status }) => status === 'added')) return []

  const globs = runnerConfigs.flatMap(([runner, glob]) =>
    words.some((word) => runner.test(word)) ? [glob] : [],
  )
  const isConfig = picomatch(globs, { dot: true })
  let configs = changes.filter(({ path }) => isConfig(posix.basename(path)))
  if (
    configs.some(({ status }) => status === 'added') &&
    !(await depot.files(base)).some((path) => isTest(path))
  )
    configs = configs.filter(({ status }) => status !== 'added')

  const defined = [...scriptChanges, ...configs].map(({ path }) => path)
  for (const { path } of usesScripts ? changedManifests : []) {
    const old = before[paths.indexOf(path)]!
    const now = manifestOf(await depot.read(commit, path))
    const definition = ({ scripts: all = {}, jest, mocha, ava }: Manifest) =>
      [jest, mocha, ava, ...[...scripts].map((name) => all[name])] as const
    const existed = [...scripts].some((name) => old.scripts?.[name] !== undefined)
    if (existed && !isDeepStrictEqual(definition(old), definition(now))) defined.push(path)
  }
  return [...new Set(defined)]
}
