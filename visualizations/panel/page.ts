import type { ComponentType } from 'react'

/** Where the user is. In a subagent's conversation, `owner` is its parent; elsewhere it is `conversation`. */
export interface Place {
  language: string
  /** The page does not know its conversations yet. */
  loading: boolean
  conversation?: string
  owner?: string
  directory?: string
}

/** What the panel needs from the page that it is part of. */
export interface Page {
  call(question: string, input: object): Promise<unknown>
  listen(heard: (news: 'changed' | 'online' | 'offline') => void): void
  follow(tell: (now: Place) => void): void
  onCommand(name: string, listener: () => void): void
  style(css: string): void
  seat(seat: 'dock' | 'button' | 'tab' | 'card', component: ComponentType, label?: () => string): void
  openTab(label: string): boolean
  /** The host lacks the conversations of a mission that ran in a terminal. */
  knows(conversation: string): boolean
  onConversations(this: void, listener: () => void): () => void
  openConversation(conversation: string): void
  openSubagent(owner: string, conversation: string): Promise<void>
}
