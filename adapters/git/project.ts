import { randomUUID } from 'node:crypto'
import { existsSync } from 'node:fs'
import { copyFile, link, mkdir, rename, stat } from 'node:fs/promises'
import { isAbsolute, join, resolve } from 'node:path'
import { quote } from 'shell-quote'
import { messageOf, refusal } from '../../support/refusal.ts'
import { errnoOf, each, ifPresent, namesIn, writeDurably, textOf } from './disk.ts'
import { git, records, shown, type GitContext } from './git.ts'
import type { GitSettings, GitStore } from './store.ts'

/** The user's repository. Muster only reads it, until the user asks for a result. */
export interface Project {
  root: string
  context: GitContext
  commonDirectory: string
  index: string
  head: string | null
  objectFormat: string
  /** All of Git's settings as they apply there. */
  settings: Map<string, string>
}

/** The settings that decide what a file's content is, and whose work a commit is. */
const carriedKeys =
  /^(core\.(autocrlf|eol|filemode|symlinks|ignorecase|precomposeunicode|excludesfile|attributesfile|checkroundtripencoding)$|filter\.|merge\..+\.|lfs\.|user\.(name|email)$)/

export async function rootOf(directory: string): Promise<string> {
  try {
    if (!(await stat(directory)).isDirectory()) throw new Error('it is not a directory')
    return await git({ cwd: directory }, ['rev-parse', '--show-toplevel'])
  } catch (error) {
    const cause = messageOf(error).replace(/^.*fatal: /s, '')
    if (cause.includes('spawn git ENOENT')) {
      throw refusal('git_missing', 'Git is not on the PATH.', 'Install Git 2.38 or newer.', error)
    }
    if (cause.includes('dubious ownership')) {
      const next = `If you trust it, run: git config --global --add safe.directory ${quote([directory])}`
      throw refusal(
        'repository_unsafe',
        `The repository at ${directory} belongs to another user.`,
        next,
        error,
      )
    }
    const what = `${directory} is not in a Git working tree (${cause.split('\n')[0]}).`
    const next = existsSync(directory)
      ? 'Run `git init` there, or name a repository'
      : 'If it has moved, name its new place'
    throw refusal('not_a_repository', what, `${next} with --repo.`, error)
  }
}

export async function openProject(root: string): Promise<Project> {
  const context = { cwd: await rootOf(root) }
  const locate = (...args: string[]): Promise<string> =>
    git(context, ['rev-parse', '--path-format=absolute', ...args])
  const [commonDirectory, index, head, config] = await Promise.all([
    locate('--git-common-dir'),
    locate('--git-path', 'index'),
    git(context, ['rev-parse', '--quiet', '--verify', 'HEAD'], { accept: [1] }),
    records(context, ['config', '--list', '-z']),
  ])
  const settings = new Map(
    config.map((record) => {
      const [key = '', ...value] = shown(record).split('\n')
      return [key, value.length > 0 ? value.join('\n') : 'true']
    }),
  )
  const objectFormat = settings.get('extensions.objectformat') ?? 'sha1'
  return { root: context.cwd, context, commonDirectory, index, head: head || null, objectFormat, settings }
}

export const carriedSettings = (project: Project): GitSettings =>
  [...project.settings].filter(([key, value]) => carriedKeys.test(key) && (value || !key.startsWith('user.')))

/** The filters that have a program. */
export function filtersOf(project: Project): string[] {
  const names = [...project.settings].map(
    ([key, value]) => value && /^filter\.(.+)\.(clean|smudge|process)$/.exec(key)?.[1],
  )
  return [...new Set(names)].filter((name): name is string => Boolean(name))
}

/** The host runs filters and merge drivers unconfined, so a script must be the user's copy, not a member's. */
const anchored = (command: string, root: string): string =>
  command.replace(/(?<=^|\s)(["']?)([\w.][\w./-]*)\1(?=\s|$)/g, (whole, _, word: string) =>
    /\w/.test(word) && /[./]/.test(word) && existsSync(join(root, word)) ? quote([join(root, word)]) : whole,
  )

function storeSettings(project: Project): GitSettings {
  const { root, commonDirectory, objectFormat, settings } = project
  const format: GitSettings = [
    ['core.repositoryformatversion', '1'],
    ['extensions.objectformat', objectFormat],
  ]
  const carried = carriedSettings(project).map(([key, value]): GitSettings[number] => {
    if (/\.(clean|smudge|process|driver)$/.test(key)) return [key, anchored(value, root)]
    return [key, /^core\.\w+file$/.test(key) && /^[^~]/.test(value) ? resolve(root, value) : value]
  })
  return [
    ...format,
    ...filtersOf(project).flatMap((name): GitSettings => [
      [`filter.${name}.clean`, 'cat'],
      [`filter.${name}.smudge`, 'cat'],
    ]),
    ...carried,
    // Otherwise Git passes the content on unfiltered when the program fails.
    ...filtersOf(project).map((name): GitSettings[number] => [`filter.${name}.required`, 'true']),
    ['lfs.storage', resolve(commonDirectory, settings.get('lfs.storage') ?? 'lfs')],
  ]
}

async function linkOrCopy(from: string, to: string): Promise<void> {
  try {
    await link(from, to)
  } catch (error) {
    if (errnoOf(error) === 'EEXIST') return
    if (errnoOf(error) === 'ENOENT') throw error
    // The store is on another file system, or on one without hard links.
    const temporary = `${to}.${randomUUID()}.tmp`
    await copyFile(from, temporary)
    await rename(temporary, to)
  }
}

/** Hard links, unlike alternates, survive the user's `git gc`. */
async function linkObjects(from: string, to: string, seen = new Set<string>()): Promise<void> {
  if (seen.has(from)) return
  seen.add(from)
  const folders = (await namesIn(from)).filter((name) => /^([0-9a-f]{2}|pack)$/.test(name))
  const vanished = await each(folders, async (folder) => {
    await mkdir(join(to, folder), { recursive: true })
    const present = new Set(await namesIn(join(to, folder)))
    const names = (await namesIn(join(from, folder))).filter(
      (name) => /^([0-9a-f]+|[^.].*\.(pack|idx))$/.test(name) && !present.has(name),
    )
    // In reverse order, each pack is linked before the index that refers to it.
    for (const name of names.toSorted().toReversed()) {
      const done = linkOrCopy(join(from, folder, name), join(to, folder, name)).then(() => true)
      if (!(await ifPresent(done)) && !(await namesIn(join(from, folder))).includes(name)) return true
    }
    return false
  })
  // A repack moved objects meanwhile, so the new packs must be linked too.
  if (vanished.includes(true)) await linkObjects(from, to)
  for (const line of (await textOf(join(from, 'info', 'alternates'))).split('\n')) {
    if (/^[^#]/.test(line)) await linkObjects(isAbsolute(line) ? line : join(from, line), to, seen)
  }
}

export async function importObjects(store: GitStore, { commonDirectory }: Project): Promise<void> {
  const [from, to] = [join(commonDirectory, 'objects'), join(store.gitDirectory, 'objects')]
  const alternates = join(to, 'info', 'alternates')
  await (store.isThrowaway
    ? writeDurably(alternates, `${await textOf(alternates)}${from}\n`)
    : linkObjects(from, to))
  const shallow = await textOf(join(commonDirectory, 'shallow'))
  if (!shallow) return
  // The old boundaries stay, because the history of an earlier mission may end at one.
  const path = join(store.gitDirectory, 'shallow')
  await writeDurably(path, [...new Set((shallow + (await textOf(path))).match(/\w+\n/g))].join(''))
}

/** Brings the store up to date with the user's objects and settings. */
export async function mirror(store: GitStore, project: Project): Promise<void> {
  await store.configure(storeSettings(project))
  await Promise.all([
    importObjects(store, project),
    ...['info/exclude', 'info/attributes'].map(async (name) =>
      writeDurably(join(store.gitDirectory, name), await textOf(join(project.commonDirectory, name))),
    ),
  ])
}
