// Which group the merge queue checks next. It is policy only: the queue's statechart may refuse.
import { stateOf, type QueueContext, type Snapshot } from '../../machines/snapshot.ts'

/** A group of this size is worth a slot that a submission is waiting for. */
const fullGroup = 8
/** A task that must wait its turn sends those behind it back to wait again, so not too many join at once. */
const mostJoining = 32

export interface Outlook {
  queue: Snapshot<QueueContext> | undefined
  /** The tasks at which the running merge jobs end. */
  running: readonly number[]
  /** The tasks that may join the line, best first. */
  approved: readonly number[]
  /** A check could start now, and keep no submission waiting. */
  hasSlot: boolean
  /** Other work may still be approved. */
  expectsMore: boolean
  isNeeded: (task: number) => boolean
}

/** Halves the longest stretch of a red line that no job tells apart. With many slots, all its starts run at once. */
function bisection(line: readonly number[], running: readonly number[]): number[] | undefined {
  const ends = [0, ...running.map((task) => line.indexOf(task) + 1).sort((a, b) => a - b), line.length]
  const stretches = ends.slice(1).map((end, at) => ({ start: ends[at]!, length: end - ends[at]! }))
  const { start, length } = stretches.reduce((longest, each) =>
    each.length > longest.length ? each : longest,
  )
  if (length > 1) return line.slice(0, start + (length >> 1))
  return running.length === 0 ? [...line] : undefined
}

/** Work gathers while a group is checked, unless its landing is what the mission waits for. */
export function nextGroup(outlook: Outlook): number[] | undefined {
  const { queue, running, approved, hasSlot, expectsMore, isNeeded } = outlook
  const line = queue?.context.line ?? []
  const isIdle = running.length === 0
  if (queue && stateOf(queue) === 'bisecting') return isIdle || hasSlot ? bisection(line, running) : undefined
  const group = [...line, ...approved.slice(0, mostJoining)]
  const unchecked = group.slice(line.findLastIndex((task) => running.includes(task)) + 1)
  if (unchecked.length === 0) return undefined
  const isUrgent = !expectsMore || unchecked.some(isNeeded)
  const goes = isIdle ? hasSlot || isUrgent || unchecked.length >= fullGroup : hasSlot && isUrgent
  return goes ? group : undefined
}
