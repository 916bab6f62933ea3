import parseDiff from 'parse-diff'
import { useMemo } from 'react'
import type { DiffChoice } from '../backend/protocol.ts'
import { usePanel, useQuery } from '../hooks.ts'
import type { LineComment } from '../panel.ts'
import { Faults, Rows } from '../parts.tsx'

interface Line {
  type: 'hunk' | 'normal' | 'add' | 'del'
  content: string
  before?: number
  after?: number
}

function lineOf(change: parseDiff.Change): Line {
  const { type, content } = change
  if (content.startsWith('\\')) return { type: 'hunk', content } // Git notes a missing last line break.
  if (change.type === 'normal') return { type, content, before: change.ln1, after: change.ln2 }
  return { type, content, [type === 'add' ? 'after' : 'before']: change.ln }
}

const linesOf = (patch: string, withNames: boolean): Line[] =>
  parseDiff(patch).flatMap(({ chunks, from, to, deleted }): Line[] => [
    ...(withNames ? [{ type: 'hunk', content: (deleted ? from : to) ?? '' } as const] : []),
    ...chunks.flatMap(({ content, changes }): Line[] => [{ type: 'hunk', content }, ...changes.map(lineOf)]),
  ])

type Place = Pick<LineComment, 'line' | 'code'>

interface LinesProps {
  label: string
  lines: Line[]
  /** Makes the line numbers buttons. */
  onComment?: ((place: Place) => void) | undefined
  isCommented?: (place: Place) => boolean
}

export const useLines = (patch = '', withNames = false): Line[] =>
  useMemo(() => linesOf(patch, withNames), [patch, withNames])

export function DiffLines({ label, lines, onComment, isCommented }: LinesProps) {
  const { t } = usePanel()
  return (
    <Rows label={label} items={lines} height={20} className="lines">
      {({ type, content, before, after }) => {
        const place = { line: after ?? before ?? 0, code: content }
        const numbers = (
          <>
            <span>{before}</span>
            <span>{after}</span>
          </>
        )
        return (
          <code data-type={type} data-commented={isCommented?.(place)}>
            {onComment && type !== 'hunk' ? (
              <button
                type="button"
                aria-label={t(type === 'del' ? 'comment.onOld' : 'comment.on', { line: place.line })}
                onClick={() => onComment(place)}
              >
                {numbers}
              </button>
            ) : (
              numbers
            )}
            {content}
          </code>
        )
      }}
    </Rows>
  )
}

interface DiffProps extends Pick<LinesProps, 'onComment' | 'isCommented'> {
  mission: string
  path: string
  choice: DiffChoice
  /** It changes when the accepted work does. */
  version: string
}

export function Diff({ mission, path, choice, version, ...commenting }: DiffProps) {
  const { t } = usePanel()
  const { value, faults } = useQuery('diff', { mission, path, ...choice }, { version })
  const lines = useLines(value?.patch)
  const total = (type: Line['type']) => lines.filter((line) => line.type === type).length
  return (
    <div className="diff">
      <header className="line">
        <code className="clip grow">{path}</code>
        {value && (
          <span className="quiet figure">
            +{total('add')} −{total('del')}
          </span>
        )}
      </header>
      <Faults faults={faults} />
      {value?.cut && (
        <p className="banner" data-tone="warn">
          {t('diff.cut')}
        </p>
      )}
      {value && lines.length === 0 && <p className="empty quiet">{t('diff.none')}</p>}
      <DiffLines label={t('diff', { path })} lines={lines} {...commenting} />
    </div>
  )
}
