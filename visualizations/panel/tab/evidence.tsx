import type { CheckResult, RoundView, TaskEvidence } from '../../../actors/view/mission.ts'
import { someOf } from '../../../support/text.ts'
import { duration, timeOf } from '../format.ts'
import { usePanel } from '../hooks.ts'
import { StateTag, Tag } from '../parts.tsx'
import { Avatar } from '../avatar.tsx'
import { Assignees } from '../task-row.tsx'

const failFirstTones = { evidence: 'good', 'no evidence': 'warn', inconclusive: 'idle' } as const

function Check({ check }: { check: CheckResult }) {
  const { command, outcome, output, ms, excused, original, failFirst, flaky } = check
  const { t, ui } = usePanel()
  return (
    <details className="check" open={outcome !== 'green' && !excused}>
      <summary>
        <StateTag state={outcome} /> <code>{command}</code>{' '}
        <span className="quiet">{duration(ms, ui.language)}</span> {excused && <Tag>{t('excused')}</Tag>}
        {flaky && <Tag tone="warn">{t('flaky')}</Tag>}
        {failFirst && <Tag tone={failFirstTones[failFirst]}>{t(`failFirst.${failFirst}`)}</Tag>}
        {original && <span className="quiet">{t('original', { files: someOf(original) })}</span>}
      </summary>
      <pre className="text" tabIndex={0}>
        {output.trim() || t('noOutput')}
      </pre>
    </details>
  )
}

const Checks = ({ checks }: { checks: CheckResult[] }) =>
  checks.map((check, index) => <Check key={index} check={check} />)

function Listed({ title, items }: { title: string; items: string[] }) {
  if (items.length === 0) return null
  return (
    <div>
      <span className="label">{title}</span>
      <ul className="bullets">
        {items.map((item, index) => (
          <li key={index} className="text">
            {item}
          </li>
        ))}
      </ul>
    </div>
  )
}

function Round({ round, number }: { round: RoundView; number: number }) {
  const { t } = usePanel()
  const { at, author, summary, changes, checks, flags, verdict, conflict } = round
  const accepted = verdict?.verdict === 'accept'
  return (
    <article className="card">
      <header className="line">
        <Avatar name={author} />
        <h4 className="grow">{t('round', { number, name: author })}</h4>
        <time className="quiet figure">{timeOf(at)}</time>
      </header>
      <p className="text">{summary}</p>
      <code className="quiet text">{someOf(changes.map(({ path }) => path))}</code>
      {flags.map(({ kind, subject }, index) => (
        <p key={index}>
          <Tag tone="warn">{t(`flag.${kind}`)}</Tag> <code>{subject}</code>
        </p>
      ))}
      <Checks checks={checks} />
      {verdict && (
        <div className="verdict">
          <p className="text">
            <Tag tone={accepted ? 'good' : 'bad'}>
              {t(accepted ? 'event.approved' : 'event.rejected', { name: verdict.by })}
            </Tag>{' '}
            {verdict.reason}
          </p>
          <Listed title={t('claims')} items={verdict.claims} />
        </div>
      )}
      {conflict && (
        <div className="verdict">
          <Tag tone="bad">{t('conflict')}</Tag> <code>{someOf(conflict.files)}</code>
          <Checks checks={conflict.checks} />
        </div>
      )}
    </article>
  )
}

export function Evidence({ task }: { task: TaskEvidence }) {
  const { t } = usePanel()
  const { id, state, spec, criteria, basis, rounds, findings, notes } = task
  const found = findings.map(({ by, text, challenges }) =>
    [
      `${by}: ${text}`,
      ...challenges.map((each) => `${t('event.challenge', { name: each.by })}: ${each.text}`),
    ].join('\n'),
  )
  return (
    <section className="stack evidence" aria-label={t('evidence')}>
      <header className="buttons">
        <h2>{id}</h2>
        <StateTag state={state} />
        {basis && <span className="quiet">{t(`basis.${basis}`)}</span>}
      </header>
      <p className="quiet">
        <Assignees task={task} />
      </p>
      <p className="message" tabIndex={0}>
        {spec.objective}
      </p>
      <Listed title={t('field.criteria')} items={[...criteria, ...spec.acceptance]} />
      {rounds.length === 0 && <p className="quiet">{t('evidence.none')}</p>}
      {rounds.map((round, index) => <Round key={index} round={round} number={index + 1} />).reverse()}
      <Listed title={t('findings')} items={found} />
      <Listed title={t('notes')} items={notes} />
    </section>
  )
}
