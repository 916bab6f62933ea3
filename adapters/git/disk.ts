import { execFile } from 'node:child_process'
import { hash, randomUUID } from 'node:crypto'
import { lstatSync, type PathLike, type Stats } from 'node:fs'
import { copyFile, lstat, mkdir, open, readdir, readFile, rename, stat, utimes } from 'node:fs/promises'
import { dirname } from 'node:path'
import { promisify } from 'node:util'
import pLimit from 'p-limit'
import { allOf } from '../../support/concurrency.ts'
import { onDisk } from './git.ts'

export const digest = (text: string): string => hash('sha256', text).slice(0, 12)

/** A name that is safe as a folder and in a ref, and differs whenever the text does. */
export const slug = (text: string): string =>
  /^[a-z0-9][a-z0-9_-]{0,63}$/.test(text) ? text : `${text.replace(/\W+/g, '_').slice(0, 32)}-${digest(text)}`

export const errnoOf = (error: unknown): string | undefined => (error as NodeJS.ErrnoException).code

const isAbsence = (error: unknown): boolean => ['ENOENT', 'ENOTDIR', 'ELOOP'].includes(errnoOf(error) ?? '')

/** Undefined when the file is not there. Any other failure is thrown: it must never read as absence. */
export async function ifPresent<T>(reading: Promise<T>): Promise<T | undefined> {
  try {
    return await reading
  } catch (error) {
    if (isAbsence(error)) return undefined
    throw error
  }
}

export const inspect = (path: PathLike): Promise<Stats | undefined> => ifPresent(lstat(path))

/** `inspect` for many small calls: handing each to a thread costs several times the call itself. */
export function inspectSync(path: PathLike): Stats | undefined {
  try {
    return lstatSync(path, { throwIfNoEntry: false })
  } catch (error) {
    if (isAbsence(error)) return undefined
    throw error
  }
}

export const namesIn = async (path: string): Promise<string[]> => (await ifPresent(readdir(path))) ?? []
export const textOf = async (path: string): Promise<string> => (await ifPresent(readFile(path, 'utf8'))) ?? ''

/** Like `Promise.all` over a map, with few files open at once and nothing left running after a failure. */
export function each<T, R>(items: Iterable<T>, work: (item: T, index: number) => Promise<R>): Promise<R[]> {
  const limit = pLimit(16)
  return allOf([...items].map((item, index) => limit(work, item, index)))
}

export async function flush(path: PathLike): Promise<void> {
  const file = await open(path)
  await file.sync().finally(() => file.close())
}

/** Readers see the old content or the new, also after a power cut. */
export async function writeDurably(path: string, content: string): Promise<void> {
  const temporary = `${path}.${randomUUID()}.tmp`
  await mkdir(dirname(path), { recursive: true })
  const file = await open(temporary, 'w', 0o600)
  await file
    .writeFile(content)
    .then(() => file.sync())
    .finally(() => file.close())
  await rename(temporary, path)
  await flush(dirname(path))
}

export async function readJson<T>(path: string): Promise<T | undefined> {
  const text = await ifPresent(readFile(path, 'utf8'))
  return text === undefined ? undefined : (JSON.parse(text) as T)
}

/** Whole trees go to the system's tools, which are several times faster and leave the event loop free. */
export async function runProgram(
  program: string,
  args: readonly string[],
  { env, encoding = 'utf8' }: { env?: Record<string, string>; encoding?: BufferEncoding } = {},
): Promise<string> {
  const options = { maxBuffer: Infinity, encoding, env: { ...process.env, ...env } }
  return (await promisify(execFile)(program, args, options)).stdout
}

/** A pattern, for `find` or for Git's ignore rules, that matches this text alone. */
export const globFor = (text: string): string => text.replace(/[\\*?[ ]/g, '\\$&')

/** Never follows a link. */
export async function removeTree(path: string): Promise<void> {
  if (!(await inspect(path))) return
  await runProgram('rm', ['-rf', path]).catch(async () => {
    await runProgram('chmod', ['-R', 'u+rwX', path])
    await runProgram('rm', ['-rf', path])
  })
}

/** Git trusts an entry only if it is older than its index, so a copy must not look newer. */
export async function copyIndex(from: string, to: string): Promise<void> {
  const source = await ifPresent(stat(from))
  if (!source) return
  const seconds = Math.floor(source.mtimeMs / 1000)
  await copyFile(from, to)
  await utimes(to, seconds, seconds)
}

/** `a/b/c` gives `a` and `a/b`. */
export const parentsOf = (path: string): string[] =>
  [...path.matchAll(/\/(?=.)/gs)].map(({ index }) => path.slice(0, index))

/** Tests whether a path is one of `roots` or lies under one. */
export function within(roots: Iterable<string>): (path: string) => boolean {
  const set = new Set(roots)
  return (path) => set.size > 0 && [...parentsOf(path), path.replace(/\/$/, '')].some((part) => set.has(part))
}

/** The paths that lie under no other. */
export function topmost(paths: readonly string[]): string[] {
  const set = new Set(paths)
  return [...set].filter((path) => !parentsOf(path).some((parent) => set.has(parent)))
}

/** The first parent of a raw name that is a file or a link. Going through it would leave the directory. */
export async function blockingParent(directory: string, rawName: string): Promise<string | undefined> {
  for (const parent of parentsOf(rawName)) {
    const found = inspectSync(onDisk(directory, parent))
    if (!found) return undefined
    if (!found.isDirectory()) return parent
  }
  return undefined
}

/** What is at a raw name, without following any link on the way. */
export async function inspectInside(directory: string, rawName: string): Promise<Stats | undefined> {
  return (await blockingParent(directory, rawName)) ? undefined : inspect(onDisk(directory, rawName))
}

/** The raw names of the files and links at or under a raw name. */
export async function filesUnder(directory: string, rawName: string): Promise<string[]> {
  const found = await inspectInside(directory, rawName)
  if (!found?.isDirectory()) return found?.isFile() || found?.isSymbolicLink() ? [rawName] : []
  const names = await readdir(onDisk(directory, rawName), 'latin1')
  return (await each(names, (name) => filesUnder(directory, `${rawName}/${name}`))).flat()
}
