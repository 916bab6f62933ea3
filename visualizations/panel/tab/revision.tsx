// Comments on lines of the diff, and on the whole, which go to the team as one revision.
import type { FormEvent } from 'react'
import { paragraphs } from '../../../support/text.ts'
import { TextField } from '../fields.tsx'
import { useCommands, usePanel } from '../hooks.ts'
import type { LineComment, Review } from '../panel.ts'
import { Button, Faults, RemoveButton } from '../parts.tsx'

export function useReview(mission: string) {
  const panel = usePanel()
  const keep = (review: Review | undefined) =>
    panel.set({ reviews: { ...panel.ui.reviews, [mission]: review } })
  return [panel.ui.reviews[mission], keep] as const
}

const commentText = ({ path, line, code, text }: LineComment) =>
  `${path}, ${code.startsWith('-') ? 'removed line' : 'line'} ${line}: ${text}\n> ${code.slice(1, 300)}`

export function RevisionForm({ mission, review }: { mission: string; review: Review }) {
  const { t } = usePanel()
  const [, keep] = useReview(mission)
  const { decide, disabled, faults } = useCommands(mission)
  const { text, comments } = review
  const reason = paragraphs(text.trim(), ...comments.filter((each) => each.text.trim()).map(commentText))
  function submit(event: FormEvent): void {
    event.preventDefault()
    void decide({ action: 'revise', reason }).then((done) => done && keep(undefined))
  }
  return (
    <form className="stack revision" aria-label={t('revise')} onSubmit={submit}>
      {comments.map((comment, index) => {
        const label = `${comment.path}:${comment.line}`
        return (
          <TextField
            key={label + comment.code}
            label={label}
            autoFocus={comment.text === ''}
            value={comment.text}
            onChange={(next = '') =>
              keep({ text, comments: comments.with(index, { ...comment, text: next }) })
            }
            mark={
              <RemoveButton
                label={label}
                onClick={() => keep({ text, comments: comments.toSpliced(index, 1) })}
              />
            }
          />
        )
      })}
      <TextField
        long
        label={t('revise.text')}
        placeholder={t('revise.hint')}
        value={text}
        onChange={(next = '') => keep({ comments, text: next })}
      />
      <Faults faults={faults} />
      <div className="buttons">
        <Button look="primary" type="submit" disabled={disabled || !reason}>
          {t('revise.send')}
        </Button>
        <Button onClick={() => keep(undefined)}>{t('discard')}</Button>
      </div>
    </form>
  )
}
