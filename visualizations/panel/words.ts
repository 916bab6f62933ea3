import { dockWords } from './words/dock.ts'
import { editorWords } from './words/editors.ts'
import { missionWords } from './words/mission.ts'
import { tabWords } from './words/tab.ts'

/** Each word in English, then in Chinese. */
const words = { ...missionWords, ...dockWords, ...tabWords, ...editorWords } satisfies Record<
  string,
  readonly [string, string]
>

export type Word = keyof typeof words
export type StateWord = Word extends infer Each
  ? Each extends `state.${infer State}`
    ? State
    : never
  : never

export const translate = (
  language: string,
  word: Word,
  values: Record<string, string | number> = {},
): string =>
  words[word][language === 'zh' ? 1 : 0].replace(/\{(\w+)\}/g, (_, name: string) => String(values[name]))
