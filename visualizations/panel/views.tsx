// The entry of the bundle that `LazyView` loads.
import { PanelContext } from './hooks.ts'
import type { Panel } from './panel.ts'
import { SettingsForm } from './settings/form.tsx'
import changes from './styles/changes.css?inline'
import editors from './styles/editors.css?inline'
import tab from './styles/tab.css?inline'
import { MissionTab } from './tab/mission-tab.tsx'

export const css = tab + changes + editors

const views = { MissionTab, SettingsForm }

/** This bundle has its own copy of the context, so it provides the panel again. */
export function View({ name, panel }: { name: keyof typeof views; panel: Panel }) {
  const Chosen = views[name]
  return (
    <PanelContext.Provider value={panel}>
      <Chosen />
    </PanelContext.Provider>
  )
}
