// The ways to take a result, or some of its tasks, and to try it first.
import { useState, type FormEvent } from 'react'
import type { PanelCommand } from '../backend/protocol.ts'
import type { MissionView } from '../../../actors/view/mission.ts'
import { DeliveryStatus } from '../attention.tsx'
import { focusFirstField, FormButtons, Group, ListField, TextField, Toggle } from '../fields.tsx'
import { useCommands, usePanel } from '../hooks.ts'
import { Button, Faults } from '../parts.tsx'
import { RunningChecks } from './live.tsx'

interface Props {
  mission: MissionView
  /** An earlier result. */
  result: number | undefined
  /** Unset until they are known. */
  conflicts: string[] | undefined
  onTried: () => void
}

function TaskPicker({
  mission,
  chosen,
  onChange,
}: {
  mission: MissionView
  chosen: string[]
  onChange: (ids: string[]) => void
}) {
  const accepted = mission.tasks.filter(({ state }) => state === 'accepted')
  return (
    <Group label={usePanel().t('pick.tasks')}>
      {accepted.map(({ id, title }) => (
        <Toggle
          key={id}
          label={`${id}: ${title}`}
          value={chosen.includes(id)}
          onChange={(on) => onChange(on ? [...chosen, id] : chosen.filter((each) => each !== id))}
        />
      ))}
    </Group>
  )
}

export function Delivery({ mission, result, conflicts, onTried }: Props) {
  const { t } = usePanel()
  const { id, state, delivery, accepted, results } = mission
  const { send, busy, disabled, faults, outcome } = useCommands(id)
  const [form, setForm] = useState<'branch' | 'try'>()
  const [branch, setBranch] = useState(delivery?.how === 'branch' ? delivery.branch : `muster/${id}`)
  const [include, setInclude] = useState<unknown[]>([])
  const [line, setLine] = useState('')
  const [tasks, setTasks] = useState<string[]>()
  const [last, setLast] = useState<PanelCommand>()
  function deliver(command: PanelCommand): Promise<boolean> {
    setLast(command)
    return send(command).finally(onTried)
  }
  const choice = { result, tasks }
  const isPick = Boolean(tasks?.length)
  const isVerified = result !== undefined || state === 'completed' || (state === 'stopped' && results > 0)
  const applied = delivery?.how === 'applied' && !delivery.behind && result === undefined
  const mayUndo = delivery !== null && (delivery.how !== 'undone' || delivery.left !== undefined)
  const failedCheck =
    faults?.[0]?.code === 'apply_check_failed' && (last?.type === 'apply' || last?.type === 'branch') && last
  function submit(event: FormEvent): void {
    event.preventDefault()
    if (form === 'try') return void deliver({ type: 'try', line, ...choice })
    const paths = include.map(String).filter(Boolean)
    void deliver({ type: 'branch', name: branch, include: paths, ...choice }).then(
      (done) => done && setForm(undefined),
    )
  }
  return (
    <div className="stack">
      {tasks && <TaskPicker mission={mission} chosen={tasks} onChange={setTasks} />}
      {form === undefined ? (
        <div className="buttons">
          <Button
            look={applied ? 'outline' : 'primary'}
            disabled={disabled || (tasks ? !isPick : applied || !isVerified || conflicts?.length !== 0)}
            onClick={() => void deliver({ type: 'apply', ...choice })}
          >
            {t('apply')}
          </Button>
          <Button disabled={disabled} onClick={() => setForm('branch')}>
            {t('apply.branch')}
          </Button>
          {accepted > 1 && (
            <Button onClick={() => setTasks(tasks ? undefined : [])}>{t(tasks ? 'pick.all' : 'pick')}</Button>
          )}
          <Button disabled={disabled} onClick={() => setForm('try')}>
            {t('try')}
          </Button>
          {state === 'completed' && (
            <Button
              disabled={disabled}
              title={t('sync.about')}
              onClick={() => void deliver({ type: 'decide', control: { action: 'sync' } })}
            >
              {t('sync')}
            </Button>
          )}
          <Button disabled={disabled || !mayUndo} onClick={() => void deliver({ type: 'undo' })}>
            {t('undo')}
          </Button>
          <span role="status" className="quiet">
            {delivery && <DeliveryStatus delivery={delivery} />}
          </span>
        </div>
      ) : (
        <form ref={focusFirstField} className="stack branch" onSubmit={submit}>
          {form === 'try' ? (
            <TextField label={t('try.command')} value={line} onChange={(text = '') => setLine(text)} />
          ) : (
            <>
              <TextField label={t('branch')} value={branch} onChange={(name = '') => setBranch(name)} />
              <ListField code label={t('branch.include')} value={include} onChange={setInclude} />
            </>
          )}
          <FormButtons
            label={t(form === 'try' ? 'try.run' : 'branch.create')}
            disabled={disabled}
            onCancel={() => setForm(undefined)}
          />
        </form>
      )}
      {busy && <RunningChecks mission={id} />}
      {!busy &&
        outcome &&
        (outcome.text.includes('\n') || last?.type === 'try' || last?.type === 'decide') && (
          <p
            className="banner text message"
            data-tone={outcome.exitCode || outcome.partial || outcome.unverified ? 'warn' : 'idle'}
          >
            {outcome.text}
          </p>
        )}
      <Faults faults={faults} />
      {failedCheck && (
        <div className="buttons">
          <Button disabled={disabled} onClick={() => void deliver({ ...failedCheck, check: false })}>
            {t('apply.unverified')}
          </Button>
        </div>
      )}
    </div>
  )
}
