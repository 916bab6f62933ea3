// The task graph, with its history, and the chosen task.
import { useState } from 'react'
import type { Moment, Present } from '../backend/protocol.ts'
import { FeedItem } from '../feed.tsx'
import { usePanel, useQuery } from '../hooks.ts'
import { Button, Faults, StateTag, Tag, toneOf } from '../parts.tsx'
import { Chart } from './chart.tsx'
import { Evidence } from './evidence.tsx'
import { Graph } from './graph.tsx'
import { Live } from './live.tsx'

interface HistoryProps {
  steps: number
  /** The step is undefined while the present is shown. */
  step: number | undefined
  moment: Moment
  onChange: (step: number | undefined) => void
}

function History({ steps, step, moment: { mission, feed }, onChange }: HistoryProps) {
  const [event] = feed
  const { t } = usePanel()
  const place = t('history.step', { step: step ?? steps, steps })
  return (
    <div className="history">
      <div className="line">
        <input
          className="grow"
          type="range"
          min={1}
          max={steps}
          value={step ?? steps}
          aria-label={t('history')}
          aria-valuetext={place}
          onChange={({ target }) => onChange(target.valueAsNumber < steps ? target.valueAsNumber : undefined)}
        />
        {step === undefined ? (
          <Tag tone="busy">{t('history.live')}</Tag>
        ) : (
          <Button onClick={() => onChange(undefined)}>{t('history.return')}</Button>
        )}
      </div>
      <div className="spread">
        <span className="grow">{event && <FeedItem event={event} />}</span>
        {step !== undefined && <StateTag state={mission.state} />}
        <span className="quiet figure">{place}</span>
      </div>
    </div>
  )
}

export function Tasks({ present }: { present: Present }) {
  const { t, ui } = usePanel()
  const [step, setStep] = useState<number>()
  const { id, tasks } = present.mission
  const past = useQuery('moment', step === undefined ? null : { mission: id, step })
  const moment = (step !== undefined && past.value) || present
  // The default task is chosen once, so that the evidence does not change while the user reads it.
  const [first] = useState(
    () => (tasks.find(({ state }) => ['warn', 'busy'].includes(toneOf(state))) ?? tasks[0])?.id,
  )
  const chosen = tasks.some((task) => task.id === ui.task) ? ui.task : first
  const evidence = useQuery('evidence', chosen === undefined ? null : { mission: id, task: chosen, step }, {
    live: step === undefined,
  })
  return (
    <>
      <div className="board">
        <Graph tasks={moment.mission.tasks} chosen={chosen} />
        <History steps={present.steps} step={step} moment={moment} onChange={setStep} />
      </div>
      <Faults faults={past.faults ?? evidence.faults} />
      {chosen !== undefined && step === undefined && present.mission.state === 'running' && (
        <Live key={chosen} mission={id} task={chosen} />
      )}
      {evidence.value === null && <p className="quiet">{t('absent')}</p>}
      {evidence.value && (
        <div className="chosen">
          <Evidence task={evidence.value} />
          <Chart state={evidence.value.state} />
        </div>
      )}
    </>
  )
}
