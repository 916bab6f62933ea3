// Mounts the panel's components in the page's slots.
import { useEffect, type ComponentType } from 'react'
import { ErrorBoundary, type FallbackProps } from 'react-error-boundary'
import { messageOf } from '../../support/refusal.ts'
import { Dock, NavButton } from './dock.tsx'
import { LazyView } from './lazy-view.tsx'
import { PanelContext, usePanel } from './hooks.ts'
import type { Page } from '../../actors/ports/page.ts'
import { Panel } from './panel.ts'
import { Button } from './parts.tsx'
import base from './styles/base.css?inline'
import controls from './styles/controls.css?inline'
import dock from './styles/dock.css?inline'

/** In a narrower window, the tab and the side panel would squeeze each other. */
const roomForBoth = 1600

function Tab() {
  const { set } = usePanel()
  useEffect(() => {
    if (innerWidth < roomForBoth) set({ dock: 'closed' })
  }, [set])
  return (
    <div className="tab-slot" data-conversation-composer-overlay>
      <LazyView view="MissionTab" />
    </div>
  )
}

function SettingsCard() {
  const { t } = usePanel()
  return (
    <div className="settings-card">
      <h2>Muster</h2>
      <p className="quiet">{t('settings.about')}</p>
      <LazyView view="SettingsForm" />
    </div>
  )
}

function Broken({ error, resetErrorBoundary }: FallbackProps) {
  const { t } = usePanel()
  return (
    <div className="card broken" data-tone="bad" role="alert">
      <h3>{t('broken')}</h3>
      <p className="message">{messageOf(error)}</p>
      <div className="buttons">
        <Button onClick={() => resetErrorBoundary()}>{t('action.retry')}</Button>
      </div>
    </div>
  )
}

export function mountPanel(page: Page): void {
  const panel = new Panel(page)
  const contained = (Part: ComponentType) => (props: object) => (
    <PanelContext.Provider value={panel}>
      <div className="muster">
        <ErrorBoundary FallbackComponent={Broken}>
          <Part {...props} />
        </ErrorBoundary>
      </div>
    </PanelContext.Provider>
  )
  page.style(base + controls + dock)
  page.mount('dock', contained(Dock))
  page.mount('button', contained(NavButton))
  page.mount('tab', contained(Tab), () => panel.t('mission'))
  page.mount('card', contained(SettingsCard), () => 'Muster')
  page.onCommand('agent-swarm', () => panel.set({ dock: 'open', mission: undefined, task: undefined }))
}
