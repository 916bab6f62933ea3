// The form for decisions that need text from the user.
import { useState, type FormEvent } from 'react'
import type { MissionView } from '../../actors/view/mission.ts'
import { focusFirstField, FormButtons, ListField, TextField } from './fields.tsx'
import { useCommands, usePanel, useQuery } from './hooks.ts'
import { Faults } from './parts.tsx'
import type { Fields } from './values.ts'

export const formActions = ['answer', 'uphold', 'add', 'amend', 'replace'] as const
export type FormAction = (typeof formActions)[number]

interface Props {
  mission: MissionView
  task: string | null
  action: FormAction
  onClose: () => void
}

export function DecisionForm({ mission, task, action, onClose }: Props) {
  const { t } = usePanel()
  const { decide, disabled, faults } = useCommands(mission.id)
  const { value: evidence } = useQuery('evidence', task === null ? null : { mission: mission.id, task })
  const [reason, setReason] = useState<string>()
  const [edits, setEdits] = useState<Fields>({})
  const edit = (key: string) => (value: unknown) => setEdits({ ...edits, [key]: value ?? '' })

  const hasFields = action !== 'answer' && action !== 'uphold'
  const given =
    action === 'add' ? {} : (evidence?.spec ?? { checks: mission.checks.map(({ command }) => command) })
  const shown: Fields = { ...given, ...edits }
  const covers = mission.criteria.flatMap(({ id, met }) => (met ? [] : id))

  function submit(event: FormEvent): void {
    event.preventDefault()
    const changes = action === 'add' ? { ...edits, covers } : edits
    void decide({ action, task: task ?? undefined, reason, changes }).then((done) => done && onClose())
  }

  return (
    <form ref={focusFirstField} className="stack" onSubmit={submit}>
      {action === 'add' && <TextField label={t('field.id')} value={shown.id} onChange={edit('id')} />}
      {hasFields && (task !== null || action === 'add') && (
        <TextField long label={t('field.objective')} value={shown.objective} onChange={edit('objective')} />
      )}
      {hasFields && (
        <ListField code label={t('field.checks')} value={shown.checks} onChange={edit('checks')} />
      )}
      <TextField
        long
        label={t(action === 'answer' ? 'field.answer' : 'field.reason')}
        value={reason}
        onChange={setReason}
      />
      <Faults faults={faults} />
      <FormButtons label={t(`action.${action}`)} disabled={disabled} onCancel={onClose} />
    </form>
  )
}
