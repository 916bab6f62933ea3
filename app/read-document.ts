import { isUtf8 } from 'node:buffer'
import { createReadStream } from 'node:fs'
import { buffer } from 'node:stream/consumers'
import { parseDocument } from '../schemas/document.ts'
import { limits } from '../schemas/limits.ts'
import { messageOf, refusal } from '../support/refusal.ts'

/** The YAML or JSON in a file or a pipe. Every failure is the refusal `unreadable_document`. */
export async function readDocument(path: string): Promise<unknown> {
  // One byte past the limit is enough for `parseDocument` to refuse.
  const stream = createReadStream(path, { end: limits.documentBytes })
  const bytes = await buffer(stream).catch((error: unknown) => {
    const what = `${path} cannot be read: ${messageOf(error)}.`
    throw refusal('unreadable_document', what, 'Check the path.', error)
  })
  if (bytes.length <= limits.documentBytes && !isUtf8(bytes))
    throw refusal('unreadable_document', `${path} is not UTF-8 text.`, 'Save it as UTF-8.')
  return parseDocument(bytes.toString(), path)
}
