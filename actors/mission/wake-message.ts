import { limits } from '../../schemas/limits.ts'
import { bullets, clip, counted, firstLine, lines, paragraphs } from '../../support/text.ts'
import type { Remedy } from '../../machines/remedies.ts'
import type { Notice } from '../runtime/records.ts'
import type { State } from '../runtime/state.ts'
import { flagLine } from '../view/evidence.ts'
import { noticeView } from '../view/notices.ts'
import { usageLine } from '../view/text.ts'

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

function completion({ ledger, row }: State): string {
  const { accepted, final, usage } = ledger
  const listed = accepted.slice(-20)
  const flags = accepted.flatMap(({ rounds }) => rounds.at(-1)?.flags ?? [])
  const basis = final?.length
    ? `${counted(final.length, 'check')} green on the result`
    : 'on review, as there are no checks'
  return paragraphs(
    `It is complete: ${counted(accepted.length, 'task')} accepted, ${basis}. ${usageLine(usage)}.`,
    bullets(
      'What the authors wrote when they submitted:',
      listed.map(
        ({ spec, rounds }) => `${spec.id}: ${clip(rounds.at(-1)?.summary ?? '', 8000 / listed.length)}`,
      ),
    ),
    bullets(
      'Changes to tests, checks, dependencies and interfaces, which the reviewers saw:',
      flags.slice(0, 10).map(flagLine),
    ),
    `The user's files are unchanged. Tell the user briefly what was done, and that "/agent-swarm apply" or "muster apply ${row.id}" brings it into their project. Call no tool.`,
  )
}

/** The message stands alone, because the primary's history may have been compacted. */
export function wakeMessage(state: State, notices: readonly Notice[]): string {
  const { id, goal } = state.row
  const heading = `Muster mission ${id} ("${firstLine(goal)}")`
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
  if (state.row.state === 'completed') return paragraphs(`${heading}. ${completion(state)}`, ...body, more)
  const offered = [...new Set(listed.flatMap(({ actions }) => actions))]
  return paragraphs(
    `${heading} needs a decision.`,
    ...body,
    more,
    bullets(
      'Decide with swarm_control {action, task, reason, changes}, then end your turn. Ask the user instead where only they can know, and before you raise a limit that they set.',
      offered.map((action) => usages[action]),
    ),
  )
}
