// Runs in the browser: what differs between the pages of the host's releases.
import type { PageContext } from '../web/api.ts'

/** From 0.2 the host has a right sidebar, which can fill the window. It must fill only what the panel leaves. */
export const releaseCss = `[data-sidebar-right-panel='fullscreen'] { max-width: var(--muster-room) }`

/** The conversation that is open, and its parent if it is a subagent's. */
export function shownConversation({ sessions }: PageContext): { conversation?: string; parent?: string } {
  const { current, currentAddress, byId } = sessions.list.getSnapshot()
  if ('open' in sessions) return { conversation: current, parent: currentAddress?.parentSessionId }
  const shown = Object.values(byId).find(({ retainedBy }) => retainedBy?.mainView)
  // A fork has a parent too, but is the user's own.
  return { conversation: shown?.id, parent: shown?.origin === 'subagent' ? shown.parentId : undefined }
}

export function openConversation(ctx: PageContext, conversation: string): void {
  if ('open' in ctx.sessions) ctx.sessions.open(conversation)
  else ctx.get('uiWorkspace').openSession(conversation)
}

export async function openSubagent(ctx: PageContext, parentSessionId: string, childSessionId: string) {
  const { sessions } = ctx
  const address = { parentSessionId, childSessionId, mode: 'continuable' } as const
  if (!('open' in sessions)) return ctx.get('uiWorkspace').openSession(address)
  await sessions.refreshSubagents(parentSessionId)
  sessions.openSubagent(address)
}
