import stripJsonComments from 'strip-json-comments'
import {
  isCollection,
  isScalar,
  isSeq,
  LineCounter,
  parseDocument as parseYaml,
  visit,
  YAMLParseError,
  type Document,
  type Node,
  type Tags,
} from 'yaml'
import { limits } from './limits.ts'
import { messageOf, refusal } from '../support/refusal.ts'

/** The parser's own check compares every pair of keys, which takes minutes on a long mapping. */
function repeatedKey(document: Document): YAMLParseError | undefined {
  let error: YAMLParseError | undefined
  visit(document, {
    Map(_, { items }) {
      const seen = new Set()
      const repeated = items
        .map(({ key }) => key)
        .filter(isScalar)
        .find(({ value }) => seen.size === seen.add(value).size)
      if (!repeated) return undefined
      const [start, end] = repeated.range!
      error = new YAMLParseError([start, end], 'DUPLICATE_KEY', 'Map keys must be unique')
      return visit.BREAK
    },
  })
  return error
}

/** Whether YAML took part of a command for syntax of its own: a tag, a collection or a comment. */
function isMisread(node: unknown): node is Node {
  if (!isScalar(node)) return isCollection(node)
  const { tag, type, value, comment = '' } = node
  const unquoted = String(value).replace(/\\.|'[^']*'|"(\\.|[^"\\])*"/g, '')
  const cutInQuotes = type === 'PLAIN' && Boolean(comment) && /["']/.test(unquoted)
  return tag === '!' || cutInQuotes
}

/** In brackets, the comma of `eslint --ext .js,.ts` ends the command. */
const isCutAtComma = (node: unknown, source: string): boolean =>
  isScalar(node) &&
  node.type === 'PLAIN' &&
  String(node.value).includes(' ') &&
  /^,[^\s\]]/.test(source.slice(node.range![1], node.range![1] + 2))

function misreadCommand(document: Document, source: string): Node | undefined {
  const commands: unknown[] = []
  visit(document, {
    Pair(_, { key, value }) {
      const name = isScalar(key) && key.value
      if (name === 'checks' && isSeq(value)) for (const item of value.items) commands.push(item)
      if ((name === 'checks' || name === 'setup' || name === 'teardown') && isScalar(value))
        commands.push(value)
    },
  })
  return commands.find((node): node is Node => isMisread(node) || isCutAtComma(node, source))
}

/** Reads YAML or JSON. An empty document gives undefined. `name` is what a refusal calls the document. */
export function parseDocument(text: string, name: string, customTags: Tags = []): unknown {
  const unreadable = (what: string, next: string, cause?: unknown) =>
    refusal('unreadable_document', `${name} ${what}.`, next, cause)
  if (new TextEncoder().encode(text).length > limits.documentBytes)
    throw unreadable(`is larger than ${limits.documentBytes} bytes`, 'Shorten it or split it.')
  const lineCounter = new LineCounter()
  const unix = text.replace(/^\uFEFF/, '').replace(/\r\n?/g, '\n') // The parser trips over a BOM before a list.
  const source = /\.jsonc?$/i.test(name) ? stripJsonComments(unix) : unix
  const document = parseYaml(source, {
    customTags,
    lineCounter,
    prettyErrors: false,
    merge: true,
    uniqueKeys: false,
    logLevel: 'error',
  })
  // An unknown tag is only a warning to the parser, which would read `!!js code` as plain text.
  const problem =
    document.errors[0] ??
    repeatedKey(document) ??
    document.warnings.find(({ code }) => code === 'TAG_RESOLVE_FAILED')
  if (problem) {
    const { line, col } = lineCounter.linePos(problem.pos[0])
    const reason = problem.code === 'MULTIPLE_DOCS' ? 'A second document starts here' : problem.message
    const what = `is not valid YAML or JSON at line ${line}, column ${col}: ${reason.replace(/\.$/, '')}`
    throw unreadable(what, 'Correct that line.', problem)
  }
  const misread = misreadCommand(document, source)
  if (misread) {
    const { line } = lineCounter.linePos(misread.range![0])
    const written = source
      .split('\n', line)
      .at(-1)!
      .replace(/^\s*(- +)?((checks|setup|teardown): +)?/, '')
      .trim()
    const example = /^[[{].*,/.test(written) ? '' : `: '${written.replaceAll("'", "''")}'`
    throw unreadable(
      `has a command at line ${line} that YAML would not read as written`,
      `Put it in quotes${example}`,
    )
  }
  try {
    return document.toJS() ?? undefined
  } catch (error) {
    throw unreadable(`cannot be read: ${messageOf(error)}`, 'Correct its anchors and aliases.', error)
  }
}
