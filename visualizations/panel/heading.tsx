import type { MissionView } from '../../actors/view/mission.ts'
import { useCommands, usePanel, useReadOnly } from './hooks.ts'
import { Button, ConfirmedButton, Faults, StateTag } from './parts.tsx'
import { Steer } from './steer-form.tsx'

/** The goal, how far it has come, and the buttons that steer, pause, resume and stop it. */
export function Heading({ mission }: { mission: MissionView }) {
  const { id, goal, state, tasks, accepted } = mission
  const { t } = usePanel()
  const { decide, disabled, faults } = useCommands(id)
  const steerable = !useReadOnly() && ['running', 'blocked', 'paused'].includes(state)
  const action = state === 'paused' ? 'resume' : 'pause'
  const total = tasks.filter(({ replacedBy }) => replacedBy === null).length
  return (
    <div className="heading">
      <h2 title={goal}>{goal || id}</h2>
      <div className="line">
        <span role="status">
          <StateTag state={state} />
        </span>
        <span className="quiet grow">{total > 0 && t('progress', { accepted, total })}</span>
        {steerable && (
          <>
            <Button
              look={action === 'resume' ? 'primary' : 'outline'}
              disabled={disabled}
              onClick={() => void decide({ action })}
            >
              {t(action)}
            </Button>
            <ConfirmedButton
              question={t('sure.stop')}
              disabled={disabled}
              onClick={() => void decide({ action: 'stop' })}
            >
              {t('stop')}
            </ConfirmedButton>
          </>
        )}
      </div>
      <Faults faults={faults} />
      {steerable && <Steer mission={mission} />}
    </div>
  )
}

/** Warns when the host is offline, or when the panel is read-only. */
export function StatusBanner() {
  const { t, ui, page } = usePanel()
  const readOnly = useReadOnly()
  if (!ui.online)
    return (
      <p className="banner" data-tone="warn" role="alert">
        {t('offline')}
      </p>
    )
  return (
    readOnly && (
      <p className="banner spread" data-tone="idle">
        {t('readOnly')}
        <button type="button" className="link" onClick={() => page.openConversation(ui.owner!)}>
          {t('toOwner')}
        </button>
      </p>
    )
  )
}

export function NoMission() {
  const { t } = usePanel()
  return (
    <div className="empty">
      <h2>{t('none')}</h2>
      <p className="quiet">{t('none.next')}</p>
      <code>/agent-swarm {t('none.goal')}</code>
    </div>
  )
}
