// What goes on right now. It is polled, since a check's every line would otherwise redraw the whole panel.
import { useEffect, useRef } from 'react'
import { duration } from '../format.ts'
import { useClock, usePanel, useQuery } from '../hooks.ts'
import { Block } from '../parts.tsx'
import { DiffLines, useLines } from './diff.tsx'

const useTick = (ms: number) => Math.floor(useClock() / ms)

export function RunningChecks({ mission }: { mission: string }) {
  const { t, ui } = usePanel()
  const { value } = useQuery('live', { mission }, { version: useTick(1000) })
  return value?.checks.map(({ command, since, lastLine }, index) => (
    <p key={index} className="line quiet" role="status">
      <span className="clip grow">
        {t('live.check')} <code>{command}</code> {lastLine}
      </span>
      <span className="figure">{duration(Date.now() - since, ui.language)}</span>
    </p>
  ))
}

/** One task's tool calls and check output, among that of the mission's own checks, and its diff so far. */
export function Live({ mission, task }: { mission: string; task: string }) {
  const { t } = usePanel()
  const { value } = useQuery('live', { mission, task }, { version: useTick(1000) })
  const { value: work } = useQuery('work', { mission, task }, { version: useTick(2000) })
  const lines = value?.lines ?? []
  const diff = useLines(work?.patch, true)
  const log = useRef<HTMLPreElement>(null)
  const follows = useRef(true)
  const latest = lines.at(-1)?.seq
  useEffect(() => {
    if (follows.current) log.current?.scrollTo(0, log.current.scrollHeight)
  }, [latest])
  if (lines.length === 0 && !work?.patch) return null
  return (
    <Block title={t('live', { task })}>
      <div className="live">
        <pre
          ref={log}
          tabIndex={0}
          aria-label={t('live.log')}
          onScroll={({ currentTarget: { scrollTop, clientHeight, scrollHeight } }) =>
            (follows.current = scrollTop + clientHeight >= scrollHeight - 4)
          }
        >
          {lines
            .map(({ kind, source, text }) => (kind === 'tool' ? `${source}: ${text}` : `  ${text}`))
            .join('\n')}
        </pre>
        <DiffLines label={t('live.diff')} lines={diff} />
      </div>
    </Block>
  )
}
