import { chmod, mkdir } from 'node:fs/promises'
import { basename, join } from 'node:path'
import type { Revision } from '../../actors/ports/repository.ts'
import { remove, scratchDirectory } from '../../support/scratch.ts'
import { digest, inspect, writeDurably, slug } from './disk.ts'
import { git, records, type GitContext } from './git.ts'

/** Git settings in order: a later one wins. */
export type GitSettings = [key: string, value: string][]

/** One path that differs between two trees. */
export interface Difference {
  /** A raw name, with one character for each byte. */
  path: string
  status: 'added' | 'modified' | 'deleted'
  oldMode: string
  mode: string
  object: string
}

export const submoduleMode = '160000'
export const attributeFiles = ':(glob)**/.gitattributes'
export const defaultAuthor: GitSettings = [
  ['user.name', 'Muster'],
  ['user.email', 'muster@localhost'],
]
const rememberedCommits = 256

/** A commit never changes, so what was learned of one holds for good. A full map drops its oldest entry. */
function remember<Value>(known: Map<string, Value>, commit: string, value: Value): Value {
  if (known.size >= rememberedCommits) known.delete(known.keys().next().value!)
  known.set(commit, value)
  return value
}

const quoted = (text: string): string => `"${text.replace(/["\\]/g, '\\$&').replaceAll('\n', '\\n')}"`

export function configText(settings: GitSettings): string {
  return settings
    .map(([key, value]) => {
      const [section, ...rest] = key.split('.')
      const name = rest.pop()
      return `[${section}${rest.length > 0 ? ` ${quoted(rest.join('.'))}` : ''}]\n\t${name} = ${quoted(value)}\n`
    })
    .join('')
}

export const formatSettings = (objectId: string): GitSettings =>
  objectId.length === 64
    ? [
        ['core.repositoryformatversion', '1'],
        ['extensions.objectformat', 'sha256'],
      ]
    : []

export const emptyTreeLike = (objectId: string): string =>
  objectId.length === 64
    ? '6ef19b41225c5369f1c104d45d8d85efa9b057b53b14b4b9b939dd74decc5321'
    : '4b825dc642cb6eb9a060e54bf8d69288fbee4904'

/** A bare repository of Muster's own, one for each working tree. It is never pruned. */
export class GitStore {
  /** Holds the repository and all that missions keep beside it. */
  readonly directory: string
  /** The working tree that it was made for, which may have moved since. */
  readonly firstRoot: string
  readonly gitDirectory: string
  readonly context: GitContext
  /** A throwaway store borrows the user's objects instead of linking them. */
  readonly isThrowaway: boolean
  readonly #trees = new Map<string, string>()
  readonly #matches = new Map<string, Map<string, Difference[]>>()

  constructor(home: string, root: string, { isThrowaway = false } = {}) {
    this.isThrowaway = isThrowaway
    this.firstRoot = root
    this.directory = join(home, 'repositories', `${slug(basename(root))}-${digest(root)}`)
    this.gitDirectory = join(this.directory, 'store.git')
    this.context = { cwd: this.gitDirectory, env: { GIT_DIR: this.gitDirectory } }
  }

  /** Creates the store if need be, and replaces its settings. */
  async configure(settings: GitSettings): Promise<void> {
    // It holds the project's whole history, which other users of the machine must not read.
    await mkdir(this.directory, { recursive: true })
    await chmod(this.directory, 0o700)
    for (const name of ['objects/pack', 'refs', 'info'])
      await mkdir(join(this.gitDirectory, name), { recursive: true })
    const all: GitSettings = [
      ...defaultAuthor,
      ...settings,
      ['core.bare', 'true'],
      ['core.sparseCheckout', 'false'],
      ['core.trustctime', 'true'],
      ['core.checkStat', 'default'],
      ['i18n.commitEncoding', 'UTF-8'],
      ['merge.directoryRenames', 'false'],
      ['uploadpack.allowAnySHA1InWant', 'true'],
    ]
    await writeDurably(join(this.gitDirectory, 'config'), configText(all))
    if (!(await this.exists())) await writeDurably(join(this.gitDirectory, 'HEAD'), 'ref: refs/heads/main\n')
  }

  async exists(): Promise<boolean> {
    return (await inspect(join(this.gitDirectory, 'HEAD'))) !== undefined
  }

  /** The store with a working tree and an index. */
  at(directory: string, index: string): GitContext {
    return {
      cwd: directory,
      env: { GIT_DIR: this.gitDirectory, GIT_WORK_TREE: directory, GIT_INDEX_FILE: index },
    }
  }

  async withTemporary<T>(job: (directory: string) => Promise<T>): Promise<T> {
    const directory = await scratchDirectory(join(this.directory, 'tmp'), 'git')
    return job(directory).finally(() => remove(directory))
  }

  async treeOf(commit: string): Promise<string> {
    const args = ['rev-parse', '--verify', '--end-of-options', `${commit}^{tree}`]
    return this.#trees.get(commit) ?? remember(this.#trees, commit, await git(this.context, args))
  }

  async commit(tree: string, parent: string | string[] | null, message: string): Promise<Revision> {
    const parents = [parent ?? []].flat().flatMap((each) => ['-p', each])
    const commit = await git(this.context, ['commit-tree', ...parents, tree], {
      input: `${message.replaceAll('\0', '').trim()}\n`,
    })
    return { commit, tree: remember(this.#trees, commit, tree) }
  }

  /** Names a commit, so that a person can find it. */
  async pin(folder: string, commit: string): Promise<void> {
    // The ref is written directly, because the lock file of `update-ref` would outlive a crash and block a retry.
    await writeDurably(join(this.gitDirectory, 'refs', folder, commit), `${commit}\n`)
  }

  async differences(from: string, to: string, pathspecs: readonly string[] = []): Promise<Difference[]> {
    const args = ['diff-tree', '-r', '-z', '--no-renames', '--ignore-submodules=none', '--end-of-options']
    const fields = await records(this.context, [...args, from, to, '--', ...pathspecs])
    return Array.from({ length: fields.length / 2 }, (_, index) => {
      const [oldMode = '', mode = '', , object = '', letter] = fields[2 * index]!.slice(1).split(' ')
      const status = letter === 'A' ? 'added' : letter === 'D' ? 'deleted' : 'modified'
      return { path: fields[2 * index + 1]!, status, oldMode, mode, object }
    })
  }

  /** The files of a commit that match. It starts from the last answer, so that Git reads only the trees that differ. */
  async matching(commit: string, pathspecs: readonly string[]): Promise<Difference[]> {
    const question = pathspecs.join('\0')
    const answers = this.#matches.get(question) ?? new Map<string, Difference[]>()
    this.#matches.set(question, answers)
    const known = answers.get(commit)
    if (known) return known
    const [last, found] = [...answers].at(-1) ?? [emptyTreeLike(commit), []]
    const byPath = new Map(found.map((file) => [file.path, file]))
    for (const file of await this.differences(last, commit, pathspecs)) byPath.set(file.path, file)
    const files = [...byPath.values()]
      .filter(({ status }) => status !== 'deleted')
      .toSorted((a, b) => (a.path < b.path ? -1 : 1))
    return remember(answers, commit, files)
  }

  /** Runs `job` with an index that holds `tree`, and an empty working tree. */
  withIndex<T>(tree: string, job: (context: GitContext) => Promise<T>): Promise<T> {
    return this.withTemporary(async (directory) => {
      await mkdir(join(directory, 'files'))
      const context = this.at(join(directory, 'files'), join(directory, 'index'))
      await git(context, ['read-tree', '--end-of-options', tree])
      return job(context)
    })
  }
}
