import type { FeedEvent } from '../../actors/view/feed.ts'
import type { MissionCause, TaskCause } from '../../machines/messages.ts'
import { timeOf } from './format.ts'
import { usePanel } from './hooks.ts'
import type { Tone } from './parts.tsx'

const tones: Partial<Record<FeedEvent['kind'], Tone>> = {
  green: 'good',
  approved: 'good',
  merged: 'good',
  completed: 'good',
  red: 'bad',
  rejected: 'bad',
  conflict: 'bad',
  trouble: 'warn',
  blocked: 'warn',
  warning: 'warn',
  challenge: 'warn',
}

export function FeedItem({ event: { at, kind, task, member, detail } }: { event: FeedEvent }) {
  const { t } = usePanel()
  const about = kind === 'blocked' ? t(`cause.${detail as TaskCause | MissionCause}`) : detail
  return (
    <span className="feed-item" data-tone={tones[kind] ?? 'idle'}>
      <time className="quiet figure">{timeOf(at)}</time>
      <span className="clip" title={about}>
        {task && <strong>{task} </strong>}
        {t(`event.${kind}`, { name: member ?? '' })} {about && <span className="quiet">· {about}</span>}
      </span>
    </span>
  )
}

export const Feed = ({ events }: { events: FeedEvent[] }) => (
  <ol className="feed" tabIndex={0} aria-label={usePanel().t('feed')}>
    {events.map((event, index) => (
      <li key={index}>
        <FeedItem event={event} />
      </li>
    ))}
  </ol>
)
