// Finds the files that say what a check does, as opposed to those that it checks.
import { posix } from 'node:path'
import { isDeepStrictEqual } from 'node:util'
import picomatch from 'picomatch'
import { commandsOf } from '../support/shell-line.ts'
import type { Change, ObjectStore } from '../actors/ports/repository.ts'
import type { BaseFiles, Files } from './base-files.ts'
import type { Changeset } from './check.ts'
import { isTest } from './file-kinds.ts'

const shell = /^((ba|z|da)?sh|source|\.)$/
const interpreter = /^(node|tsx|ts-node|deno|bun|python[\d.]*|ruby|perl|php)$/
const wrapper =
  /^(\w+=.*|-.*|\d+[smh]?|[!{]|if|then|else|do|env|npx|bunx|exec|time|timeout|cross-env|c8|nyc|uv|poetry|pipenv|run|bundle)$/s
const scriptRunner = /^(npm|pnpm|yarn|bun|turbo|lerna|nx|npm-run-all|run-[sp]|concurrently)$/
const testRunner = /^(vitest|jest|mocha|ava|playwright|pytest|rspec|phpunit|bats)$/
/** Options that take the next word, which may be a file that the runner loads. */
const preload = /^(-r|--require|--import|--loader|--config|--test-reporter|--test-name-pattern|-[WXo])$/

const runnerConfigs: [RegExp, string][] = [
  [/^vitest$/, '{vitest,vite}.{config,workspace,setup}.*'],
  [/^jest$/, 'jest.{config,setup}.*'],
  [/^mocha$/, '.mocharc*'],
  [/^(ava|playwright|karma)$/, '{ava,playwright,karma}.conf*'],
  [/^(pytest|tox|nox)$/, '{pytest.ini,.pytest.ini,conftest.py,tox.ini,noxfile.py,setup.cfg,pyproject.toml}'],
  [/^make$/, '{Makefile,makefile,GNUmakefile,*.mk}'],
  [/^just$/, '{justfile,Justfile}'],
  [/^(rspec|rake)$/, '{.rspec,Rakefile}'],
  [/^phpunit$/, 'phpunit.xml*'],
  [/^tsc$/, 'tsconfig*.json'],
  [/^(eslint|oxlint)$/, '{eslint.config.*,.eslintrc*,.oxlintrc.json}'],
  [/^turbo$/, 'turbo.json'],
]
const configMatchers = runnerConfigs.map(
  ([runner, glob]) => [runner, picomatch(glob, { dot: true })] as const,
)

type Manifest = { scripts?: Record<string, unknown> } & Record<string, unknown>

function manifestOf(text: string | undefined): Manifest {
  try {
    return Object(JSON.parse(text?.trim() ?? '{}')) as Manifest
  } catch {
    return {} // The check itself will say what is wrong with it.
  }
}

/** The parts of a file that configure the runner, so that a new fixture or version does not count as a change. */
function runnerSettings(path: string, text = ''): string {
  const parts = (boundary: RegExp, mark: RegExp) =>
    text
      .replaceAll('\r', '')
      .split(boundary)
      .flatMap((part) => (mark.test(part) ? [part.trim()] : []))
      .join('\n')
  const name = posix.basename(path)
  if (name === 'conftest.py') return parts(/\n\n(?=\S)/, /\bpytest_\w+|collect_ignore|autouse|exit\(|skip/)
  return name === 'pyproject.toml' || name === 'setup.cfg' ? parts(/^(?=\[)/m, /^\[.*\b(pytest|tox)\b/) : text
}

function foldersAbove(path: string): string[] {
  const folder = posix.dirname(path)
  return folder === '.' ? [folder] : [folder, ...foldersAbove(folder)]
}

/** All that a line runs, by way of package scripts, shell scripts and makefiles as they were. */
interface Reach {
  files: Set<string>
  words: Set<string>
  /** The names of the scripts that it calls, by the path of their `package.json`. */
  scripts: Map<string, string[]>
}

/** The files among a command's arguments that it executes. */
function executed(program: string, words: string[]): string[] {
  const name = posix.basename(program)
  const given = words.filter((word, at) => !word.startsWith('-') && !preload.test(words[at - 1] ?? ''))
  const loaded = words.flatMap((word, at) => (preload.test(words[at - 1] ?? '') ? [word] : []))
  const tests = given.map((word) => word.split('::')[0]!).filter((word) => isTest(posix.normalize(word)))
  if (!shell.test(name) && !interpreter.test(name))
    return testRunner.test(name) || scriptRunner.test(name) ? [...loaded, ...tests] : [program]
  // Inline code names no script, and a syntax check only reads the file.
  const leading = words.slice(0, given.length > 0 ? words.indexOf(given[0]!) : undefined)
  if (leading.some((word) => /^(-[cnpl]|--check|--eval)$/.test(word) || (word === '-e' && !shell.test(name))))
    return []
  return [...loaded, ...(leading.includes('-m') ? [] : given.slice(0, 1)), ...tests]
}

/** Tells which of a submission's files define a check. */
export class Definitions {
  readonly #submission: Changeset
  readonly #repository: Pick<ObjectStore, 'read'>
  readonly #bases: BaseFiles
  readonly #suspects: Change[]
  #base: Promise<Files> | undefined

  constructor(submission: Changeset, repository: Pick<ObjectStore, 'read'>, bases: BaseFiles) {
    this.#bases = bases
    this.#submission = submission
    this.#repository = repository
    this.#suspects = submission.changes.filter(
      ({ path, status }) =>
        status !== 'added' || configMatchers.some(([, matches]) => matches(posix.basename(path))),
    )
  }

  /** A file that the submission adds had no definition before, unless it reconfigures tests that exist. */
  async changedFor(line: string): Promise<string[]> {
    if (this.#suspects.length === 0) return []
    const reach: Reach = { files: new Set(), words: new Set(), scripts: new Map() }
    await this.#follow(line, '.', reach)
    const configs = configMatchers.filter(([runner]) => [...reach.words].some((word) => runner.test(word)))

    const defined = []
    for (const { path, status } of this.#suspects) {
      const scripts = reach.scripts.get(path)
      const isConfig = configs.some(([, matches]) => matches(posix.basename(path)))
      if (reach.files.has(path)) defined.push(path)
      else if (scripts || isConfig) {
        if (status === 'added' && ![...(await this.#oldFiles()).paths].some((file) => isTest(file))) continue
        const essence = (text: string | undefined) => {
          if (!scripts) return runnerSettings(path, text)
          const { scripts: all = {}, jest, mocha, ava } = manifestOf(text)
          return [jest, mocha, ava, ...scripts.map((name) => all[name])]
        }
        const [before, after] = await Promise.all([
          this.#old(path),
          this.#repository.read(this.#submission.commit, path),
        ])
        if (!isDeepStrictEqual(essence(before), essence(after))) defined.push(path)
      }
    }
    return defined
  }

  #oldFiles(): Promise<Files> {
    return (this.#base ??= this.#bases.of(this.#submission.base))
  }

  async #old(path: string): Promise<string | undefined> {
    return (await this.#oldFiles()).read(path)
  }

  async #follow(line: string, start: string, reach: Reach): Promise<void> {
    // Where a `cd` ends is not tracked, so a path may mean a file in any folder entered so far.
    const folders = [start]
    const commands = commandsOf(line)
    for (const [place, { words: all, joint }] of commands.entries()) {
      const first = all.findIndex((word) => !wrapper.test(word))
      const [program = '', ...words] = first < 0 ? [] : all.slice(first)
      const name = posix.basename(program)
      const here = folders.at(-1)!
      for (const word of [name, ...words]) reach.words.add(word)
      if (name === 'cd') folders.push(posix.join(here, words[0] ?? ''))
      if (shell.test(name) && /^-\w*c$/.test(words[0] ?? '')) await this.#follow(words[1] ?? '', here, reach)
      if (scriptRunner.test(name) || words.includes('--run')) await this.#followScripts(words, here, reach)
      if (name === 'make') await this.#followMake(words, here, reach)
      // A program whose output something else judges is what the check checks.
      const judged =
        (joint === '|' && /^(grep|diff|cmp|jq)$/.test(commands[place + 1]?.words[0] ?? '')) ||
        commands[place - 1]?.words.at(-1)?.endsWith('$')
      const named = executed(program, words).filter((path) => !judged || /test|spec|check|verif/i.test(path))
      for (const path of named.flatMap((each) => folders.map((folder) => posix.join(folder, each)))) {
        if (reach.files.has(path) || !(await this.#oldFiles()).paths.has(path)) continue
        reach.files.add(path)
        const text = (await this.#old(path)) ?? ''
        if (!shell.test(name) && !path.endsWith('.sh') && !/^#!.*sh\b/.test(text)) continue
        for (const folder of new Set([here, posix.dirname(path)]))
          await this.#follow(text.replace(/"?\$\(dirname [^)]*\)"?\//g, './'), folder, reach)
      }
    }
  }

  /** With a flag for workspaces or another folder, the script may be that of any package which is touched. */
  async #followScripts(words: string[], here: string, reach: Reach): Promise<void> {
    const spreads = words.some((word) =>
      /^(-[rwCF]|--(work|rec|filter|prefix|dir|cwd)|workspaces?$)/.test(word),
    )
    const isMonorepo = spreads || ['turbo', 'lerna', 'nx'].some((runner) => reach.words.has(runner))
    const touched = isMonorepo ? this.#submission.changes.flatMap(({ path }) => foldersAbove(path)) : []
    const names = words.map((word) => (word === 't' ? 'test' : word.replace(/^npm:/, '')))
    for (const folder of new Set([here, ...touched])) {
      const path = posix.join(folder, 'package.json')
      const { scripts = {} } = manifestOf(await this.#old(path))
      const isCalled = (script: string) =>
        names.some((name) => (name.endsWith(':*') ? script.startsWith(name.slice(0, -1)) : script === name))
      for (const name of Object.keys(scripts).filter(isCalled)) {
        const known = reach.scripts.get(path) ?? []
        if (known.includes(name)) continue
        const withHooks = [`pre${name}`, name, `post${name}`]
        reach.scripts.set(path, [...known, ...withHooks])
        for (const script of withHooks.map((each) => scripts[each]))
          if (typeof script === 'string') await this.#follow(script, folder, reach)
      }
    }
  }

  /** Follows the recipes of the named targets and of their prerequisites. */
  async #followMake(words: string[], here: string, reach: Reach): Promise<void> {
    const folder = words.includes('-C') ? posix.join(here, words[words.indexOf('-C') + 1] ?? '') : here
    const text = (await this.#old(posix.join(folder, 'Makefile'))) ?? ''
    const rules = [...text.matchAll(/^([\w./-]+) *:(?!=)(.*)((?:\r?\n\t.*)*)/gm)]
    const named = words.filter((word) => rules.some(([, target]) => target === word))
    const targets = new Set(named.length > 0 ? named : [rules.find(([, name]) => name![0] !== '.')?.[1]])
    for (const wanted of targets)
      for (const [, target, needs = '', recipe = ''] of rules) {
        const key = `${folder}:${target}`
        if (target !== wanted || reach.words.has(key)) continue
        reach.words.add(key)
        for (const need of needs.split(/\s+/)) targets.add(need)
        const lines = recipe
          .replace(/^\t[@+-]*/gm, '')
          .replace(/\$[({](\w+)[)}]/g, (_, name: string) => name.toLowerCase())
        await this.#follow(lines, folder, reach)
      }
  }
}
