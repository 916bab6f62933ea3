import type { Receipt, RunView } from '../../../actors/view/runs.ts'
import type { Usage } from '../../../actors/view/mission.ts'
import { count, dollars, duration, timeOf } from '../format.ts'
import { usePanel, useQuery } from '../hooks.ts'
import { Faults, StateTag } from '../parts.tsx'

function Spent({ usage }: { usage: Usage | null }) {
  const { t, ui } = usePanel()
  if (!usage) return t('unknown')
  return `${usage.unknown > 0 ? '≤ ' : ''}${count(usage.tokens, ui.language)}${usage.usd ? ` · ${dollars(usage.usd)}` : ''}`
}

function Row({ receipt }: { receipt: Receipt }) {
  const { t, ui } = usePanel()
  const { member, specialist, backend, route, switches, ms, usage, outcome, reason } = receipt
  return (
    <tr>
      <td>
        {member} {specialist !== member && <span className="quiet">{specialist}</span>}
      </td>
      <td>
        {route ? `${route.provider}/${route.model}` : backend}
        {switches.map(({ from, code }, index) => (
          <p key={index} className="quiet">
            {t('run.switched', { route: `${from.provider}/${from.model}`, code })}
          </p>
        ))}
      </td>
      <td>{ms === null ? '–' : duration(ms, ui.language)}</td>
      <td>{ms === null ? '–' : <Spent usage={usage} />}</td>
      <td>
        <StateTag state={outcome} />
        {reason && <p className="quiet text">{reason.message}</p>}
      </td>
    </tr>
  )
}

function Run({ run: { title, strategy, state, reason, startedAt, result, receipts } }: { run: RunView }) {
  const { t } = usePanel()
  return (
    <article className="card">
      <header className="line">
        <h3 className="clip">{title}</h3>
        <code className="quiet grow">{strategy}</code>
        <time className="quiet figure">{timeOf(startedAt)}</time>
        <StateTag state={state} />
      </header>
      {reason && <p className="quiet text">{reason.message}</p>}
      <table className="receipts">
        <thead>
          <tr>
            {(['run.member', 'run.route', 'run.time', 'budget.tokens', 'run.outcome'] as const).map(
              (word) => (
                <th key={word} scope="col">
                  {t(word)}
                </th>
              ),
            )}
          </tr>
        </thead>
        <tbody>
          {receipts.map((receipt) => (
            <Row key={receipt.task} receipt={receipt} />
          ))}
        </tbody>
      </table>
      {result && (
        <details>
          <summary>{t('run.result')}</summary>
          <p className="message" tabIndex={0}>
            {result}
          </p>
        </details>
      )}
    </article>
  )
}

/** The delegations and strategy runs of this conversation. */
export function Receipts() {
  const { t, ui } = usePanel()
  const { value, faults } = useQuery('runs', { owner: ui.owner ?? '' }, { live: true })
  return (
    <>
      <Faults faults={faults} />
      {value?.length === 0 && <p className="empty quiet">{t('runs.none')}</p>}
      {value?.map((run) => (
        <Run key={run.id} run={run} />
      ))}
    </>
  )
}
