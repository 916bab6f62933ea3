import type { MissionView, Usage } from '../../actors/view/mission.ts'
import { measuredOf } from '../../support/measured-usage.ts'
import { count, dollars, duration } from './format.ts'
import { usePanel } from './hooks.ts'
import { Block } from './parts.tsx'

const columns = ['input', 'cached', 'output', 'requests'] as const

export function UsageTable({ mission }: { mission: MissionView }) {
  const { usage, primaryUsage, budget, minutes, owner } = mission
  const { t, ui } = usePanel()
  const figure = (value: number) => count(value, ui.language)
  const time = (value: number) => duration(value * 60_000, ui.language)
  const measured = measuredOf(usage)
  const rows: ['team' | 'primary', Pick<Usage, (typeof columns)[number]>][] = [['team', measured]]
  if (owner) rows.push(['primary', primaryUsage])
  const limits = [
    ['tokens', usage.tokens, figure],
    ['steps', usage.requests, figure],
    ['minutes', minutes, time],
    ['usd', usage.usd ?? 0, dollars],
  ] as const
  return (
    <Block
      title={t('usage')}
      aside={[measured.usd ? dollars(measured.usd) : '', time(minutes)].filter(Boolean).join(' · ')}
    >
      <table className="usage">
        <thead>
          <tr>
            <td />
            {columns.map((column) => (
              <th key={column} scope="col">
                {t(`usage.${column}`)}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map(([who, used]) => (
            <tr key={who}>
              <th scope="row">{t(`usage.${who}`)}</th>
              {columns.map((column) => (
                <td key={column}>{figure(used[column])}</td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
      {limits.map(([unit, spent, shown]) => {
        const limit = budget[unit]
        return limit === undefined ? null : (
          <p key={unit} className="spread quiet">
            <span>{t('budgetOf', { unit: t(unit === 'minutes' ? 'run.time' : `budget.${unit}`) })}</span>
            <span className="figure">
              {shown(spent)} / {shown(limit)}
            </span>
          </p>
        )
      })}
      {usage.unknown > 0 && (
        <p className="quiet">
          {t('usage.unknown', { count: usage.unknown, tokens: figure(usage.tokens - measured.tokens) })}
        </p>
      )}
    </Block>
  )
}
