import type { Present } from '../backend/protocol.ts'
import { Decisions } from '../attention.tsx'
import { StatusBanner, Heading, NoMission } from '../heading.tsx'
import { useOverview, usePanel } from '../hooks.ts'
import { Faults } from '../parts.tsx'
import { PlanEditor } from '../plan/editor.tsx'
import { Changes } from './changes.tsx'
import { Receipts } from './receipts.tsx'
import { Tasks } from './tasks.tsx'

const sections = ['tasks', 'changes', 'runs'] as const

function Part({ present }: { present: Present }) {
  const { mission } = present
  if (usePanel().ui.section === 'changes') return <Changes mission={mission} />
  return mission.draft ? <PlanEditor id={mission.id} stored={mission.draft} /> : <Tasks present={present} />
}

export function MissionTab() {
  const { t, ui, set } = usePanel()
  const { value, faults } = useOverview()
  const shown = value?.shown
  const part = shown ? <Part key={shown.mission.id} present={shown} /> : value && <NoMission />
  return (
    <div className="mission-tab">
      <StatusBanner />
      <Faults faults={faults} />
      {shown && ui.dock !== 'open' && (
        <div className="stack" key={`heading ${shown.mission.id}`}>
          <Heading mission={shown.mission} />
          <Decisions mission={shown.mission} />
        </div>
      )}
      <nav className="sections" aria-label={t('sections')}>
        {sections.map((section) => (
          <button
            type="button"
            key={section}
            aria-current={ui.section === section}
            onClick={() => set({ section })}
          >
            {t(`section.${section === 'tasks' && shown?.mission.draft ? 'plan' : section}`)}
          </button>
        ))}
      </nav>
      {ui.section === 'runs' ? <Receipts /> : part}
    </div>
  )
}
