import { useState, type FormEvent } from 'react'
import type { MissionView } from '../../actors/view/mission.ts'
import { Choice, focusFirstField, FormButtons, optionsOf, TextField } from './fields.tsx'
import { useCommands, usePanel } from './hooks.ts'
import { Button, Faults } from './parts.tsx'

/** Adds a requirement to a mission that is under way. */
export function Steer({ mission: { id, tasks } }: { mission: MissionView }) {
  const { t } = usePanel()
  const { decide, disabled, faults } = useCommands(id)
  const [isOpen, setOpen] = useState(false)
  const [reason, setReason] = useState<string>()
  const [task, setTask] = useState<string>()
  async function submit(event: FormEvent): Promise<void> {
    event.preventDefault()
    if (!(await decide({ action: 'steer', reason, task }))) return
    setReason(undefined)
    setOpen(false)
  }
  const standing = tasks.filter(({ state, replacedBy }) => state !== 'cancelled' && replacedBy === null)
  return isOpen ? (
    <form ref={focusFirstField} className="stack" onSubmit={(event) => void submit(event)}>
      <TextField long label={t('steer.text')} value={reason} onChange={setReason} />
      {standing.length > 1 && (
        <Choice
          label={t('steer.task')}
          placeholder={t('pick.all')}
          options={optionsOf(standing.map((each) => each.id))}
          value={task}
          onChange={setTask}
        />
      )}
      <Faults faults={faults} />
      <FormButtons
        label={t('steer.send')}
        disabled={disabled || !reason?.trim()}
        onCancel={() => setOpen(false)}
      />
    </form>
  ) : (
    <div className="buttons">
      <Button disabled={disabled} onClick={() => setOpen(true)}>
        {t('steer')}
      </Button>
    </div>
  )
}
