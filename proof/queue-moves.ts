// The inputs of the merge queue that name several tasks.
import { missionIn, taskIn, unmerged, type World } from '../machines/invariants/witness.ts'
import type { Job, Result } from '../machines/messages.ts'
import { ahead } from '../machines/rules.ts'
import { stateOf, type QueueContext } from '../machines/snapshot.ts'

/** Up to this many tasks, every choice is offered. Past it there are too many, and the likely ones are. */
const mostForAll = 4

const tasksIn = (world: World) => [...Array(missionIn(world)!.record.tasks).keys()]
const queueIn = (world: World) =>
  (world('queue')?.snapshot.context ?? { line: [], turns: [], deferred: [] }) as QueueContext

/** Every list of some of these, in every order. */
const orders = (tasks: readonly number[]): number[][] =>
  tasks.flatMap((first) =>
    [[], ...orders(tasks.filter((task) => task !== first))].map((rest) => [first, ...rest]),
  )

/** What may be offered as the tasks ahead of this one in a merge. */
export function groupsFor(world: World, task: number): number[][] {
  const others = tasksIn(world).filter((other) => other !== task)
  if (others.length < mostForAll) return orders(others)
  const line = ahead(queueIn(world).line, task)
  const approved = others.filter((other) => stateOf(taskIn(world, other).snapshot) === 'approved')
  return [[...line], [...line, ...approved]].filter(({ length }) => length > 0)
}

/** What a merge job can find out about any task of its group. */
export function resultsForOthers(world: World, job: Job): Extract<Result, { type: 'conflict' | 'defer' }>[] {
  const group = unmerged(world, job)
  if (group.length === 0) return []
  const all = tasksIn(world)
  const others = all.length <= mostForAll ? all : [...group.slice(0, 2), ...queueIn(world).turns.slice(0, 2)]
  return group.flatMap((task) => [
    ...(task === job.task ? [] : [{ type: 'conflict', task } as const]),
    ...others.map((behind) => ({ type: 'defer', task, behind }) as const),
  ])
}
