import { useState } from 'react'
import type { Present } from './backend/protocol.ts'
import type { MemberView } from '../../actors/view/mission.ts'
import { duration } from './format.ts'
import { useClock, useKnown, usePanel } from './hooks.ts'
import { Block, Tag } from './parts.tsx'
import { Avatar } from './avatar.tsx'

/** A streaming model reports every few seconds, so a longer silence is shown as unconfirmed. */
const staleMs = 30_000

function Operation({ job: { signal, since, place, waiting } }: { job: NonNullable<MemberView['job']> }) {
  const { t, ui } = usePanel()
  const now = useClock()
  if (waiting && ui.online)
    return (
      <span className="line quiet">
        <span className="clip grow" title={waiting.message}>
          {t('waitsForProvider', { code: waiting.code })}
        </span>
        <span className="figure">{duration(now - waiting.since, ui.language)}</span>
      </span>
    )
  const operation = signal?.operation ?? ''
  const confirmed = ui.online && signal !== null && now - signal.seenAt < staleMs
  return (
    <span className="line quiet">
      {!confirmed && <Tag tone="warn">{t('unconfirmed')}</Tag>}
      <span className="clip grow" title={operation}>
        {place && `${place} · `}
        {operation === 'thinking' || operation === 'starting' ? t(operation) : <code>{operation}</code>}
      </span>
      <span className="figure">{duration(now - (signal?.since ?? since), ui.language)}</span>
    </span>
  )
}

interface MemberProps {
  member: MemberView
  conversation?: string
  onOpen?: (conversation: string) => void
}

function Member({ member: { name, role, specialist, model, job }, conversation, onOpen }: MemberProps) {
  const { t, ui } = usePanel()
  const known = useKnown(conversation)
  return (
    <button
      type="button"
      className="member"
      disabled={!known || !onOpen}
      aria-current={conversation !== undefined && conversation === ui.conversation}
      onClick={() => onOpen?.(conversation!)}
    >
      <Avatar name={name} />
      <span className="grow">
        <span className="spread">
          <span className="clip">
            <strong>{name}</strong>{' '}
            {job ? t(`job.${job.kind}`, { task: job.task }) : <span className="quiet">{t('free')}</span>}
          </span>
          <span className="quiet clip" title={model ?? undefined}>
            {[role, specialist, model?.slice(model.indexOf('/') + 1)].filter(Boolean).join(' · ')}
          </span>
        </span>
        {job && <Operation job={job} />}
      </span>
    </button>
  )
}

export function Members({ present: { mission, conversations } }: { present: Present }) {
  const { t, page } = usePanel()
  const [failed, setFailed] = useState(false)
  const { owner, members } = mission
  const ownerKnown = useKnown(owner)
  const open = (conversation: string) =>
    void page.openSubagent(owner!, conversation).then(
      () => setFailed(false),
      () => setFailed(true),
    )
  return (
    <Block title={t('members')}>
      <ul>
        {members.map((member) => (
          <li key={member.name}>
            <Member
              member={member}
              conversation={
                Object.hasOwn(conversations, member.name) ? conversations[member.name] : undefined
              }
              onOpen={ownerKnown ? open : undefined}
            />
          </li>
        ))}
      </ul>
      {failed && (
        <p role="alert" className="quiet">
          {t('noConversation')}
        </p>
      )}
    </Block>
  )
}
