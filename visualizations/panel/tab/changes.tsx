// The accepted work, and the ways to take it.
import { useState, type FormEvent } from 'react'
import type { PanelCommand } from '../backend/protocol.ts'
import type { MissionView } from '../../../actors/view/mission.ts'
import { someOf } from '../../../support/text.ts'
import { focusFirstField, FormButtons, TextField } from '../fields.tsx'
import { useCommands, usePanel, useQuery, useReadOnly } from '../hooks.ts'
import { Button, Faults, Rows, StateTag, Tag } from '../parts.tsx'
import { Diff } from './diff.tsx'

function Verdicts({ mission: { criteria, checks } }: { mission: MissionView }) {
  const { t } = usePanel()
  return (
    <ul className="verdicts" aria-label={t('final')}>
      {criteria.map(({ id, text, met }) => (
        <li key={id}>
          <Tag tone={met ? 'good' : 'idle'}>{t(met ? 'criterion.met' : 'criterion.open')}</Tag> {text}
        </li>
      ))}
      {checks.map(({ command, before, after }) => (
        <li key={command}>
          {after ? <StateTag state={after} /> : <Tag>{t('final.pending')}</Tag>} <code>{command}</code>{' '}
          {before === 'red' && <span className="quiet">{t('final.redBefore')}</span>}
        </li>
      ))}
    </ul>
  )
}

/** `conflicts` is unset until they are known. */
function Delivery({
  mission,
  conflicts,
  onTried,
}: {
  mission: MissionView
  conflicts?: string[]
  onTried: () => void
}) {
  const { t } = usePanel()
  const { id, state, delivery } = mission
  const { send, disabled, faults, outcome } = useCommands(id)
  const [branch, setBranch] = useState<string>()
  const deliver = (command: PanelCommand) => send(command).finally(onTried)
  const applied = delivery?.how === 'applied'
  function create(event: FormEvent): void {
    event.preventDefault()
    void deliver({ type: 'branch', name: branch! }).then((done) => done && setBranch(undefined))
  }
  return (
    <div className="stack">
      {branch === undefined ? (
        <div className="buttons">
          <Button
            look={applied ? 'outline' : 'primary'}
            disabled={disabled || applied || state !== 'completed' || conflicts?.length !== 0}
            onClick={() => void deliver({ type: 'apply' })}
          >
            {t('apply')}
          </Button>
          <Button disabled={disabled} onClick={() => setBranch(`muster/${id}`)}>
            {t('apply.branch')}
          </Button>
          <Button
            disabled={disabled || !delivery || delivery.how === 'undone'}
            onClick={() => void deliver({ type: 'undo' })}
          >
            {t('undo')}
          </Button>
          <span role="status" className="quiet">
            {delivery && t(`delivery.${delivery.how}`, delivery)}
          </span>
        </div>
      ) : (
        <form ref={focusFirstField} className="stack branch" onSubmit={create}>
          <TextField label={t('branch')} value={branch} onChange={(name = '') => setBranch(name)} />
          <FormButtons label={t('branch.create')} disabled={disabled} onCancel={() => setBranch(undefined)} />
        </form>
      )}
      {outcome?.text.includes('\n') && (
        <p className="banner text" data-tone="warn">
          {outcome.text}
        </p>
      )}
      <Faults faults={faults} />
    </div>
  )
}

export function Changes({ mission }: { mission: MissionView }) {
  const { t } = usePanel()
  const readOnly = useReadOnly()
  const { id, accepted, state } = mission
  const { value, faults, refresh } = useQuery('changes', { mission: id }, { version: accepted })
  const [picked, pick] = useState<string>()
  const { changes = [], conflicts = [] } = value ?? {}
  const path = changes.find((change) => change.path === picked)?.path ?? changes[0]?.path
  return (
    <>
      <Verdicts mission={mission} />
      <Faults faults={faults} />
      {accepted > 0 && state !== 'completed' && (
        <p className="banner" data-tone="idle">
          {t('changes.partial')}
        </p>
      )}
      {conflicts.length > 0 && mission.delivery?.how !== 'applied' && (
        <p className="banner spread" data-tone="bad" role="alert">
          {t('conflicts', { files: someOf(conflicts) })}
          <Button onClick={refresh}>{t('conflicts.again')}</Button>
        </p>
      )}
      {accepted > 0 && !readOnly && (
        <Delivery mission={mission} conflicts={value?.conflicts} onTried={refresh} />
      )}
      {value && path === undefined && <p className="empty quiet">{t('changes.none')}</p>}
      {path !== undefined && (
        <div className="changes">
          <Rows label={t('files')} items={changes} height={32} className="files">
            {(change) => (
              <button
                type="button"
                className="line"
                title={change.path}
                aria-current={change.path === path}
                onClick={() => pick(change.path)}
              >
                <code className="clip grow">{change.path}</code>
                {conflicts.includes(change.path) ? (
                  <Tag tone="bad">{t('conflict')}</Tag>
                ) : (
                  <span className="quiet figure">{t(`change.${change.status}`)}</span>
                )}
              </button>
            )}
          </Rows>
          <Diff key={path} mission={id} path={path} version={accepted} />
        </div>
      )}
    </>
  )
}
