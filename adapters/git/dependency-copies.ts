import {
  chmod,
  lstat,
  mkdir,
  readFile,
  readlink,
  realpath,
  rename,
  rm,
  symlink,
  writeFile,
} from 'node:fs/promises'
import { dirname, isAbsolute, join, relative, resolve } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { KeyedQueue } from '../../support/concurrency.ts'
import { isOrIsIn } from '../../support/paths.ts'
import {
  blockingParent,
  digest,
  each,
  globFor,
  ifPresent,
  inspect,
  inspectInside,
  namesIn,
  removeTree,
  runProgram,
  topmost,
} from './disk.ts'
import { raw } from './git.ts'
import type { MissionFiles } from './mission-files.ts'
import { markerOf } from './processes.ts'

// Copies of the user's dependencies: making them, and telling later what was done to them.

/** How a file or directory looked when it was known to be right. */
export interface PathState {
  path: string
  inode: number
  /** A directory's entries. Tools add caches there, which is no reason to copy it all again. */
  names: string[]
}

export const copyFlags = process.platform === 'darwin' ? ['-cRp'] : ['-a', '--reflink=auto']
const linkFlags = process.platform === 'darwin' ? copyFlags : ['-al']

/** Where installers write the project's absolute path: launchers, editable installs and their records. */
const locatedTests = [
  ...['*/.bin/*', '*/site-packages/*.dist-info/direct_url.json'].map((pattern) => ['-path', pattern]),
  ...[
    '*.pth',
    '*.egg-link',
    '__editable__*.py',
    '_*_editable*.py',
    '.modules.yaml',
    '.pnpm-workspace-state*',
  ].map((pattern) => ['-name', pattern]),
].flatMap((test) => ['-o', ...test])

export const find = async (args: readonly string[]): Promise<string[]> =>
  (await runProgram('find', [...args, '-print0'])).split('\0').slice(0, -1)

async function repointLink(root: string, directory: string, link: string): Promise<void> {
  const target = await readlink(link)
  if (!isAbsolute(target) && isOrIsIn(resolve(dirname(link), target), directory)) return
  const named = resolve(root, relative(directory, dirname(link)), target)
  const real = await realpath(named).catch(() => named)
  const inProject = [named, real].find((path) => isOrIsIn(path, root))
  const wanted = inProject ? directory + inProject.slice(root.length) : named
  if (wanted === target) return
  await rm(link)
  await symlink(wanted, link)
}

async function repointText(root: string, directory: string, file: string, mode: number): Promise<void> {
  const text = await readFile(file, 'latin1')
  if (text.includes('\0') || !text.includes(raw(root))) return
  const [first, ...rest] = text.split(raw(root))
  const moved = first + rest.map((after) => raw(/^[\w.-]/.test(after) ? root : directory) + after).join('')
  await rm(file)
  // A `#!` line cannot hold a space or a long path, so the launcher starts as a shell script.
  const launcher = moved.replace(/^#!(\/.*\/bin\/python[\d.]*)\n/, (line, python: string) =>
    /^\S{1,120}$/.test(python) ? line : `#!/bin/sh\n'''exec' "${python}" "$0" "$@"\n' '''\n`,
  )
  await writeFile(file, launcher, 'latin1')
  await chmod(file, mode)
}

const byCopy = new KeyedQueue()

/**
 * The mission's own copy of a dependency folder, which stays as it is while the user installs again. Installers
 * replace files and do not edit them, so hard links will do. Undefined while the user has no such folder.
 */
function missionCopy({ inputs, dependencies }: MissionFiles, top: string): Promise<string | undefined> {
  const copy = join(dependencies, digest(top))
  return byCopy.run(copy, async () => {
    if (await inspect(copy)) return copy
    // A dependency folder that is itself a link is copied too: a write through it would reach the user's files.
    const source = await ifPresent(realpath(join(inputs.root!, top)))
    if (!source) return undefined
    const partial = `${copy}.partial`
    const copyWith = (flags: string[]) =>
      removeTree(partial).then(() => runProgram('cp', [...flags, source, partial]))
    await mkdir(dependencies, { recursive: true })
    await copyWith(linkFlags).catch(() => copyWith(copyFlags)) // Links cannot cross file systems.
    await rename(partial, copy)
    return copy
  })
}

/** Copies `path` of the user's checkout, and points whatever named that checkout at `directory` instead. */
export async function copyDependency(
  mission: MissionFiles,
  directory: string,
  path: string,
  top = path,
): Promise<void> {
  const root = mission.inputs.root!
  const target = join(directory, path)
  if (await blockingParent(directory, raw(path))) return
  await removeTree(target)
  const copy = await missionCopy(mission, top)
  const source = copy && join(copy, relative(top, path))
  if (!source || !(await ifPresent(lstat(source)))) return
  await mkdir(dirname(target), { recursive: true })
  await runProgram('cp', [...copyFlags, source, target], { env: { [markerOf(directory)]: '1' } })
  const launchers = `${globFor(join(directory, top))}/bin/*`
  await each(
    await find([target, '(', '-type', 'l', '-o', '-path', launchers, ...locatedTests, ')']),
    async (file) => {
      const found = await lstat(file)
      if (found.isSymbolicLink()) await repointLink(root, directory, file)
      else if (found.isFile() && found.size < 2 ** 20) await repointText(root, directory, file, found.mode)
    },
  )
}

export async function pathStateOf(directory: string, path: string): Promise<PathState | undefined> {
  const found = await inspectInside(directory, raw(path))
  return (
    found && {
      path,
      inode: found.ino,
      names: found.isDirectory() ? await namesIn(join(directory, path)) : [],
    }
  )
}

/** Sets the time from which `changesSince` counts changes. */
export async function stamp(file: string): Promise<void> {
  await writeFile(file, 'stamp')
  // File times advance in ticks, and an edit within this tick would go unseen.
  const { mtimeMs } = await lstat(file)
  do {
    await sleep(1)
    await writeFile(`${file}.tick`, 'tick')
  } while ((await lstat(`${file}.tick`)).mtimeMs <= mtimeMs)
}

/** Removes the entries that were added at the top of a recorded directory. */
export async function removeAdditions(directory: string, recorded: PathState): Promise<void> {
  const now = await pathStateOf(directory, recorded.path)
  const known = new Set(recorded.names)
  const added = now?.inode === recorded.inode ? now.names.filter((name) => !known.has(name)) : []
  await each(added, (name) => removeTree(join(directory, recorded.path, name)))
}

/**
 * For each recorded path, what was edited, added or removed under it since the stamp.
 * It goes by the inode's change time, which a program cannot set back.
 */
export async function changesSince(
  directory: string,
  states: readonly PathState[],
  stampFile: string,
): Promise<string[][]> {
  const stampedAt = (await inspect(stampFile))?.mtimeMs ?? 0
  const folders: string[] = []
  const changed = await each(states, async ({ path, inode, names }) => {
    const found = await inspectInside(directory, raw(path))
    if (found?.ino !== inode) return [path]
    if (!found.isDirectory()) return found.ctimeMs > stampedAt ? [path] : []
    folders.push(join(directory, path))
    const present = new Set(await namesIn(join(directory, path)))
    return names.filter((name) => !present.has(name)).map((name) => join(path, name))
  })
  // One search covers many folders, because a monorepo has a dependency folder in every package.
  while (folders.length > 0) {
    const some = folders.splice(0, 500)
    const found = await find([...some, '-mindepth', '1', '-cnewer', stampFile, '-prune']).catch(() => some)
    changed.push(found.map((file) => relative(directory, file)))
  }
  const all = topmost(changed.flat())
  return states.map(({ path }) => all.filter((file) => isOrIsIn(file, path)))
}
