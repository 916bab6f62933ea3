// Output names the folders that it was made in. A copy for another workspace must name that one's instead.
import { lstat, readFile, readlink, rm, symlink, utimes, writeFile } from 'node:fs/promises'
import { relative } from 'node:path'
import { runProgram } from '../disk.ts'

export type Moves = readonly (readonly [from: string, to: string])[]

/** The files and links under `top` that name one of the folders. */
export async function filesNaming(top: string, folders: readonly string[]): Promise<string[]> {
  const list = (program: string, args: string[]) =>
    runProgram(program, args, { env: { LC_ALL: 'C' } }).catch((error: { code?: unknown }) => {
      if (program === 'grep' && error.code === 1) return ''
      throw error
    })
  const found = await Promise.all([
    list('grep', ['-rlF', '--null', ...folders.flatMap((folder) => ['-e', folder]), top]),
    list('find', [top, '-type', 'l', '-lname', '/*', '-print0']),
  ])
  return found.flatMap((text) => text.split('\0').slice(0, -1)).map((path) => relative(top, path))
}

const movedText = (text: string, moves: Moves): string =>
  moves.reduce((result, [from, to]) => result.split(from).join(to), text)

/**
 * Keeps the file's date. In a binary, a path keeps its length by slashes at its end, as conda does it with NULs.
 * That misses a path that is compressed or in pieces, so it is refused if the result must be `exact`.
 */
export async function relocate(file: string, moves: Moves, exact: boolean): Promise<void> {
  const found = await lstat(file)
  if (found.isSymbolicLink()) {
    const target = movedText(await readlink(file), moves)
    await rm(file)
    return symlink(target, file)
  }
  let content = await readFile(file)
  if (content.includes(0)) {
    // On macOS it would break a program's signature.
    if (exact || process.platform === 'darwin') throw new Error(`${file} is bound to its path.`)
    for (const [from, to] of moves) {
      const padded = to + '/'.repeat(Buffer.byteLength(from) - Buffer.byteLength(to))
      for (let at = -1; (at = content.indexOf(from, at + 1)) >= 0;) content.write(padded, at)
    }
  } else {
    const raw = moves.map(
      (move) => move.map((path) => Buffer.from(path).toString('latin1')) as [string, string],
    )
    content = Buffer.from(movedText(content.toString('latin1'), raw), 'latin1')
  }
  // A new file, since the old one may be read-only or have other names.
  await rm(file)
  await writeFile(file, content, { mode: found.mode })
  await utimes(file, found.atimeMs / 1000, found.mtimeMs / 1000)
}
