import parseDiff from 'parse-diff'
import { useMemo } from 'react'
import { usePanel, useQuery } from '../hooks.ts'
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

const linesOf = (patch: string): Line[] =>
  parseDiff(patch)
    .flatMap(({ chunks }) => chunks)
    .flatMap(({ content, changes }): Line[] => [{ type: 'hunk', content }, ...changes.map(lineOf)])

/** `version` changes when the accepted work does. */
export function Diff({ mission, path, version }: { mission: string; path: string; version: number }) {
  const { t } = usePanel()
  const { value, faults } = useQuery('diff', { mission, path }, { version })
  const lines = useMemo(() => linesOf(value?.patch ?? ''), [value?.patch])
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
      <Rows label={t('diff', { path })} items={lines} height={20} className="lines">
        {({ type, content, before, after }) => (
          <code data-type={type}>
            <span>{before}</span>
            <span>{after}</span>
            {content}
          </code>
        )}
      </Rows>
    </div>
  )
}
