// The graph, the diff and the editors are a bundle of their own, which loads when one is first opened.
import { useEffect, useState } from 'react'
import { faultText } from '../../support/refusal.ts'
import { usePanel } from './hooks.ts'
import type { Panel } from './panel.ts'
import type * as views from './views.tsx'

type Views = typeof views

let loading: Promise<Views> | undefined

/** The code is fetched as a query, because the host serves one file for a plugin and guards no other route. */
async function load({ ask, page }: Panel): Promise<Views> {
  const { value, faults } = await ask('views', {})
  if (faults) throw new Error(faults.map(faultText).join('\n'))
  const url = URL.createObjectURL(new Blob([value], { type: 'text/javascript' }))
  const bundle = (await import(url)) as { default(modules: NodeJS.Require): Views }
  URL.revokeObjectURL(url)
  const loaded = bundle.default(require)
  page.style(loaded.css)
  return loaded
}

export function LazyView({ view }: { view: 'MissionTab' | 'SettingsForm' }) {
  const panel = usePanel()
  const [{ loaded, error }, setResult] = useState<{ loaded?: Views; error?: unknown }>({})
  useEffect(() => {
    ;(loading ??= load(panel)).then(
      (result) => setResult({ loaded: result }),
      (cause: unknown) => {
        loading = undefined
        setResult({ error: cause })
      },
    )
  }, [panel])
  if (error) throw error
  return loaded ? (
    <loaded.View name={view} panel={panel} />
  ) : (
    <p className="empty quiet">{panel.t('loading')}</p>
  )
}
