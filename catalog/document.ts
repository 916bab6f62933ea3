import { LineCounter, parseDocument as parseYaml } from 'yaml'
import { limits } from './limits.ts'
import { messageOf, refusal } from './refusal.ts'

/** Reads YAML or JSON. An empty document gives undefined. `name` is what a refusal calls the document. */
export function parseDocument(text: string, name: string): unknown {
  if (new TextEncoder().encode(text).length > limits.documentBytes)
    throw refusal(
      'unreadable_document',
      `${name} is larger than ${limits.documentBytes} bytes.`,
      'Shorten it or split it.',
    )
  const lineCounter = new LineCounter()
  const document = parseYaml(text, { lineCounter, prettyErrors: false, merge: true, logLevel: 'error' })
  // An unknown tag is only a warning to the parser, which would read `!!js code` as plain text.
  const problem = document.errors[0] ?? document.warnings.find(({ code }) => code === 'TAG_RESOLVE_FAILED')
  if (problem) {
    const { line, col } = lineCounter.linePos(problem.pos[0])
    const reason = problem.code === 'MULTIPLE_DOCS' ? 'A second document starts here' : problem.message
    throw refusal(
      'unreadable_document',
      `${name} is not valid YAML or JSON at line ${line}, column ${col}: ${reason.replace(/\.$/, '')}.`,
      'Correct that line.',
      problem,
    )
  }
  try {
    return document.toJS() ?? undefined
  } catch (error) {
    throw refusal(
      'unreadable_document',
      `${name} cannot be read: ${messageOf(error)}.`,
      'Correct its anchors and aliases.',
      error,
    )
  }
}
