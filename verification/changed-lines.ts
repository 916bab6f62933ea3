import parseDiff from 'parse-diff'
import type { Revision } from '../actors/ports/repository.ts'
import type { Trial } from './trial.ts'

/** The lines that the tree under test has, and `from` has not. */
export async function addedLines({ objects, on }: Trial, from: Revision) {
  const diff = await objects.diff(from.commit, on.commit, { maxBytes: 2 ** 22 })
  return parseDiff(diff).flatMap(({ to: path = '', chunks }) =>
    chunks
      .flatMap(({ changes }) => changes)
      .flatMap((change) => (change.type === 'add' ? [{ path, line: change.ln, text: change.content }] : [])),
  )
}
