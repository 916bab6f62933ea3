import { and, assertEvent, assign, enqueueActions, not, setup } from 'xstate'
import { groupOf, toMission, toTask, type Output, type QueueEvent, type TaskEvent } from './messages.ts'
import { mayWait } from './rules.ts'
import type { QueueContext } from './snapshot.ts'

function taskOf(event: QueueEvent): number {
  assertEvent(event, ['merged', 'red', 'conflict', 'defer', 'fault', 'leave'])
  return event.task
}

const through = (line: number[], event: QueueEvent) => line.slice(0, line.indexOf(taskOf(event)) + 1)
const isDue = (context: QueueContext, { task, behind }: QueueContext['deferred'][number]) =>
  !mayWait(context, task, behind)

/** Ends the task's merge job, if it has one, and tells it why. */
const release = (task: number, event: TaskEvent): Output[] => [
  toMission({ type: 'drop', task }),
  toTask(task, event),
]

const takeOut = ['cutBehind', 'removeLast'] as const
const suspect = { target: '.bisecting', actions: 'cutBehind' } as const

/**
 * Approved work on its way to the head. A merge job checks the line from its start to the job's own task, and
 * several may run at once. Whatever stands behind a task that leaves was checked with that task, so it starts over.
 */
export const queueMachine = setup({
  types: { context: {} as QueueContext, events: {} as QueueEvent, emitted: {} as Output },
  guards: {
    isEmpty: ({ context }) => context.line.length === 0,
    followsLine: ({ context: { line }, event }) =>
      event.type === 'merge' && groupOf(event.job).every((task, place) => task === (line[place] ?? task)),
    isAlone: ({ event }) => event.type === 'merge' && groupOf(event.job).length === 1,
    isShorter: ({ context, event }) =>
      event.type === 'merge' && groupOf(event.job).length < context.line.length,
    isInLine: ({ context, event }) => context.line.includes(taskOf(event)),
    isFirst: ({ context, event }) => context.line[0] === taskOf(event),
    mayWait: ({ context, event }) => event.type === 'defer' && mayWait(context, event.task, event.behind),
    hasDue: ({ context }) => context.deferred.some((each) => isDue(context, each)),
  },
  actions: {
    start: enqueueActions(({ context: { line }, event, enqueue }) => {
      assertEvent(event, 'merge')
      const joining = groupOf(event.job).slice(line.length)
      enqueue.assign({ line: [...line, ...joining] })
      for (const task of joining) enqueue.emit(toTask(task, { type: 'merge' }))
      enqueue.emit({ type: 'run', job: event.job })
    }),
    land: enqueueActions(({ context: { line, turns }, event, enqueue }) => {
      assertEvent(event, 'merged')
      const landed = through(line, event)
      enqueue.assign({
        line: line.slice(landed.length),
        turns: turns.filter((task) => !landed.includes(task)),
      })
      for (const output of landed.flatMap((task) => release(task, event))) enqueue.emit(output)
    }),
    cutBehind: enqueueActions(({ context: { line }, event, enqueue }) => {
      const kept = through(line, event)
      enqueue.assign({ line: kept })
      for (const task of line.slice(kept.length))
        for (const output of release(task, { type: 'interrupt' })) enqueue.emit(output)
    }),
    removeLast: enqueueActions(({ context, event, enqueue }) => {
      enqueue.assign({ line: context.line.slice(0, -1) })
      enqueue.emit(toMission({ type: 'drop', task: taskOf(event) }))
    }),
    passResult: enqueueActions(({ event, enqueue }) => {
      assertEvent(event, ['conflict', 'fault'])
      enqueue.emit(toTask(event.task, event))
    }),
    giveTurn: assign({ turns: ({ context, event }) => [...new Set([...context.turns, taskOf(event)])] }),
    defer: assign(({ context, event }) => {
      assertEvent(event, 'defer')
      const { task, behind } = event
      return { deferred: [...context.deferred, { task, behind }].sort((a, b) => a.task - b.task) }
    }),
    wake: enqueueActions(({ context, enqueue }) => {
      const due = context.deferred.filter((each) => isDue(context, each))
      enqueue.assign({ deferred: context.deferred.filter((each) => !due.includes(each)) })
      for (const { task } of due) enqueue.emit(toTask(task, { type: 'interrupt' }))
    }),
    forget: assign(({ context: { turns, deferred }, event }) => ({
      turns: turns.filter((task) => task !== taskOf(event)),
      deferred: deferred.filter(({ task }) => task !== taskOf(event)),
    })),
    clear: enqueueActions(({ context, enqueue }) => {
      enqueue.assign({ line: [] })
      for (const task of context.line) enqueue.emit(toTask(task, { type: 'interrupt' }))
    }),
  },
}).createMachine({
  id: 'queue',
  options: { maxIterations: 20 },
  context: { line: [], turns: [], deferred: [] },
  initial: 'open',
  states: {
    open: {
      initial: 'empty',
      always: { guard: 'hasDue', actions: 'wake' },
      on: {
        leave: [
          { guard: 'isInLine', target: '.busy', actions: [...takeOut, 'forget'] },
          { actions: 'forget' },
        ],
      },
      states: {
        empty: { on: { merge: { target: 'busy', actions: 'start' } } },
        busy: {
          initial: 'checking',
          always: { guard: 'isEmpty', target: 'empty' },
          on: {
            merged: { actions: 'land' },
            red: { guard: not('isFirst'), ...suspect },
            fault: [{ guard: 'isFirst', target: '.checking', actions: [...takeOut, 'passResult'] }, suspect],
            conflict: { target: '.checking', actions: [...takeOut, 'giveTurn', 'passResult'] },
            defer: { guard: 'mayWait', target: '.checking', actions: [...takeOut, 'defer'] },
            interrupt: { actions: 'clear' },
          },
          states: {
            checking: {
              description: 'Groups are checked ahead of their turn',
              on: { merge: { guard: 'followsLine', actions: 'start' } },
            },
            bisecting: {
              description: 'The whole line is red, so its shorter starts are checked',
              on: {
                merge: [
                  { guard: and(['followsLine', 'isShorter']), actions: 'start' },
                  // All that was ahead of it has landed, so this job judges the task itself.
                  { guard: and(['followsLine', 'isAlone']), actions: 'start' },
                ],
              },
            },
          },
        },
      },
    },
  },
})
