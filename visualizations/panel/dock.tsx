// The side panel, and the button in the left navigation that opens it.
import { useEffect } from 'react'
import type { Present } from './backend/protocol.ts'
import type { MissionRow } from '../../actors/view/mission.ts'
import { Attention } from './attention.tsx'
import { Feed } from './feed.tsx'
import { dateOf } from './format.ts'
import { StatusBanner, Heading, NoMission } from './heading.tsx'
import { LazyView } from './lazy-view.tsx'
import { useKnown, useOverview, usePanel, useQuery } from './hooks.ts'
import { Members } from './members.tsx'
import { Block, Button, Faults, Icon, StateTag, Tag } from './parts.tsx'
import { TaskRows } from './task-row.tsx'
import { UsageTable } from './usage.tsx'

function Mission({ present }: { present: Present }) {
  const { t, ui, page, set } = usePanel()
  const { mission, feed } = present
  const { owner } = mission
  const known = useKnown(owner)
  return (
    <>
      <Heading mission={mission} />
      {owner && owner !== ui.owner && known && (
        <button
          type="button"
          className="link"
          onClick={() => {
            page.openConversation(owner)
            set({ mission: mission.id })
          }}
        >
          {t('toItsOwner')}
        </button>
      )}
      <Attention mission={mission} />
      {mission.tasks.length > 0 && (
        <>
          <Block title={t('tasks')} aside={t('stages')}>
            <TaskRows tasks={mission.tasks} />
          </Block>
          <Members present={present} />
          <Block title={t('activity')}>
            <Feed events={feed} />
          </Block>
          <UsageTable mission={mission} />
        </>
      )}
    </>
  )
}

function Others({ title, rows }: { title: string; rows: MissionRow[] }) {
  const { t, set, ui } = usePanel()
  if (rows.length === 0) return null
  return (
    <Block title={title}>
      <ul>
        {rows.map(({ id, goal, state, attention, createdAt, root }) => (
          <li key={id}>
            <button
              type="button"
              className="other line"
              title={root}
              onClick={() => set({ mission: id, task: undefined })}
            >
              <span className="clip grow">{goal || id}</span>
              <span className="quiet figure">{dateOf(createdAt, ui.language)}</span>
              {attention > 0 ? <Tag tone="warn">{t('state.blocked')}</Tag> : <StateTag state={state} />}
            </button>
          </li>
        ))}
      </ul>
    </Block>
  )
}

function Summary() {
  const { t } = usePanel()
  const { value, faults } = useOverview()
  const others = value?.missions.filter(({ id }) => id !== value.shown?.mission.id) ?? []
  return (
    <div className="dock-body">
      <StatusBanner />
      <Faults faults={faults} />
      <Others title={t('alsoWaiting')} rows={others.filter(({ attention }) => attention > 0)} />
      {value &&
        (value.shown ? <Mission key={value.shown.mission.id} present={value.shown} /> : <NoMission />)}
      <Others title={t('others')} rows={others.filter(({ attention }) => attention === 0)} />
    </div>
  )
}

/** Until the user has chosen, the panel opens by itself when the project has a mission running. */
function AutoOpen() {
  const { set } = usePanel()
  const { value } = useOverview()
  const running = value?.shown?.mission.state === 'running'
  useEffect(() => {
    if (running) set({ dock: 'open' })
  }, [running, set])
  return null
}

export function Dock() {
  const { t, ui, set, show } = usePanel()
  if (!ui.dock) return <AutoOpen />
  if (ui.dock === 'closed') return null
  const wide = ui.dock === 'wide'
  function close(): void {
    set({ dock: 'closed' })
    document.querySelector<HTMLElement>('.muster .nav')?.focus()
  }
  return (
    <aside
      className="dock"
      data-wide={wide}
      aria-label="Muster"
      onKeyDown={({ key, target }) =>
        key === 'Escape' && !(target as Element).closest('form, fieldset') && close()
      }
    >
      <header className="line">
        <strong className="grow">Muster</strong>
        <Button look="plain" onClick={() => (wide ? set({ dock: 'open' }) : show({ section: ui.section }))}>
          {t(wide ? 'back' : 'details')}
        </Button>
        <Button look="plain" aria-label={t('close')} onClick={close}>
          <Icon name="close" />
        </Button>
      </header>
      {wide ? <LazyView view="MissionTab" /> : <Summary />}
    </aside>
  )
}

export function NavButton({ wide }: { wide?: boolean }) {
  const { t, ui, set } = usePanel()
  const { value: count = 0 } = useQuery('attention', {}, { live: true })
  const open = ui.dock === 'open' || ui.dock === 'wide'
  function toggle(): void {
    set({ dock: open ? 'closed' : 'open' })
    // The panel is last in the page's tab order, so the focus is moved there.
    if (!open)
      requestAnimationFrame(() => document.querySelector<HTMLElement>('.muster .dock button')?.focus())
  }
  return (
    <button type="button" className="nav" data-wide={wide} aria-expanded={open} onClick={toggle}>
      <Icon name="team" />
      <span className={wide ? 'grow' : 'unseen'}>{t('nav')}</span>
      {count > 0 && (
        <span className="count">
          {count}
          <span className="unseen"> {t('nav.count')}</span>
        </span>
      )}
    </button>
  )
}
