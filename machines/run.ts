import { and, assertEvent, assign, emit, enqueueActions, setup } from 'xstate'
import { ending, halting, isFree, withJob } from './jobs.ts'
import { toAttempt, type MemberJob, type Output, type RunCause, type RunEvent } from './messages.ts'
import { readyTasks, stageOf } from './rules.ts'
import type { RunContext } from './snapshot.ts'

const end = (fate: 'done' | 'excused' | 'failed') => ({ type: 'endJob', params: fate }) as const
const rest = (cause: RunCause) => ['interruptJobs', { type: 'tell', params: cause }] as const

/** The place in `agents` of the agent whose job ends. Only a live attempt reports that, so the job is live. */
function agentOf({ live, agents }: RunContext, event: RunEvent): number {
  assertEvent(event, 'finish')
  return (live.find(({ id }) => id === event.job)?.task ?? 0) % agents.length
}

/** A delegation, or a strategy's stages. Each agent has one task, whose result nobody checks, reviews or merges. */
export const runMachine = setup({
  types: { context: {} as RunContext, events: {} as RunEvent, emitted: {} as Output },
  guards: {
    mayStart: ({ context, event }) =>
      event.type === 'dispatch' &&
      event.job.kind === 'delegate' &&
      isFree(context, event.job.member) &&
      readyTasks(context).includes(event.job.task),
    isResult: ({ event }) => event.type === 'finish' && event.result.type === 'submit',
    hasSpare({ context, event }) {
      const { first, count, spare } = stageOf(context.stages, agentOf(context, event))
      return context.agents.slice(first, first + count).filter((agent) => agent === 'excused').length < spare
    },
    isOverspent: ({ event }) =>
      event.type === 'finish' &&
      event.result.type === 'raise' &&
      event.result.cause === 'task_budget_exhausted',
    isHeld: ({ context }) => context.held,
    hasReady: ({ context }) => readyTasks(context).length > 0,
    isThrough: ({ context }) => !context.agents.includes('open'),
    hasMilestones: ({ context }) => context.milestones !== null,
    isMet: ({ event }) => event.type === 'advance' && event.met,
    mayAdvance: ({ context }) => context.milestone < (context.milestones ?? 0),
  },
  actions: {
    launch: assign(({ event }) => {
      assertEvent(event, 'launch')
      return { team: event.team, stages: event.stages, milestones: event.milestones }
    }),
    openMilestone: enqueueActions(({ context: { stages, milestone }, enqueue }) => {
      const agents = stages.flatMap(({ count }) => Array<'open'>(count).fill('open'))
      enqueue.assign({ agents, milestone: milestone + 1 })
      enqueue.emit({ type: 'open', tasks: agents.length })
    }),
    startJob: enqueueActions(({ context, event, enqueue }) => {
      assertEvent(event, 'dispatch')
      enqueue.assign({ live: withJob(context.live, event.job) })
      enqueue.emit(toAttempt(event.job.id, { type: 'open', job: event.job as MemberJob }))
    }),
    endJob: enqueueActions(({ context, event, enqueue }, fate: 'done' | 'excused' | 'failed') => {
      assertEvent(event, 'finish')
      const live = context.live.filter(({ id }) => id !== event.job)
      const agent = agentOf(context, event)
      enqueue.assign(
        fate === 'failed' ? { live, failed: agent } : { live, agents: context.agents.with(agent, fate) },
      )
      enqueue.emit(ending(event.job, fate !== 'done'))
    }),
    interruptJobs: enqueueActions(({ context, enqueue }) => {
      for (const output of context.live.flatMap(halting)) enqueue.emit(output)
      enqueue.assign({ live: [] })
    }),
    hold: assign({ held: true }),
    release: assign({ held: false }),
    tell: enqueueActions(({ enqueue }, cause: RunCause) => {
      enqueue.assign({ cause })
      enqueue.emit({ type: 'notify', task: null, cause })
    }),
    forgetCause: assign({ cause: null, failed: null }),
    announce: emit({ type: 'notify', task: null, cause: 'completed' }),
  },
}).createMachine({
  id: 'run',
  options: { maxIterations: 20 },
  context: {
    team: 0,
    stages: [],
    milestones: null,
    milestone: 0,
    agents: [],
    live: [],
    held: false,
    cause: null,
    failed: null,
  },
  initial: 'new',
  states: {
    new: { on: { launch: { target: 'active', actions: ['launch', 'openMilestone'] } } },
    active: {
      initial: 'running',
      on: { cancel: { target: 'cancelled', actions: ['interruptJobs', 'forgetCause'] } },
      states: {
        running: {
          initial: 'working',
          on: {
            hold: { actions: 'hold' },
            pause: { target: 'paused', actions: 'interruptJobs' },
            exhaust: { target: '#run.failed', actions: rest('budget_exhausted') },
          },
          states: {
            working: {
              description: 'Agents start and end, stage by stage',
              always: [
                { guard: and(['isThrough', 'hasMilestones']), target: 'judging' },
                { guard: 'isThrough', target: '#run.completed' },
                {
                  guard: and(['isHeld', 'hasReady']),
                  target: '#run.active.paused',
                  actions: ['release', ...rest('held')],
                },
              ],
              on: {
                dispatch: { guard: 'mayStart', actions: 'startJob' },
                finish: [
                  { guard: 'isResult', actions: end('done') },
                  { guard: 'hasSpare', actions: end('excused') },
                  {
                    guard: 'isOverspent',
                    target: '#run.failed',
                    actions: [end('failed'), ...rest('agent_failed')],
                  },
                  { target: '#run.active.blocked', actions: [end('failed'), ...rest('agent_failed')] },
                ],
                restart: { actions: 'interruptJobs' },
              },
            },
            judging: {
              description: 'A milestone has ended, and its verifier has reported',
              on: {
                advance: [
                  { guard: 'isMet', target: '#run.completed' },
                  { guard: 'mayAdvance', target: 'working', actions: 'openMilestone' },
                  { target: '#run.failed', actions: rest('milestones_exhausted') },
                ],
              },
            },
          },
        },
        paused: {
          description: 'Nothing runs',
          on: { resume: { target: 'running', actions: 'forgetCause' } },
        },
        blocked: {
          description: 'An agent failed, and its stage cannot do without it',
          on: { resume: { target: 'running', actions: 'forgetCause' } },
        },
      },
    },
    completed: { type: 'final', entry: 'announce' },
    failed: { type: 'final' },
    cancelled: { type: 'final' },
  },
})
