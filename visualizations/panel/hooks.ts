import { createContext, useContext, useEffect, useMemo, useRef, useState, useSyncExternalStore } from 'react'
import type { Answer, InputOf, PanelCommand, QueryName, ValueOf } from './backend/protocol.ts'
import type { Panel } from './panel.ts'

export const PanelContext = createContext<Panel | null>(null)

/** Renders again when the shared state changes. */
export function usePanel(): Panel {
  const panel = useContext(PanelContext)!
  useSyncExternalStore(panel.onUi, () => panel.ui)
  return panel
}

/** The panel is read-only in a member's conversation. */
export function useReadOnly(): boolean {
  const { conversation, owner } = usePanel().ui
  return conversation !== owner
}

/** Whether the page has the conversation, and so can open it. */
export function useKnown(conversation: string | null | undefined): boolean {
  const { page } = useContext(PanelContext)!
  return useSyncExternalStore(page.onConversations, () => Boolean(conversation && page.knows(conversation)))
}

const slowMs = 200

/** Runs one call at a time. All calls that arrive meanwhile are merged into one more. */
function coalesced(run: () => Promise<void>): () => void {
  let running = false
  let wanted = false
  async function drain(): Promise<void> {
    running = true
    while (wanted) {
      wanted = false
      const began = performance.now()
      await run()
      // A huge mission that changes all the time must leave the host time to run it.
      const took = performance.now() - began
      if (took > slowMs) await new Promise((resolve) => setTimeout(resolve, Math.min(took, 10 * slowMs)))
    }
    running = false
  }
  return () => {
    wanted = true
    if (!running) void drain()
  }
}

/**
 * Returns the latest answer, which is kept while the next is on its way. `current` says that it is for this
 * input. With `live` the query is repeated after each change in the host, and otherwise only when `version`
 * changes.
 */
export function useQuery<Name extends QueryName>(
  question: Name,
  input: InputOf<Name> | null,
  { live = false, version }: { live?: boolean; version?: unknown } = {},
): Partial<Answer<ValueOf<Name>>> & { current: boolean; refresh: () => void } {
  const { query, onChange, ui } = usePanel()
  const key = JSON.stringify(input)
  const wanted = useRef(key)
  const [latest, setLatest] = useState<{ key: string; answer: Answer<ValueOf<Name>> }>()
  const refresh = useMemo(
    () =>
      coalesced(async () => {
        const asked = wanted.current
        if (asked === 'null') return
        const answer = await query(question, JSON.parse(asked) as InputOf<Name>)
        const lost = answer.faults?.[0]?.code === 'unreachable'
        setLatest((old) => (lost && old?.key === asked ? old : { key: asked, answer }))
      }),
    [query, question],
  )
  useEffect(() => {
    wanted.current = key
    refresh()
  }, [key, version, ui.online, refresh])
  useEffect(() => {
    if (!live) return undefined
    // A tab that nobody sees costs the host nothing, and catches up when it is shown.
    const ifSeen = () => (document.hidden ? undefined : refresh())
    document.addEventListener('visibilitychange', ifSeen)
    const stop = onChange(ifSeen)
    return () => {
      stop()
      document.removeEventListener('visibilitychange', ifSeen)
    }
  }, [live, onChange, refresh])
  return { ...latest?.answer, current: latest?.key === key, refresh }
}

export function useOverview() {
  const { loading, conversation, owner, directory, mission } = usePanel().ui
  return useQuery('overview', loading ? null : { conversation, owner, directory, mission }, { live: true })
}

/** Sends commands to a mission, and remembers how the last one ended. `send` resolves false for a refusal. */
export function useCommands(mission: string) {
  const { ask, ui } = usePanel()
  const [busy, setBusy] = useState(false)
  const [answer, setAnswer] = useState<Answer<ValueOf<'order'>>>()
  async function send(command: PanelCommand): Promise<boolean> {
    setBusy(true)
    const given = await ask('order', { mission, command, directory: ui.directory })
    setAnswer(given)
    setBusy(false)
    return !given.faults
  }
  const decide = (control: object) => send({ type: 'decide', control })
  return { send, decide, busy, disabled: busy || !ui.online, faults: answer?.faults, outcome: answer?.value }
}

export function useClock(): number {
  const [, tick] = useState(0)
  useEffect(() => {
    const timer = setInterval(() => tick(Date.now()), 1000)
    return () => clearInterval(timer)
  }, [])
  return Date.now()
}
