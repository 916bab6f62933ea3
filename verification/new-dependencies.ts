// The packages that a submission starts to depend on. A check passes whatever is pulled in, so a reviewer must see it.
import { basename } from 'node:path'
import { parse as parseToml } from 'smol-toml'
import { isObject } from '../schemas/json.ts'

const captured = (text: string, pattern: RegExp): string[] =>
  [...text.matchAll(pattern)].map(([, ...parts]) => parts.join(':'))

/** The name in a Python requirement, such as `requests[socks]>=2`. */
const requirement = /^[ \t]*([A-Za-z0-9][\w.-]*)/gm

function namesIn(value: unknown, holdsGroups: boolean): string[] {
  if (Array.isArray(value))
    return value.flatMap((item) => (typeof item === 'string' ? captured(item, requirement) : []))
  if (!isObject(value)) return []
  return holdsGroups ? Object.values(value).flatMap((group) => namesIn(group, false)) : Object.keys(value)
}

/** In JSON and TOML manifests, dependencies stand under keys that say so, at any depth. */
function listed(document: unknown): string[] {
  if (!isObject(document)) return []
  return Object.entries(document).flatMap(([key, value]) => {
    if (/^(optional-dependencies|dependency-groups)$/.test(key)) return namesIn(value, true)
    return /(dependencies|^require(s|-dev)?|^(dev-)?packages)$/i.test(key)
      ? namesIn(value, false)
      : listed(value)
  })
}

const readers: [file: RegExp, read: (text: string) => string[]][] = [
  [/^(package|composer)\.json$/, (text) => listed(JSON.parse(text))],
  [/^((Cargo|pyproject)\.toml|Pipfile)$/, (text) => listed(parseToml(text))],
  [/^requirements.*\.(txt|in)$/, (text) => captured(text, requirement)],
  [/^go\.mod$/, (text) => captured(text, /^(?:require)?[ \t]+(\S+) v\d\S*[ \t]*\r?$/gm)],
  [
    /^pom\.xml$/,
    (text) => captured(text, /<dependency>\s*<groupId>([^<]+)<\/groupId>\s*<artifactId>([^<]+)</g),
  ],
  [/\.gradle(\.kts)?$/, (text) => captured(text, /["']([\w.-]+):([\w.-]+)(?::[^"'\s]*)?["']/g)],
  [/^Gemfile$/, (text) => captured(text, /^[ \t]*gem\s+["']([^"']+)/gm)],
]

const readerOf = (path: string) => readers.find(([file]) => file.test(basename(path)))?.[1]

export const listsDependencies = (path: string): boolean => readerOf(path) !== undefined

/** Nothing for a manifest that cannot be read, which its own tool will refuse. */
export function newDependencies(path: string, before: string | undefined, after: string): string[] {
  const read = (text: string) => readerOf(path)!(text.replace(/^\uFEFF/, ''))
  try {
    const known = new Set(before === undefined ? [] : read(before))
    return [...new Set(read(after))].filter((name) => !known.has(name))
  } catch {
    return []
  }
}
