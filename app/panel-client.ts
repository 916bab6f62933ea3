// The entry that DSH's page loads.
import { connectPage, pageServices, type PageContext } from '../adapters/dsh/web/page.ts'
import { mountPanel } from '../visualizations/panel/mount.tsx'

/** A plugin that throws, or that waits for an absent service, would replace the whole page with an error. */
export function apply(ctx: PageContext): void {
  ctx.inject(pageServices, (scope) => {
    try {
      mountPanel(connectPage(scope))
    } catch (error) {
      console.error('Muster has no panel in this page.', error)
    }
  })
}
