// What the web panel and the host's page ask of each other.

/** In a subagent's conversation, `owner` is its parent. Elsewhere it is `conversation`. */
export interface PageLocation {
  language: string
  /** The page does not know its conversations yet. */
  loading: boolean
  conversation?: string
  owner?: string
  directory?: string
}

/** The panel's side in the host's process. */
export interface PanelBackend {
  answer(query: string, input: unknown): Promise<unknown>
  /** Is called only while a page listens. Returns a function that ends the watch. */
  watch(changed: () => void): () => void
}

export interface Page {
  call(query: string, input: object): Promise<unknown>
  listen(listener: (event: 'changed' | 'online' | 'offline') => void): void
  /** Calls the listener at once, and whenever the language or the open conversation may have changed. */
  follow(listener: (location: PageLocation) => void): void
  onCommand(name: string, listener: () => void): void
  style(css: string): void
  /** Renders a React component in one of the page's slots. */
  mount(slot: 'dock' | 'button' | 'tab' | 'card', component: unknown, label?: () => string): void
  /** Returns false if the page shows no tabs, as in a new conversation. */
  openTab(label: string): boolean
  /** The page does not know the conversations of a mission that ran in a terminal. */
  knows(conversation: string): boolean
  onConversations(this: void, listener: () => void): () => void
  openConversation(conversation: string): void
  openSubagent(owner: string, conversation: string): Promise<void>
}
