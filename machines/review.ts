import { assign, emit, setup } from 'xstate'
import type { Output, ReviewEvent } from './messages.ts'
import type { TurnContext } from './snapshot.ts'
import { finishing, hasWorked, jobEffect, noJob } from './turn.ts'

const abandoned = '#review.abandoned'

/** One reviewer's look at one submission. Prose is never a verdict. */
export const reviewMachine = setup({
  types: {
    context: {} as TurnContext & { checked: boolean },
    events: {} as ReviewEvent,
    emitted: {} as Output,
  },
  guards: {
    hasWorked,
    hasBasis: ({ context, event }) => context.checked || (event.type === 'accept' && event.backed),
  },
  actions: {
    open: assign(({ event }) => (event.type === 'open' ? { job: event.job, checked: event.checked } : {})),
    run: emit(({ context }) => jobEffect(context, 'run')),
    nudge: emit(({ context }) => jobEffect(context, 'nudge')),
    endTurn: emit(({ context }) => jobEffect(context, 'halt')),
    report: emit(({ context }, type: 'accept' | 'reject' | 'fault') => finishing(context, { type })),
    reportObstacle: emit(({ context, event }) =>
      finishing(context, event.type === 'raise' ? event : { type: 'fault' }),
    ),
    askForEvidence: emit({ type: 'refuse', rule: 'review_evidence_required' }),
  },
}).createMachine({
  id: 'review',
  context: { job: noJob, checked: false },
  initial: 'new',
  states: {
    new: { on: { open: { target: 'live', actions: ['open', 'run'] } } },
    live: {
      initial: 'reading',
      on: {
        accept: [{ guard: 'hasBasis', target: 'accepted' }, { actions: 'askForEvidence' }],
        reject: 'rejected',
        raise: 'raised',
        fail: 'abandoned',
        halt: 'halted',
      },
      states: {
        reading: { on: { silent: { target: 'nudged', actions: 'nudge' } } },
        nudged: {
          description: 'Reminded to give a verdict',
          on: { silent: [{ guard: 'hasWorked', target: 'nudgedTwice', actions: 'nudge' }, abandoned] },
        },
        nudgedTwice: {
          on: { silent: [{ guard: 'hasWorked', target: 'nudgedThrice', actions: 'nudge' }, abandoned] },
        },
        nudgedThrice: { on: { silent: abandoned } },
      },
    },
    accepted: { type: 'final', entry: { type: 'report', params: 'accept' } },
    rejected: { type: 'final', entry: { type: 'report', params: 'reject' } },
    raised: { type: 'final', entry: ['endTurn', 'reportObstacle'] },
    abandoned: { type: 'final', entry: ['endTurn', { type: 'report', params: 'fault' }] },
    halted: { type: 'final' },
  },
})
