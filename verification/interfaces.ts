// The public declarations that a submission removes or changes. It is a hint for the reviewer, read from the text
// alone: the callers that would break may lie outside the project, where no check sees them.
import { extname } from 'node:path'

/** Each finds where a public declaration begins, and captures its name. */
const declarations: [extensions: string, pattern: RegExp][] = [
  [
    'js mjs cjs jsx ts mts cts tsx',
    /^(?:export (?:(?:default|declare|abstract|async) )*(?:function\*?|class|interface|type|enum|const|let|var) |(?:module\.)?exports\.)([\w$]+)/gm,
  ],
  ['py', /^(?: {4})?(?:async )?(?:def|class) ([A-Za-z]\w*|__init__)/gm],
  ['go', /^(?:func (?:\([^)\n]*\) )?|type |var |const )([A-Z]\w*)/gm],
  ['rs', /^ *pub (?:(?:const|async|unsafe) )*(?:fn|struct|enum|trait|type|const|static|mod) (\w+)/gm],
  ['java cs', /^[ \t]*public [^=(;{\n]{0,200}?(\w+)(?= ?[({]| extends | implements |\r?$)/gm],
]

const longestHead = 2000

const patternOf = (path: string): RegExp | undefined =>
  declarations.find(([extensions]) => extensions.split(' ').includes(extname(path).slice(1)))?.[1]

export const hasInterface = (path: string): boolean => patternOf(path) !== undefined

/** A declaration up to its body or its value, without what a formatter may change. */
function headAt(text: string, start: number): string {
  const rest = text.slice(start, start + longestHead)
  // All of a type is its interface.
  if (/^export (declare )?(interface|type|enum) /.test(rest))
    return rest.split(/\n(?![\s}])/, 1)[0]!.replace(/\/\*[^]*?\*\/|\/\/.*|[\s,;|]/g, '')
  let depth = 0
  let end = 0
  for (; end < rest.length; end++) {
    const char = rest[end]!
    if ('(['.includes(char)) depth++
    else if (')]'.includes(char)) depth--
    // A function may be given as a value, and its parameters count too.
    else if (
      depth === 0 &&
      '={;\n'.includes(char) &&
      !/^= (async )?([(<]|function\b)/.test(rest.slice(end, end + 20))
    )
      break
  }
  return rest.slice(0, end).replace(/\s+|,\s*(?=\))/g, '')
}

function headsIn(text: string, pattern: RegExp): Map<string, string> {
  const declared = [...text.matchAll(pattern)].map((match): [string, string] => [
    headAt(text, match.index),
    match[1]!,
  ])
  // `export { a, b as c }` says nothing but the names.
  const named = [...text.matchAll(/^(?:export (?:type )?|module\.exports = )\{([^{}]*)\}/gm)].flatMap(
    ([, list]) =>
      [...list!.matchAll(/(?<![\w$]|: ?)([\w$]+)\s*(?:[,:]|$)/g)].map(([, name]): [string, string] => [
        name!,
        name!,
      ]),
  )
  return new Map([...declared, ...named])
}

/** The names that are gone, and those whose signature differs. A new declaration breaks nobody. */
export function changedInterface(path: string, before: string, after = '') {
  const [old, now] = [headsIn(before, patternOf(path)!), headsIn(after, patternOf(path)!)]
  const present = new Set(now.values())
  const names = [...new Set([...old].flatMap(([head, name]) => (now.has(head) ? [] : name)))]
  return {
    removed: names.filter((name) => !present.has(name)),
    changed: names.filter((name) => present.has(name)),
  }
}
