export const clip = (value: string, chars: number): string =>
  value.length <= chars ? value : `${value.slice(0, chars).toWellFormed()}…`

export const tail = (value: string, chars: number): string =>
  value.length <= chars ? value : `…${value.slice(-chars).toWellFormed()}`

/** The head and the tail of a program's output. The first error is often the cause, and the summary comes last. */
export function excerpt(value: string, chars: number): string {
  const head = Math.floor(chars / 4)
  return value.length <= chars ? value : `${clip(value, head)}\n${tail(value, chars - head)}`
}

export const firstLine = (value: string, chars = 100): string => clip(value.trim().split('\n', 1)[0]!, chars)

/** The first few of a list, and a count of the rest. */
export const someOf = (items: readonly string[], count = 20): string =>
  items.slice(0, count).join(', ') + (items.length > count ? ` and ${items.length - count} more` : '')

export const inTicks = (commands: readonly string[]): string[] => commands.map((command) => `\`${command}\``)

/** With a comma between thousands, whatever the locale. */
export const figure = (count: number): string => String(count).replace(/\B(?=(\d{3})+$)/g, ',')

export const counted = (count: number, noun: string): string =>
  `${figure(count)} ${noun}${count === 1 ? '' : 's'}`

/** Joins the parts that are there. */
export const lines = (...parts: (string | false | null | undefined)[]): string =>
  parts.filter(Boolean).join('\n')

export const paragraphs = (...parts: (string | false | null | undefined)[]): string =>
  parts.filter(Boolean).join('\n\n')

/** A heading and its items, or nothing when there are none. */
export const bullets = (heading: string, items: readonly string[]): string =>
  items.length === 0 ? '' : lines(heading, ...items.map((item) => `- ${item.replaceAll('\n', '\n  ')}`))

/** A Markdown code block that its content cannot close. */
export function fenced(content: string, language = ''): string {
  const longest = (content.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 2)
  const fence = '`'.repeat(longest + 1)
  return `${fence}${language}\n${content.trimEnd()}\n${fence}`
}

export const conflictMarkers = /^<{7} [^]*^>{7} /m
