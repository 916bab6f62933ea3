import { uniformInt } from 'pure-rand/distribution/uniformInt'
import { xoroshiro128plus } from 'pure-rand/generator/xoroshiro128plus'
import type { Needs } from '../schemas/task-graph.ts'
import { range } from './measure.ts'

/** Gives whole numbers from 0 up to, but not including, the argument. */
export function seeded(seed: number): (below: number) => number {
  const generator = xoroshiro128plus(seed)
  return (below) => uniformInt(generator, 0, below - 1)
}

export const shapes = {
  apart: (size) => range(size).map(() => []),
  chain: (size) => range(size).map((task) => (task === 0 ? [] : [task - 1])),
  /** One task, all the others after it, and one that needs them all. */
  fan: (size) => range(size).map((task) => (task === 0 ? [] : task < size - 1 ? [0] : range(task))),
  random(size) {
    const random = seeded(size)
    return range(size).map((task) => [...new Set(range(task < 8 ? 0 : random(3)).map(() => random(task)))])
  },
} satisfies Record<string, (size: number) => Needs>

export type Shape = keyof typeof shapes

/** The shortest of many list schedules in which only the members take time. */
export function idealMs(
  needs: Needs,
  durations: readonly [work: number, review: number][],
  members: number,
): number {
  const random = seeded(1)
  const schedule = () => {
    const priority = needs.map(() => random(1000))
    const free = range(members).map(() => 0)
    const [worked, reviewed]: [number[], number[]] = [[], []]
    for (let left = 2 * needs.length; left > 0; left--) {
      const first = Math.min(...free)
      const readyAt = (task: number) =>
        task in reviewed
          ? Infinity
          : Math.max(
              first,
              worked[task] ?? Math.max(0, ...needs[task]!.map((need) => reviewed[need] ?? Infinity)),
            )
      const task = range(needs.length).reduce((best, each) =>
        (readyAt(each) - readyAt(best) || priority[each]! - priority[best]!) < 0 ? each : best,
      )
      const stage = task in worked ? 1 : 0
      const end = readyAt(task) + durations[task]![stage]
      free[free.indexOf(first)] = end
      ;(stage === 0 ? worked : reviewed)[task] = end
    }
    return Math.max(...free)
  }
  return Math.min(...range(1000).map(schedule))
}
