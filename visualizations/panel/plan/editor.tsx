// Edits a draft, and checks it with the code that the host checks it with.
import { useDeferredValue, useMemo } from 'react'
import type { MissionView } from '../../../actors/view/mission.ts'
import { planFaults } from '../../../schemas/plan-check.ts'
import { messageOf } from '../../../support/refusal.ts'
import { TextField, Toggle } from '../fields.tsx'
import { useCommands, usePanel, useQuery, useReadOnly } from '../hooks.ts'
import type { Draft } from '../panel.ts'
import { Button, Faults, Tag } from '../parts.tsx'
import { fieldsIn } from '../values.ts'
import { PlanForm } from './form.tsx'

export function PlanEditor({ id, stored }: { id: string; stored: NonNullable<MissionView['draft']> }) {
  const panel = usePanel()
  const { t, ui } = panel
  const readOnly = useReadOnly()
  const { send, decide, disabled, faults: refused } = useCommands(id)
  const edited = ui.drafts[id]
  const draft: Draft = edited ?? { revision: stored.revision, plan: stored.plan }
  const keep = (next: Draft | undefined) => panel.set({ drafts: { ...panel.ui.drafts, [id]: next } })

  const { value: projectChecks, faults: unreadable } = useQuery(
    'projectChecks',
    { mission: id },
    { live: true },
  )
  // The plan is checked as JSON, because the host gets that, and an emptied field is then absent.
  const written = useDeferredValue(draft.text ?? JSON.stringify(draft.plan))
  const faults = useMemo(() => {
    try {
      return planFaults(JSON.parse(written), projectChecks)
    } catch (error) {
      return [{ code: 'not_json', what: `${messageOf(error)}.`, next: t('plan.notJson') }]
    }
  }, [written, projectChecks, t])
  const readable = faults[0]?.code !== 'not_json'
  const planOf = ({ plan, text }: Draft): unknown => (text === undefined ? plan : JSON.parse(text))

  async function save(revision: number): Promise<boolean> {
    if (!(await send({ type: 'save', plan: planOf(draft), revision }))) return false
    // What was typed while the save was on its way is kept, on top of the new revision.
    const latest = panel.ui.drafts[id]
    keep(latest && latest !== edited ? { ...latest, revision: revision + 1 } : undefined)
    return true
  }
  const launch = async () => (!edited || (await save(draft.revision))) && decide({ action: 'launch' })
  const asText = (on: boolean) =>
    keep(
      on
        ? { ...draft, text: JSON.stringify(draft.plan, null, 2) }
        : { revision: draft.revision, plan: planOf(draft) },
    )

  return (
    <fieldset className="stack" disabled={readOnly}>
      <div className="stack toolbar">
        <div className="buttons">
          <Button look="primary" disabled={disabled || faults.length > 0} onClick={() => void launch()}>
            {t('draft.launch')}
          </Button>
          <Button disabled={disabled || !edited || !readable} onClick={() => void save(draft.revision)}>
            {t('save')}
          </Button>
          {edited && <Button onClick={() => keep(undefined)}>{t('discard')}</Button>}
          <span className="quiet grow" role="status">
            {t('plan.revision', { revision: draft.revision })} · {t(edited ? 'unsaved' : 'saved')}
          </span>
          {faults.length === 0 && <Tag tone="good">{t('plan.valid')}</Tag>}
          <fieldset disabled={!readable}>
            <Toggle label={t('plan.json')} value={draft.text !== undefined} onChange={asText} />
          </fieldset>
        </div>
        {draft.revision < stored.revision && !disabled && (
          <p className="banner spread" data-tone="warn">
            {t('plan.newer')}
            <Button disabled={!readable} onClick={() => void save(stored.revision)}>
              {t('plan.overwrite')}
            </Button>
          </p>
        )}
        {projectChecks && projectChecks.length > 0 && (
          <p className="quiet">{t('plan.projectChecks', { checks: projectChecks.join(' · ') })}</p>
        )}
        <Faults
          faults={[
            ...faults,
            ...(unreadable ?? refused ?? (edited || faults.length > 0 ? [] : stored.faults)),
          ]}
        />
      </div>
      {draft.text === undefined ? (
        <PlanForm value={fieldsIn(draft.plan)} onChange={(plan) => keep({ ...draft, plan })} />
      ) : (
        <div className="plan-text">
          <TextField
            long
            label={t('plan.text')}
            value={draft.text}
            onChange={(text = '') => keep({ ...draft, text })}
          />
        </div>
      )}
    </fieldset>
  )
}
