// The accepted work, to read, to comment on and to take.
import { useState } from 'react'
import type { DiffChoice } from '../backend/protocol.ts'
import type { MissionView } from '../../../actors/view/mission.ts'
import { someOf } from '../../../support/text.ts'
import { Choice, Toggle } from '../fields.tsx'
import { usePanel, useQuery, useReadOnly } from '../hooks.ts'
import type { LineComment } from '../panel.ts'
import { Button, Faults, Rows, StateTag, Tag } from '../parts.tsx'
import { Delivery } from './delivery.tsx'
import { Diff } from './diff.tsx'
import { RevisionForm, useReview } from './revision.tsx'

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

/** Chooses among the results, once there is more than one. */
function Versions({
  mission: { results, state },
  choice,
  onChange,
}: {
  mission: MissionView
  choice: DiffChoice
  onChange: (choice: DiffChoice) => void
}) {
  const { t } = usePanel()
  const earlier = Array.from({ length: results - Number(state === 'completed') }, (_, at) => at + 1)
  if (earlier.length === 0) return null
  return (
    <div className="buttons versions">
      <Choice
        label={t('version')}
        placeholder={t('version.latest')}
        options={Object.fromEntries(earlier.map((number) => [number, t('version.number', { number })]))}
        value={choice.result?.toString()}
        onChange={(number) => onChange({ result: number === undefined ? number : Number(number) })}
      />
      {choice.result !== 1 && (
        <Toggle
          label={t('version.last')}
          value={choice.last}
          onChange={(last) => onChange({ ...choice, last })}
        />
      )}
    </div>
  )
}

export function Changes({ mission }: { mission: MissionView }) {
  const { t } = usePanel()
  const readOnly = useReadOnly()
  const { id, accepted, state, results, delivery } = mission
  const [choice, choose] = useState<DiffChoice>({})
  const version = `${accepted} ${results} ${state}`
  const { value, faults, refresh } = useQuery('changes', { mission: id, ...choice }, { version })
  const [review, keep] = useReview(id)
  const [picked, pick] = useState<string>()
  const { changes = [], conflicts = [] } = value ?? {}
  const path = changes.find((change) => change.path === picked)?.path ?? changes[0]?.path
  const mayRevise = state === 'completed' && !readOnly && choice.result === undefined
  const isCommented = (place: Pick<LineComment, 'line' | 'code'>) =>
    review?.comments.some(
      (each) => each.path === path && each.line === place.line && each.code === place.code,
    ) ?? false
  function comment(place: Pick<LineComment, 'line' | 'code'>): void {
    const { text = '', comments = [] } = review ?? {}
    if (!isCommented(place)) keep({ text, comments: [...comments, { ...place, path: path!, text: '' }] })
  }
  return (
    <>
      <Verdicts mission={mission} />
      <Faults faults={faults} />
      {accepted > 0 && state !== 'completed' && choice.result === undefined && (
        <p className="banner" data-tone="idle">
          {t('changes.partial')}
        </p>
      )}
      {conflicts.length > 0 && (delivery?.how !== 'applied' || delivery.behind) && (
        <p className="banner spread" data-tone="bad" role="alert">
          {t('conflicts', { files: someOf(conflicts) })}
          <Button onClick={refresh}>{t('conflicts.again')}</Button>
        </p>
      )}
      {accepted > 0 && !readOnly && (
        <Delivery mission={mission} result={choice.result} conflicts={value?.conflicts} onTried={refresh} />
      )}
      {mayRevise &&
        (review ? (
          <RevisionForm mission={id} review={review} />
        ) : (
          <div className="buttons">
            <Button onClick={() => keep({ text: '', comments: [] })}>{t('revise')}</Button>
            <span className="quiet">{t('revise.hint')}</span>
          </div>
        ))}
      <Versions mission={mission} choice={choice} onChange={choose} />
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
          <Diff
            key={path}
            mission={id}
            path={path}
            choice={choice}
            version={version}
            onComment={mayRevise ? comment : undefined}
            isCommented={isCommented}
          />
        </div>
      )}
    </>
  )
}
