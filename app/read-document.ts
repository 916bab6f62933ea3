import { isUtf8 } from 'node:buffer'
import { createReadStream } from 'node:fs'
import { buffer } from 'node:stream/consumers'
import { parseDocument } from '../schemas/document.ts'
import { limits } from '../schemas/limits.ts'
import { messageOf, refusal } from '../support/refusal.ts'

/** The YAML or JSON in a file or a pipe. Every failure is the refusal `unreadable_document`. */
export async function readDocument(path: string): Promise<unknown> {
  // One byte past the limit is enough for `parseDocument` to refuse.
  const bytes = await buffer(createReadStream(path, { end: limits.documentBytes })).catch(
    (error: unknown) => {
      throw refusal(
        'unreadable_document',
        `${path} cannot be read: ${messageOf(error)}.`,
        'Check the path.',
        error,
      )
    },
  )
  if (bytes.length <= limits.documentBytes && !isUtf8(bytes))
    throw refusal('unreadable_document', `${path} is not UTF-8 text.`, 'Save it as UTF-8.')
  return parseDocument(bytes.toString(), path)
}
