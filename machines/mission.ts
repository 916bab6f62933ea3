import { and, assertEvent, assign, emit, enqueueActions, not, setup } from 'xstate'
import { ending, halting, isFree, withJob } from './jobs.ts'
import {
  toQueue,
  toTask,
  type MissionCause,
  type MissionEvent,
  type NewTask,
  type Output,
  type TaskEvent,
} from './messages.ts'
import { lifts, missionRemedies } from './remedies.ts'
import { bounds, wholeAgain } from './rules.ts'
import type { MissionContext } from './snapshot.ts'

function newTasks(event: MissionEvent): NewTask[] {
  assertEvent(event, ['launch', 'add', 'propose', 'replace', 'refuted', 'steer', 'revise', 'sync'])
  if (event.type === 'replace') return [event.by]
  if (event.type === 'refuted') return event.repair ? [event.repair] : []
  return event.type === 'sync' ? event.tasks.map((task) => ({ ...task, covers: [wholeAgain] })) : event.tasks
}

const remedy = { guard: 'isRemedy', target: 'settled' } as const
const checkAgain = { target: 'settled', actions: 'interruptJobs' } as const
const sync = ['reopen', 'moveHead', 'openTasks'] as const
const block = (cause: MissionCause) => ({ type: 'block', params: cause }) as const

/** Owns the team, the jobs that run and the head. Every job starts and ends here. */
export const missionMachine = setup({
  types: { context: {} as MissionContext, events: {} as MissionEvent, emitted: {} as Output },
  guards: {
    hasOpenTasks: ({ context }) => context.open > 0,
    lacksCover: ({ context }) => context.uncovered.length > 0 || context.head === null,
    hasHead: ({ context }) => context.head !== null,
    isVerification: ({ event }) => event.type === 'dispatch' && event.job.kind === 'verify',
    hasRoom: ({ context, event }) => {
      assertEvent(event, 'dispatch')
      const { task, member } = event.job
      return member === null ? !context.live.some((job) => job.task === task) : isFree(context, member)
    },
    isLive: ({ context, event }) => 'job' in event && context.live.some(({ id }) => id === event.job),
    isHead: ({ context, event }) => event.type === 'verified' && event.head === context.head,
    mayRepair: ({ context, event }) =>
      event.type === 'refuted' && event.repair !== null && context.repairs < bounds.repairs,
    mayTryAgain: ({ context }) => context.faults < bounds.faults,
    isRemedy: ({ context, event }) => lifts(missionRemedies, context.cause, event.type),
    mayPropose: ({ context }) => context.proposals < bounds.proposals,
  },
  actions: {
    launch: assign(({ event }) => {
      assertEvent(event, 'launch')
      return { team: event.team, uncovered: Array.from({ length: event.criteria }, (_, index) => index) }
    }),
    openTasks: enqueueActions(({ context, event, enqueue }) => {
      const tasks = newTasks(event)
      tasks.forEach((task, offset) => {
        const index = context.tasks + offset
        enqueue.emit(toTask(index, { type: 'open', index, ...task }))
      })
      tasks.forEach(({ needs }, offset) => {
        for (const need of needs)
          enqueue.emit(toTask(need, { type: 'watch', dependent: context.tasks + offset }))
      })
      enqueue.assign({ tasks: context.tasks + tasks.length, open: context.open + tasks.length })
      enqueue.emit({ type: 'open', tasks: tasks.length })
    }),
    replaceTask: emit(({ context, event }) => {
      assertEvent(event, 'replace')
      return toTask(event.task, { type: 'replace', by: context.tasks - 1 })
    }),
    passDecision: emit(({ context: { team }, event }) => {
      assertEvent(event, 'decide')
      return toTask(event.task, { ...event.decision, team })
    }),
    passChallenge: emit(({ event }) => {
      assertEvent(event, 'challenge')
      return toTask(event.task, { type: 'challenge' })
    }),
    addCriterion: assign(({ context: { uncovered }, event }) => {
      assertEvent(event, 'steer')
      return { uncovered: [...uncovered, event.criterion] }
    }),
    steerTasks: enqueueActions(({ context, event, enqueue }) => {
      assertEvent(event, 'steer')
      const { criterion, only, coveredBy } = event
      if (coveredBy !== null) enqueue.emit(toTask(coveredBy, { type: 'steer', covers: [criterion] }))
      // A task that has ended does not take it.
      for (const task of only === null ? Array(context.tasks).keys() : [only])
        if (task !== coveredBy)
          enqueue.emit({ ...toTask(task, { type: 'steer', covers: [] }), optional: true })
    }),
    reopen: assign({ repairs: 0, faults: 0 }),
    moveHead: assign(({ context, event }) => {
      assertEvent(event, 'sync')
      const others = context.uncovered.filter((criterion) => criterion !== wholeAgain)
      return { head: event.head, uncovered: event.tasks.length > 0 ? [...others, wholeAgain] : others }
    }),
    startJob: enqueueActions(({ context, event, enqueue }) => {
      assertEvent(event, 'dispatch')
      const { job } = event
      enqueue.assign({ live: withJob(context.live, job) })
      if (job.kind === 'verify') enqueue.emit({ type: 'run', job })
      else if (job.kind === 'merge') enqueue.emit(toQueue({ type: 'merge', job }))
      else enqueue.emit(toTask(job.task, { type: job.kind, job } as TaskEvent))
    }),
    endJob: enqueueActions(({ context, event, enqueue }) => {
      assertEvent(event, ['finish', 'verified', 'refuted', 'unverified'])
      const { kind, task = null } = context.live.find(({ id }) => id === event.job) ?? {}
      enqueue.assign({ live: context.live.filter(({ id }) => id !== event.job) })
      enqueue.emit(ending(event.job, event.type === 'finish' && event.result.type === 'fault'))
      if (event.type !== 'finish' || task === null) return
      const result = { ...event.result, team: context.team }
      enqueue.emit(kind === 'merge' ? toQueue({ task, ...result }) : toTask(task, result))
    }),
    dropJob: enqueueActions(({ context, event, enqueue }) => {
      assertEvent(event, 'drop')
      for (const output of context.live.filter(({ task }) => task === event.task).flatMap(halting))
        enqueue.emit(output)
      enqueue.assign({ live: context.live.filter(({ task }) => task !== event.task) })
    }),
    interruptJobs: enqueueActions(({ context, enqueue }) => {
      for (const job of context.live) {
        for (const output of halting(job)) enqueue.emit(output)
        if (job.task !== null && job.kind !== 'merge') enqueue.emit(toTask(job.task, { type: 'interrupt' }))
      }
      enqueue.emit({ ...toQueue({ type: 'interrupt' }), optional: true })
      enqueue.assign({ live: [] })
    }),
    advanceHead: assign(({ context, event }) => {
      assertEvent(event, 'accepted')
      const uncovered = context.uncovered.filter((criterion) => !event.covers.includes(criterion))
      return { head: event.head, uncovered }
    }),
    closeTask: assign({ open: ({ context }) => context.open - 1 }),
    addMember: assign({ team: ({ context }) => context.team + 1 }),
    countProposal: assign({ proposals: ({ context }) => context.proposals + 1 }),
    countRepair: assign({ repairs: ({ context }) => context.repairs + 1 }),
    countFault: assign({ faults: ({ context }) => context.faults + 1 }),
    keepVerified: assign({ verified: ({ event }) => (event.type === 'verified' ? event.head : null) }),
    block: enqueueActions(({ enqueue }, cause: MissionCause) => {
      enqueue.assign({ cause })
      enqueue.emit({ type: 'notify', task: null, cause })
    }),
    unblock: assign({ cause: null, faults: 0 }),
    announce: emit({ type: 'notify', task: null, cause: 'completed' }),
    close: emit({ type: 'close' }),
  },
}).createMachine({
  id: 'mission',
  // Should two eventless transitions ever chase each other, the step throws instead of hanging the host.
  options: { maxIterations: 20 },
  context: {
    team: 0,
    tasks: 0,
    open: 0,
    uncovered: [],
    live: [],
    head: null,
    verified: null,
    repairs: 0,
    proposals: 0,
    faults: 0,
    cause: null,
  },
  initial: 'draft',
  states: {
    draft: {
      on: { launch: { target: 'active', actions: ['launch', 'openTasks'] }, stop: 'stopped' },
    },
    active: {
      initial: 'running',
      on: {
        add: { actions: 'openTasks' },
        steer: { actions: ['addCriterion', 'steerTasks', 'openTasks'] },
        replace: { actions: ['openTasks', 'replaceTask'] },
        decide: { actions: 'passDecision' },
        add_member: { actions: 'addMember' },
        drop: { actions: 'dropJob' },
        withdrawn: { actions: 'closeTask' },
        stop: { target: 'stopped', actions: 'interruptJobs' },
      },
      states: {
        running: {
          initial: 'working',
          on: {
            pause: { target: 'paused', actions: 'interruptJobs' },
            exhaust: { target: 'outOfBudget', actions: ['interruptJobs', block('budget_exhausted')] },
          },
          states: {
            working: {
              description: 'Jobs start and end',
              always: { guard: not('hasOpenTasks'), target: 'settled' },
              on: {
                dispatch: { guard: and([not('isVerification'), 'hasRoom']), actions: 'startJob' },
                finish: { guard: 'isLive', actions: 'endJob' },
                accepted: { actions: ['advanceHead', 'closeTask'] },
                propose: { guard: 'mayPropose', actions: ['countProposal', 'openTasks'] },
                challenge: { actions: 'passChallenge' },
                restart: { actions: 'interruptJobs' },
              },
            },
            settled: {
              description: 'No task is open. That alone completes nothing.',
              always: [
                { guard: 'hasOpenTasks', target: 'working' },
                { guard: 'lacksCover', target: 'blocked', actions: block('criteria_uncovered') },
              ],
              on: { dispatch: { guard: 'isVerification', target: 'verifying', actions: 'startJob' } },
            },
            verifying: {
              description: 'Every check runs on the head',
              always: { guard: 'hasOpenTasks', target: 'working', actions: 'interruptJobs' },
              on: {
                verified: {
                  guard: and(['isLive', 'isHead']),
                  target: '#mission.completed',
                  actions: ['endJob', 'keepVerified'],
                },
                refuted: [
                  {
                    guard: and(['isLive', 'mayRepair']),
                    target: 'working',
                    actions: ['endJob', 'countRepair', 'openTasks'],
                  },
                  { guard: 'isLive', target: 'blocked', actions: ['endJob', block('check_failing')] },
                ],
                unverified: [
                  {
                    guard: and(['isLive', 'mayTryAgain']),
                    target: 'settled',
                    actions: ['endJob', 'countFault'],
                  },
                  { guard: 'isLive', target: 'blocked', actions: ['endJob', block('check_faulted')] },
                ],
                retry: checkAgain,
                amend: checkAgain,
                restart: checkAgain,
              },
            },
            blocked: {
              description: 'Waits for the owner',
              exit: 'unblock',
              always: { guard: 'hasOpenTasks', target: 'working' },
              on: {
                retry: 'settled',
                amend: remedy,
                resume: remedy,
                sync: { guard: 'hasHead', target: 'settled', actions: sync },
              },
            },
          },
        },
        paused: {
          description: 'Nothing runs',
          on: { resume: 'running' },
        },
        outOfBudget: {
          description: 'Nothing runs',
          exit: 'unblock',
          on: { raise_budget: 'running' },
        },
      },
    },
    completed: {
      description: 'The head is a verified result',
      entry: ['announce', 'close'],
      on: {
        revise: { target: 'active', actions: ['reopen', 'openTasks'] },
        sync: { target: 'active', actions: sync },
      },
    },
    stopped: { type: 'final', entry: 'close' },
  },
})
