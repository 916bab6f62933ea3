// What needs the user: the cause, who must act, and the buttons that resolve it.
import { useState } from 'react'
import type { MissionView, NoticeView } from '../../actors/view/mission.ts'
import type { MissionCause, TaskCause } from '../../machines/messages.ts'
import type { Remedy } from '../../machines/remedies.ts'
import { clip, figure, someOf } from '../../support/text.ts'
import { DecisionForm, formActions, type FormAction } from './decision-form.tsx'
import { budgetUnits } from './fields.tsx'
import { useCommands, usePanel, useReadOnly } from './hooks.ts'
import { Button, ConfirmedButton, Faults } from './parts.tsx'

const visibleNotices = 3
const previewedTasks = 20

function Decision({ mission, notice }: { mission: MissionView; notice: NoticeView }) {
  const { code, message, task, actions } = notice
  const { t } = usePanel()
  const readOnly = useReadOnly()
  const { decide, disabled, faults } = useCommands(mission.id)
  const [form, setForm] = useState<FormAction>()
  function choose(action: Remedy): void {
    const formAction = formActions.find((each) => each === action)
    if (formAction) setForm(formAction)
    else void decide({ action, task: task ?? undefined })
  }
  const buttons = actions.map((action, index) => {
    const props = { disabled, onClick: () => choose(action), children: t(`action.${action}`) }
    return action === 'cancel' ? (
      <ConfirmedButton key={action} question={t('sure.cancel')} {...props} />
    ) : (
      <Button key={action} look={index === 0 ? 'primary' : 'outline'} {...props} />
    )
  })
  return (
    <article className="card" data-tone="warn">
      <h3>{t(`cause.${code as TaskCause | MissionCause}`)}</h3>
      <p className="message" tabIndex={0}>
        {message}
      </p>
      <p className="quiet">{t(mission.owner ? 'who.either' : 'who.you')}</p>
      {!readOnly &&
        (form ? (
          <DecisionForm mission={mission} task={task} action={form} onClose={() => setForm(undefined)} />
        ) : (
          <div className="buttons">{buttons}</div>
        ))}
      <Faults faults={faults} />
    </article>
  )
}

function Preview({
  preview: { tasks, checks, members, budget },
}: {
  preview: NonNullable<NonNullable<MissionView['draft']>['preview']>
}) {
  const { t } = usePanel()
  const limits = budgetUnits.flatMap((unit) =>
    budget[unit] === undefined ? [] : `${t(`budget.${unit}`)} ${figure(budget[unit])}`,
  )
  return (
    <div className="stack message" tabIndex={0}>
      {tasks.slice(0, previewedTasks).map(({ id, objective, needs }) => (
        <p key={id}>
          <strong>{id}</strong>{' '}
          {needs.length > 0 && <span className="quiet">{t('preview.after', { tasks: someOf(needs) })}</span>}{' '}
          {clip(objective, 300)}
        </p>
      ))}
      <p className="quiet">
        {t('preview.checks', {
          checks: someOf([...new Set([...checks, ...tasks.flatMap((task) => task.checks)])]),
        })}
      </p>
      <p className="quiet">
        {t('preview.team', {
          count: members.length,
          models: someOf([...new Set(members.map(({ model }) => model ?? t('unknown')))]),
        })}
      </p>
      <p className="quiet">{t('budgetOf', { unit: limits.join(' · ') })}</p>
    </div>
  )
}

function Draft({ mission: { id, draft } }: { mission: MissionView }) {
  const { t, show, ui } = usePanel()
  const { decide, disabled, faults } = useCommands(id)
  const shown = faults ?? draft?.faults ?? []
  const unsaved = ui.drafts[id] !== undefined
  return (
    <article className="card" data-tone={shown.length > 0 ? 'warn' : 'busy'}>
      <h3>{t(shown.length > 0 ? 'draft.failed' : 'draft.ready')}</h3>
      <Faults faults={shown} />
      {draft?.preview && <Preview preview={draft.preview} />}
      {unsaved && <p className="quiet">{t('unsaved')}</p>}
      {!useReadOnly() && (
        <div className="buttons">
          <Button
            look="primary"
            disabled={disabled || unsaved}
            onClick={() => void decide({ action: 'launch' })}
          >
            {t(shown.length > 0 ? 'draft.retry' : 'draft.launch')}
          </Button>
          <Button onClick={() => show({ section: 'tasks' })}>{t('draft.edit')}</Button>
        </div>
      )}
    </article>
  )
}

export function DeliveryStatus({ delivery }: { delivery: NonNullable<MissionView['delivery']> }) {
  const { t } = usePanel()
  if (delivery.how === 'undone')
    return delivery.left ? t('delivery.partial', { count: delivery.left }) : t('delivery.undone')
  const where =
    delivery.how === 'branch' ? t('delivery.branch', { branch: delivery.branch }) : t('delivery.applied')
  return [where, delivery.behind && t('delivery.behind'), delivery.unverified && t('delivery.unverified')]
    .filter(Boolean)
    .join(' ')
}

function Result({ mission: { delivery } }: { mission: MissionView }) {
  const { t, show } = usePanel()
  return (
    <article className="card" data-tone="good">
      <h3>{t('result')}</h3>
      <p>{delivery ? <DeliveryStatus delivery={delivery} /> : t('result.waiting')}</p>
      <div className="buttons">
        <Button look={delivery ? 'outline' : 'primary'} onClick={() => show({ section: 'changes' })}>
          {t('result.review')}
        </Button>
      </div>
    </article>
  )
}

export function Decisions({ mission }: { mission: MissionView }) {
  const { t } = usePanel()
  const [shown, setShown] = useState(visibleNotices)
  const open = mission.notices.filter(({ actions }) => actions.length > 0)
  return (
    <>
      {open.slice(0, shown).map((notice) => (
        <Decision key={notice.id} mission={mission} notice={notice} />
      ))}
      {open.length > shown && (
        <Button onClick={() => setShown(shown * 4)}>
          {t('moreNotices', { count: open.length - shown })}
        </Button>
      )}
    </>
  )
}

export function Attention({ mission }: { mission: MissionView }) {
  const { t } = usePanel()
  const warnings = mission.notices.filter(({ actions }) => actions.length === 0)
  return (
    <section className="stack attention" aria-label={t('attention')} aria-live="polite">
      {mission.state === 'draft' && <Draft mission={mission} />}
      {mission.state === 'completed' && <Result mission={mission} />}
      <Decisions mission={mission} />
      {warnings.length > 0 && (
        <details className="warnings">
          <summary>{t('warnings', { count: warnings.length })}</summary>
          {warnings.map(({ id, message }) => (
            <p key={id} className="text">
              {message}
            </p>
          ))}
        </details>
      )}
    </section>
  )
}
