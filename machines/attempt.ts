import { assertEvent, assign, emit, setup } from 'xstate'
import type { AttemptEvent, Output } from './messages.ts'
import type { TurnContext } from './snapshot.ts'
import { finishing, hasWorked, jobEffect, noJob } from './turn.ts'

const abandoned = '#attempt.abandoned'

/** One try at a task, by an author or an agent of a run. Once it is over, nothing that its member sends counts. */
export const attemptMachine = setup({
  types: { context: {} as TurnContext, events: {} as AttemptEvent, emitted: {} as Output },
  guards: { hasWorked },
  actions: {
    open: assign(({ event }) => (event.type === 'open' ? { job: event.job } : {})),
    run: emit(({ context }) => jobEffect(context, 'run')),
    nudge: emit(({ context }) => jobEffect(context, 'nudge')),
    keepWork: emit(({ context }) => jobEffect(context, 'halt')),
    report: emit(({ context, event }) => {
      assertEvent(event, ['submit', 'handoff', 'raise'])
      return finishing(context, event)
    }),
    reportFault: emit(({ context }) => finishing(context, { type: 'fault' })),
  },
}).createMachine({
  id: 'attempt',
  context: { job: noJob },
  initial: 'new',
  states: {
    new: { on: { open: { target: 'live', actions: ['open', 'run'] } } },
    live: {
      initial: 'working',
      on: { submit: 'submitted', handoff: 'handedOff', raise: 'raised', fail: 'abandoned', halt: 'halted' },
      states: {
        working: { on: { silent: { target: 'nudged', actions: 'nudge' } } },
        nudged: {
          description: 'Reminded to submit',
          on: { silent: [{ guard: 'hasWorked', target: 'nudgedTwice', actions: 'nudge' }, abandoned] },
        },
        nudgedTwice: {
          on: { silent: [{ guard: 'hasWorked', target: 'nudgedThrice', actions: 'nudge' }, abandoned] },
        },
        nudgedThrice: { on: { silent: abandoned } },
      },
    },
    submitted: { type: 'final', entry: 'report' },
    handedOff: { type: 'final', entry: ['keepWork', 'report'] },
    raised: { type: 'final', entry: ['keepWork', 'report'] },
    abandoned: { type: 'final', entry: ['keepWork', 'reportFault'] },
    halted: { type: 'final' },
  },
})
