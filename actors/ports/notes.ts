export interface Notes {
  /**
   * Shows news in a user's conversation, with no model request. Its first line must do as a summary. The model
   * reads it with the next turn. It resolves and rejects as `Owners.wake` does.
   */
  inform(conversation: string, text: string): Promise<void>
}
