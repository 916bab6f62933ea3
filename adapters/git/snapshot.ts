import { realpath } from 'node:fs/promises'
import { dirname, join, relative } from 'node:path'
import type { ProjectSnapshot } from '../../actors/ports/repository.ts'
import { messageOf, refusal, type Fault } from '../../support/refusal.ts'
import { clip } from '../../support/text.ts'
import { each, inspect, topmost, within } from './disk.ts'
import { git, joinRaw, raw, records, shown, withEnv, type GitContext } from './git.ts'
import { packedFolders, pythonRoots } from './package-managers.ts'
import { manifestsOf, type WorkspaceInputs } from './workspace-inputs.ts'
import { carriedSettings, filtersOf, importObjects, mirror, openProject, type Project } from './project.ts'
import { refsOf } from './refs.ts'
import { nestingOf } from './surroundings.ts'
import {
  addToIndex,
  dependenciesAmong,
  fileLimit,
  ignored,
  listed,
  oversized,
  stageTracked,
  untracked,
  type Staged,
} from './staging.ts'
import { emptyTreeLike, submoduleMode, type GitStore } from './store.ts'

const leftOut = (code: string, what: string, names: readonly string[], next: string): Fault[] =>
  names.length > 0 ? [{ code, what: `${what} left out: ${listed(names)}.`, next }] : []

const madeByInstall =
  /(^|\/)((Cargo|uv|poetry|Gemfile|composer|yarn)\.lock|package-lock\.json|pnpm-lock\.yaml|_*version_*\.py)$/

async function includedFiles({ root }: Project, context: GitContext): Promise<string[]> {
  if (!(await inspect(join(root, '.worktreeinclude')))) return []
  const names = await records(context, ['ls-files', '-z', '-o', '-i', '--exclude-from=.worktreeinclude'])
  return names.filter((name) => !name.endsWith('/'))
}

const instructionFile = /(^|\/)(AGENTS|CLAUDE)(\.local)?\.md$/
const skillFolders = ['.dsh/skills', '.agents/skills']

/** The instructions and skills that the host gives any agent in this project, and that Git ignores. */
async function ignoredGuidance(root: string, hidden: readonly string[]): Promise<string[]> {
  const [isSkill, isHidden] = [within(skillFolders), within(hidden)]
  const folders = await each(skillFolders.filter(isHidden), async (path) =>
    (await inspect(join(root, path))) ? [path] : [],
  )
  return topmost([...hidden.filter((name) => instructionFile.test(name) || isSkill(name)), ...folders.flat()])
}

/** Stages the user's working tree as it is now, in a private index under `directory`. */
export async function stageProject(store: GitStore, project: Project, directory: string) {
  await mirror(store, project)
  const staged = await stageTracked(store, project, directory)
  const { context, tracked } = staged
  // Muster's home may lie in the repository, as it does when that holds the user's dotfiles.
  const home = relative(project.root, await realpath(dirname(dirname(store.directory))))
  const own = home.startsWith('../') ? [] : [home]
  const isOwn = within(own.map(raw))
  const [fresh, hidden, wanted] = await Promise.all([
    untracked(context, own),
    ignored(context),
    includedFiles(project, context),
  ])
  const dependencies = await dependenciesAmong(project.root, {
    ignored: hidden.filter((name) => !isOwn(name)),
    untracked: fresh,
    tracked,
  })
  const isDependency = within(dependencies)
  const included = wanted.filter((name) => !isDependency(name) && !isOwn(name))
  const isProvided = within([...dependencies, ...included])
  const candidates = fresh.filter((name) => !isProvided(name))
  const nested = candidates.filter((name) => name.endsWith('/'))
  const huge = await oversized(project.root, candidates)
  const isLeftOut = within(huge)
  const added = candidates.filter((name) => !name.endsWith('/') && !isLeftOut(name))
  await addToIndex(context, added)
  const warnings = [
    ...leftOut(
      'nested_repository',
      'Nested repositories are',
      nested,
      'Make one a submodule if members need it.',
    ),
    ...leftOut(
      'file_too_large',
      `New files over ${fileLimit} are`,
      huge,
      'List one in .worktreeinclude if members need it.',
    ),
  ]
  const installed = [
    ...hidden.filter((name) => madeByInstall.test(name)),
    ...(await ignoredGuidance(project.root, hidden)),
  ].filter((name) => !isProvided(name) && !isOwn(name))
  return { ...staged, files: [...tracked, ...added], dependencies, included, installed, warnings }
}

async function requireObjects(store: GitStore, project: Project, tree: string): Promise<void> {
  if (![...project.settings.keys()].some((key) => /\.promisor$|^extensions\.partialclone$/.test(key))) return
  const objects = await git(store.context, ['rev-list', '--objects', '--quiet', '--missing=print', tree])
  if (!objects.includes('?')) return
  throw refusal(
    'partial_clone',
    'This partial clone lacks the content of some files of the current commit.',
    'Fetch them with `git archive HEAD > /dev/null`, then try again.',
  )
}

/** Tries each filter in use on one file, both ways, as workspaces will run it. */
async function requireFilters(
  store: GitStore,
  project: Project,
  files: readonly string[],
  tree: string,
): Promise<void> {
  const filters = filtersOf(project)
  if (filters.length === 0) return
  await store.withIndex(tree, async (context) => {
    const fields = await records(context, ['check-attr', '--cached', '-z', '--stdin', 'filter'], {
      input: joinRaw(files),
    })
    for (const filter of filters) {
      const sample = fields.filter((_, at) => at % 3 === 0 && fields[at + 2] === raw(filter))
      const present = new Set(sample.length > 0 ? await records(context, ['ls-files', '-z']) : [])
      const input = joinRaw(sample.filter((name) => present.has(name)).slice(0, 1))
      try {
        await git(context, ['checkout-index', '-z', '--stdin'], { input })
        await git(context, ['update-index', '-z', '--stdin'], { input })
      } catch (error) {
        throw filterRefusal(error)
      }
    }
  })
}

const filterRefusal = (error: unknown): Error =>
  refusal(
    'filter_failed',
    `A Git filter does not run: ${messageOf(error).replace(/\s+/g, ' ')}.`,
    'Install its program, or correct the filter in your Git config.',
    error,
  )

/** The submodules, outermost first. The objects of the initialised ones are brought into the store. */
async function importSubmodules(
  store: GitStore,
  root: string,
  pointers: Staged['submodules'],
  warnings: Fault[],
): Promise<WorkspaceInputs['submodules']> {
  const found = []
  for (const { path: rawPath, commit } of pointers) {
    const path = shown(rawPath)
    if (!(await inspect(join(root, path, '.git')))) {
      found.push({ path, commit: emptyTreeLike(commit) })
      continue
    }
    const project = await openProject(join(root, path))
    await importObjects(store, project)
    if (await git(project.context, ['status', '--porcelain', '--ignore-submodules=dirty'])) {
      const next = 'Commit them in the submodule if members need them.'
      warnings.push(...leftOut('submodule_dirty', 'Uncommitted edits in a submodule are', [rawPath], next))
    }
    const inner = (await store.matching(commit, []))
      .filter(({ mode }) => mode === submoduleMode)
      .map((entry) => ({ path: `${rawPath}/${entry.path}`, commit: entry.object }))
    found.push({ path, commit }, ...(await importSubmodules(store, root, inner, warnings)))
  }
  return found
}

async function subjectsOf({ context }: GitStore, commit: string): Promise<string[]> {
  const args = ['rev-list', '--no-merges', '--no-commit-header', '--format=%s', '-n5', commit]
  return (await git(context, args)).split('\n').map((subject) => clip(subject, 80))
}

export async function takeSnapshot(
  store: GitStore,
  root: string,
): Promise<{ snapshot: ProjectSnapshot; inputs: WorkspaceInputs }> {
  const project = await openProject(root)
  const { head } = project
  const refs = await refsOf(project) // They are read first, so that the store gets every object that they name.
  return store.withTemporary(async (directory) => {
    const staged = await stageProject(store, project, directory).catch((error: unknown) => {
      throw /filter '?\S+ failed|filter-process/.test(messageOf(error)) ? filterRefusal(error) : error
    })
    const tree = await git(withEnv(staged.context, { GIT_NO_LAZY_FETCH: '1' }), [
      'write-tree',
      '--missing-ok',
    ])
    await requireObjects(store, project, tree)
    await requireFilters(store, project, staged.files, tree)
    const { warnings } = staged
    const submodules = await importSubmodules(store, project.root, staged.submodules, warnings)
    const unchanged = head !== null && tree === (await store.treeOf(head))
    const { commit } = unchanged
      ? { commit: head }
      : await store.commit(tree, head, 'Uncommitted edits before the mission')
    const dependencies = staged.dependencies.map(shown)
    return {
      snapshot: {
        commit,
        tree,
        head,
        dirty: !unchanged && (head !== null || staged.files.length > 0),
        subjects: head === null ? [] : await subjectsOf(store, head),
        warnings,
      },
      inputs: {
        root: project.root,
        dependencies,
        included: staged.included.map(shown),
        installed: staged.installed.map(shown),
        submodules,
        manifests: (await manifestsOf(store, commit)).manifests,
        pythonRoots: await pythonRoots(project.root, dependencies, staged.files),
        packed: { commit, folders: await packedFolders(project.root, dependencies) },
        settings: carriedSettings(project),
        refs,
        nesting: nestingOf(project.root),
      },
    }
  })
}
