// The guards and actions that the task statechart names.
import { assertEvent, assign, emit, enqueueActions, setup } from 'xstate'
import { toAttempt, toMission, toQueue, toReview, toTask } from './messages.ts'
import type { Output, Rule, TaskCause, TaskEvent } from './messages.ts'
import { lifts, taskRemedies } from './remedies.ts'
import { bounds, mayReview, mayTakeOver, mayWrite } from './rules.ts'
import type { TaskContext } from './snapshot.ts'

const noEvidence = { green: null, verdict: null }

export const taskSetup = setup({
  types: { context: {} as TaskContext, events: {} as TaskEvent, emitted: {} as Output },
  guards: {
    hasNeeds: ({ context }) => context.needs > 0,
    mayWrite: ({ context, event }) => event.type === 'work' && mayWrite(context, event.job.member),
    mayReview: ({ context, event }) => event.type === 'review' && mayReview(context, event.job.member),
    mayTakeOver: ({ context, event }) =>
      event.type === 'handoff' && mayTakeOver(context, event.member, event.team),
    mayReassign: ({ context, event }) =>
      event.type === 'reassign' &&
      Math.max(event.author ?? 0, event.reviewer ?? 0) < event.team &&
      !context.authors.some((author) => author === event.reviewer),
    namesAuthor: ({ event }) => 'author' in event,
    namesReviewer: ({ event }) => 'reviewer' in event,
    isRemedy: ({ context, event }) => lifts(taskRemedies, context.cause, event.type),
    isUnchanged: ({ context, event }) => event.type === 'submit' && event.submission === context.rejected,
    isRaise: ({ context, event }) => event.type === 'raise_rework' && event.allowance > context.allowance,
    mayRework: ({ context }) => context.reworks < context.allowance,
    mayResolve: ({ context }) => context.conflicts < bounds.conflicts,
    mayTryAgain: ({ context }) => context.faults < bounds.faults,
    hasSubmission: ({ context }) => context.submission !== null,
    isRejected: ({ context }) => context.submission !== null && context.submission === context.rejected,
    isGreen: ({ context }) => context.green !== null,
    isReviewed: ({ context }) => context.reviewed,
    needsVerdict: ({ context }) => context.reviewed && context.verdict === null,
    hasReviewer: ({ context, event }) => 'team' in event && context.authors.length < event.team,
    isChallenged: ({ context }) => context.challenged,
  },
  actions: {
    open: assign(({ context, event }) => {
      assertEvent(event, 'open')
      const { index, needs, covers, allowance, reviewed, pins } = event
      return {
        place: { ...context.place, index },
        needs: needs.length,
        covers,
        allowance,
        reviewed,
        pins,
        ...pins,
      }
    }),
    inherit: assign(({ context, event }) => {
      assertEvent(event, 'inherit')
      return {
        place: { ...context.place, replaces: event.from },
        covers: [...new Set([...context.covers, ...event.covers])].sort((a, b) => a - b),
        dependents: [...context.dependents, ...event.dependents],
      }
    }),
    addCovers: assign(({ context, event }) => {
      assertEvent(event, 'steer')
      return { covers: [...context.covers, ...event.covers] }
    }),
    dropNeed: assign({ needs: ({ context }) => context.needs - 1 }),
    addDependent: assign(({ context, event }) => {
      assertEvent(event, 'watch')
      return { dependents: [...context.dependents, event.dependent] }
    }),
    answerWatch: emit(({ event }, news: 'met' | 'lost') => {
      assertEvent(event, 'watch')
      return toTask(event.dependent, { type: news })
    }),
    passWatch: emit(({ context, event }) => toTask(context.place.successor ?? context.place.index, event)),
    tellDependents: enqueueActions(({ context, enqueue }, news: 'met' | 'lost') => {
      for (const task of context.dependents) enqueue.emit({ ...toTask(task, { type: news }), optional: true })
      enqueue.assign({ dependents: [] })
    }),
    retireChain: enqueueActions(({ context, enqueue }) => {
      if (context.place.replaces !== null) enqueue.emit(toTask(context.place.replaces, { type: 'retire' }))
    }),
    passToSuccessor: enqueueActions(({ context: { place, covers, dependents }, event, enqueue }) => {
      assertEvent(event, 'replace')
      enqueue.emit(toTask(event.by, { type: 'inherit', from: place.index, covers, dependents }))
      enqueue.assign({ place: { ...place, successor: event.by }, dependents: [] })
    }),

    startAttempt: enqueueActions(({ context: { authors, reviewer, pins }, event, enqueue }) => {
      assertEvent(event, 'work')
      const author = event.job.member
      const unlessAuthor = (member: number | null) => (member === author ? null : member)
      enqueue.assign({
        author,
        authors: authors.includes(author) ? authors : [...authors, author].sort((a, b) => a - b),
        reviewer: unlessAuthor(reviewer),
        pins: { ...pins, reviewer: unlessAuthor(pins.reviewer) },
      })
      enqueue.emit(toAttempt(event.job.id, { type: 'open', job: event.job }))
    }),
    startReview: enqueueActions(({ context, event, enqueue }) => {
      assertEvent(event, 'review')
      const checked = context.green?.checked ?? false
      enqueue.assign({ reviewer: event.job.member })
      enqueue.emit(toReview(event.job.id, { type: 'open', job: event.job, checked }))
    }),
    run: emit(({ event }) => {
      assertEvent(event, 'check')
      return { type: 'run', job: event.job }
    }),
    dropJob: emit(({ context }) => toMission({ type: 'drop', task: context.place.index })),
    leaveQueue: emit(({ context }) => toQueue({ type: 'leave', task: context.place.index })),
    refuse: emit((_, rule: Rule) => ({ type: 'refuse', rule })),

    keepSubmission: assign(({ event }) => {
      assertEvent(event, 'submit')
      return { submission: event.submission, rejected: null, faults: 0 }
    }),
    keepGreen: assign(({ context, event }) => {
      assertEvent(event, 'green')
      return { green: { on: context.submission, checked: event.checked }, faults: 0 }
    }),
    keepVerdict: assign(({ context }) => ({
      verdict: { on: context.submission, by: context.reviewer },
      faults: 0,
    })),
    turnDown: assign(({ context }) => ({ rejected: context.submission, faults: 0, verdict: null })),
    countRework: assign({ reworks: ({ context }) => context.reworks + 1, submission: null, green: null }),
    countConflict: assign({ conflicts: ({ context }) => context.conflicts + 1 }),
    sendBack: assign({ submission: null, faults: 0, ...noEvidence }),
    countFault: assign({ faults: ({ context }) => context.faults + 1 }),
    forgetEvidence: assign({ rejected: null, ...noEvidence }),
    forgetVerdict: assign({ verdict: null }),
    // The answer may be that the objection was wrong, so the author may hand in the same work again.
    forgetRejection: assign({ rejected: null }),
    challenge: assign({ challenged: true }),
    settleChallenge: assign({ challenged: false }),

    freeAuthor: assign({ author: ({ context }) => context.pins.author }),
    freeReviewer: assign({ reviewer: ({ context }) => context.pins.reviewer }),
    handOff: assign({ author: ({ event }) => (event.type === 'handoff' ? event.member : null) }),
    pin: assign(({ context, event }) => {
      assertEvent(event, 'reassign')
      const { type: _, team: __, ...pin } = event
      return { ...pin, pins: { ...context.pins, ...pin } }
    }),
    raiseAllowance: assign(({ event }) =>
      event.type === 'raise_rework' ? { allowance: event.allowance } : {},
    ),

    block: enqueueActions(({ context, event, enqueue }, given: TaskCause | undefined) => {
      const cause = given ?? (event.type === 'raise' ? event.cause : 'member_failed')
      enqueue.assign({ cause })
      enqueue.emit({ type: 'notify', task: context.place.index, cause })
    }),
    unblock: assign(({ context }) => ({
      cause: null,
      faults: 0,
      conflicts: context.cause === 'conflicts_exhausted' ? 0 : context.conflicts,
      challenged: context.challenged && context.cause !== 'challenge_open',
    })),
    land: emit(({ context, event }) => {
      assertEvent(event, 'merged')
      return toMission({ type: 'accepted', head: event.head, covers: context.covers })
    }),
    withdraw: emit(toMission({ type: 'withdrawn' })),
  },
})
