import { useEffect, useRef } from 'react'
import type { TaskState } from '../../../machines/snapshot.ts'
import { highlightState } from '../../graph/highlight.ts'
import { usePanel, useQuery } from '../hooks.ts'
import { Block, Faults } from '../parts.tsx'

/** The host draws it from the task machine alone, so no text of a user or a model is in this markup. */
export function Chart({ state }: { state: TaskState }) {
  const { t } = usePanel()
  const { value: svg, faults } = useQuery('chart', {})
  const frame = useRef<HTMLDivElement>(null)
  useEffect(() => {
    const outer = frame.current?.getBoundingClientRect()
    const inner = frame.current?.querySelector('[aria-current]')?.getBoundingClientRect()
    if (outer && inner)
      frame.current?.scrollBy(0, inner.top + inner.height / 2 - (outer.top + outer.height / 2))
  }, [svg, state])
  return (
    <Block title={t('chart')} aside={<code>{state}</code>}>
      <Faults faults={faults} />
      <div ref={frame} className="chart" role="img" aria-label={t('chart.at', { state })} tabIndex={0}>
        <div aria-hidden dangerouslySetInnerHTML={{ __html: highlightState(svg ?? '', state) }} />
      </div>
    </Block>
  )
}
