import type { Usage } from './reply.ts'

export interface ToolCall {
  id: string
  name: string
  /** JSON text. */
  arguments: string
}

export interface Message {
  role: 'user' | 'assistant' | 'tool'
  content: string
  calls?: ToolCall[]
  /** The call that a tool's message answers. */
  callId?: string
}

/** What a request asks of the model, in whichever protocol it came. */
export interface Prompt {
  model: string
  system: string
  toolSpecs: { name: string; description: string; parameters: unknown }[]
  /** Every message but the system prompt. */
  messages: Message[]
  maxTokens: number | undefined
  effort: string | undefined
}

export interface Answer {
  text: string
  calls: ToolCall[]
  /** It ends at the request's output cap. */
  cut: boolean
  finish?: string | undefined
  usage: Usage | undefined
}

export interface Protocol {
  /** How its endpoint's path ends. */
  path: string
  read(body: unknown): Prompt
  /** The server-sent events of an answer. The first two leave it begun and unfinished. */
  events(answer: Answer): string[]
  errorBody(status: number, message: string): object
}

export type Content = string | { text?: string }[] | null | undefined

export const textOf = (content: Content): string =>
  Array.isArray(content) ? content.map((part) => part.text ?? '[image]').join('') : (content ?? '')
