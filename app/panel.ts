// The host's side of the web panel.
import type { Answer, Question } from '../actors/view/panel.ts'
import type { Backend } from '../adapters/dsh/web/serve.ts'
import { faultsIn, refusal } from '../support/refusal.ts'
import type { LiveConfig } from './live-config.ts'
import { panelQueries } from './panel-queries.ts'
import type { Runtime } from './runtime.ts'

/** What another process drives shows only in the store. */
const pollMs = 250
const rowsPolled = 200
/** A burst of commits is told once. */
const gatherMs = 5

export function panelBackend(runtime: Runtime, config: LiveConfig): Backend {
  const { missions, services } = runtime
  const queries = panelQueries(runtime, config)

  function stamp(): string {
    try {
      return missions.store
        .missions({ limit: rowsPolled })
        .map(({ updatedAt }) => updatedAt)
        .join()
    } catch {
      return '' // The page then asks, and is told what is wrong with the store.
    }
  }

  return {
    async answer(question, input): Promise<Answer<unknown>> {
      try {
        if (Object.hasOwn(queries, question)) return { value: await queries[question as Question](input) }
        throw refusal('unknown_question', `The host has no answer to "${question}".`, 'Reload the page.')
      } catch (error) {
        return { faults: faultsIn(error) }
      }
    },

    watch(changed) {
      let told = stamp()
      let timer: NodeJS.Timeout | undefined
      function tell(): void {
        timer = undefined
        told = stamp()
        changed()
      }
      const soon = () => void (timer ??= setTimeout(tell, gatherMs))
      const poll = setInterval(() => stamp() !== told && soon(), pollMs)
      const stops = [missions.subscribe(soon), services.presence.subscribe(soon)]
      return () => {
        clearInterval(poll)
        clearTimeout(timer)
        for (const stop of stops) stop()
      }
    },
  }
}
