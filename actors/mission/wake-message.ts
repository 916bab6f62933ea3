import { limits } from '../../schemas/limits.ts'
import { bullets, clip, lines, paragraphs } from '../../support/text.ts'
import type { Remedy } from '../../machines/remedies.ts'
import type { Notice } from '../runtime/records.ts'
import type { State } from '../runtime/state.ts'
import { noticeView } from '../view/notices.ts'
import { completion, headingOf, isSelfExplanatory } from './closing.ts'

/** Remedies are explained here, because every request would pay for them in the description of `swarm_control`. */
const usages: Record<Remedy, string> = {
  retry: 'retry: go on as it is',
  answer: 'answer: put the answer in reason',
  raise_rework: 'raise_rework: one more round, or changes {maxRework}; reason reaches the author',
  raise_budget: 'raise_budget: changes {tokens, steps, minutes or usd}, the new limit',
  uphold: 'uphold: send it back to its author',
  add_member: 'add_member: changes {name?, role?}',
  add: 'add: changes {tasks: [...]}, as in a plan',
  amend:
    'amend: changes {objective, acceptance, checks, scope, outputs}; with no task, {checks, setup, teardown, checkMinutes}. A list replaces the old one',
  replace: 'replace: start afresh; changes holds the task fields that differ',
  cancel: 'cancel: drop the task',
}

/** The notices as text, decisions first, and the remedies that they offer. */
function described(state: State, notices: readonly Notice[]) {
  const views = notices
    .filter((notice) => notice.kind !== 'mission' || notice.cause !== 'completed')
    .map((notice) => noticeView(state, notice))
  const listed = views.sort((a, b) => b.actions.length - a.actions.length).slice(0, 12)
  const body = listed.map(({ code, message, task, actions }) =>
    lines(
      `[${code}] ${clip(message, limits.replyChars / listed.length)}`,
      actions.length > 0 && `Actions${task === null ? '' : ` for task "${task}"`}: ${actions.join(', ')}`,
    ),
  )
  const more = views.length > listed.length && `${views.length - listed.length} more: see swarm_observe.`
  return { text: paragraphs(...body, more), offered: [...new Set(listed.flatMap(({ actions }) => actions))] }
}

/** The message stands alone, because the primary's history may have been compacted. */
export function wakeMessage(state: State, notices: readonly Notice[]): string {
  const { text, offered } = described(state, notices)
  if (state.row.state === 'completed')
    return paragraphs(
      completion(state),
      text,
      `The user's files are unchanged. Give the user the answer, and tell them that "/agent-swarm apply" or "muster apply ${state.row.id}" brings any files into their project. Call no tool.`,
    )
  return paragraphs(
    `${headingOf(state)} needs a decision.`,
    text,
    bullets(
      'Decide with swarm_control {action, task, reason, changes}, then end your turn. Ask the user instead where only they can know, and before you raise a limit that they set.',
      offered.map((action) => usages[action]),
    ),
  )
}

/** Takes the place of `wakeMessage` where the primary would have nothing to add. */
export const closingNote = (state: State, notices: readonly Notice[]): string | false =>
  isSelfExplanatory(state) &&
  paragraphs(
    `Mission ${state.row.id} is complete. Take its result with /agent-swarm apply`,
    completion(state),
    described(state, notices).text,
    'The result is not in the project until it is applied. To have it changed, say so here or use /agent-swarm revise.',
  )
