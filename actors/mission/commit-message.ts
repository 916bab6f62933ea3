// A task's commit message: its author's, or else one that is put together in the style of the repository.
import { basename } from 'node:path'
import { stripVTControlCharacters } from 'node:util'
import { controlCharacters } from '../../support/printable.ts'
import { bullets, clip, paragraphs, someOf } from '../../support/text.ts'
import type { Ledger } from '../runtime/ledger.ts'
import type { TaskRecord } from '../runtime/records.ts'

const subjectChars = 72
const conventional = /^\w+(\(.+?\))?!?: /

const plain = (text: string): string => stripVTControlCharacters(text).replace(controlCharacters, '').trim()

/** Gives a subject the prefix and the case that most of the repository's have. */
export function inStyle({ missionSpec }: Ledger, subject: string, type = 'chore'): string {
  const { subjects = [] } = missionSpec.base!
  const mostMatch = (pattern: RegExp) =>
    subjects.filter((each) => pattern.test(each)).length > subjects.length / 2
  if (
    !mostMatch(/^(feat|fix|chore|docs|test|refactor|perf|ci|build|style)(\(.+?\))?!?: /) ||
    conventional.test(subject)
  )
    return subject
  const lowered = mostMatch(/: \p{Ll}/u)
    ? subject.replace(/^\p{Lu}(?=\p{Ll})/u, (first) => first.toLowerCase())
    : subject
  return `${type}: ${lowered}`
}

const firstSentence = (text: string): string => plain(text).split(/\.(?:\s|$)|\n/, 1)[0]!

function partsOf(ledger: Ledger, { spec, rounds }: TaskRecord): { subject: string; body: string } {
  const { summary, changes } = rounds.at(-1)!
  const [given, ...body] = plain(rounds.findLast(({ message }) => message)?.message ?? '').split('\n')
  const files = changes.map(({ path }) => plain(basename(path)))
  const subject =
    given ||
    [summary, spec.objective]
      .map(firstSentence)
      .find((text) => text.length <= subjectChars && text.includes(' ')) ||
    clip(`Update ${someOf(files, 2) || spec.id}`, subjectChars)
  const type = /\b(fix|bug|repair)/i.test(`${subject} ${firstSentence(spec.objective)}`) ? 'fix' : 'feat'
  const rest = given ? body.join('\n').trim() : plain(summary)
  return { subject: inStyle(ledger, subject, type), body: rest.replace(/\.$/, '') === subject ? '' : rest }
}

/** For one commit with the work of these tasks. One that resolves a sync's conflicts speaks for those that it carries. */
export function commitMessage(ledger: Ledger, ...tasks: TaskRecord[]): string {
  const originals = (task: TaskRecord): TaskRecord[] =>
    task.spec.resolves?.carries.length
      ? task.spec.resolves.carries.flatMap((index) => originals(ledger.task(index)))
      : [task]
  const [first, ...others] = [...new Set(tasks.flatMap(originals))].map((task) => partsOf(ledger, task))
  return paragraphs(
    first!.subject,
    first!.body,
    bullets(
      'Also:',
      others.map(({ subject }) => subject),
    ),
  )
}
