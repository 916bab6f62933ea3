// The host's side of the web panel.
import type { Services } from '../../../actors/mission/services.ts'
import type { PanelBackend } from '../../../actors/ports/page.ts'
import type { Missions } from '../../../actors/runtime/missions.ts'
import type { Answer, QueryName } from './protocol.ts'
import { faultsIn, refusal } from '../../../support/refusal.ts'
import { panelQueries, type EditableConfig } from './queries.ts'

/** The store is polled, because changes that another process makes show nowhere else. */
const pollMs = 250
const rowsPolled = 200
/** A burst of commits causes one notification. */
const debounceMs = 5

export function panelBackend(missions: Missions, services: Services, config: EditableConfig): PanelBackend {
  const queries = panelQueries(missions, services, config)

  function fingerprint(): string {
    try {
      return missions.store
        .missions({ limit: rowsPolled })
        .map(({ updatedAt }) => updatedAt)
        .join()
    } catch {
      return '' // The changed fingerprint makes the page query, and that reports the store's fault.
    }
  }

  return {
    async answer(question, input): Promise<Answer<unknown>> {
      try {
        if (Object.hasOwn(queries, question)) return { value: await queries[question as QueryName](input) }
        throw refusal('unknown_question', `The host has no answer to "${question}".`, 'Reload the page.')
      } catch (error) {
        return { faults: faultsIn(error) }
      }
    },

    watch(changed) {
      let told = fingerprint()
      let timer: NodeJS.Timeout | undefined
      function tell(): void {
        timer = undefined
        told = fingerprint()
        changed()
      }
      const soon = () => void (timer ??= setTimeout(tell, debounceMs))
      const poll = setInterval(() => fingerprint() !== told && soon(), pollMs)
      const stops = [missions.subscribe(soon), services.presence.subscribe(soon)]
      return () => {
        clearInterval(poll)
        clearTimeout(timer)
        for (const stop of stops) stop()
      }
    },
  }
}
