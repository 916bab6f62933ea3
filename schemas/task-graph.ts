/** For each task, the tasks that it needs. */
export type Needs = readonly (readonly number[])[]

/**
 * The length of the longest chain of dependents from each task, itself included. It is zero if a cycle needs
 * it.
 */
export function chainLengths(needs: Needs): number[] {
  const waiting = needs.map(() => 0)
  for (const list of needs) for (const need of list) waiting[need]!++
  const lengths = needs.map(() => 1)
  const ends = [...waiting.keys()].filter((task) => waiting[task] === 0)
  for (const task of ends)
    for (const need of needs[task]!) {
      lengths[need] = Math.max(lengths[need]!, lengths[task]! + 1)
      if (--waiting[need]! === 0) ends.push(need)
    }
  return lengths.map((length, task) => (waiting[task] === 0 ? length : 0))
}

/** Cycles that share no task, each as a list in which every task needs the next. */
export function cyclesOf(needs: Needs): number[][] {
  const lengths = chainLengths(needs)
  // A task of length zero always has a dependent of length zero, so following those must lead into a cycle.
  const dependent = new Map<number, number>()
  needs.forEach((list, task) => {
    if (lengths[task] === 0) for (const need of list) dependent.set(need, task)
  })
  const seen = new Set<number>()
  const cycles: number[][] = []
  for (let task of dependent.keys()) {
    const path: number[] = []
    for (; !seen.has(task); task = dependent.get(task)!) {
      seen.add(task)
      path.push(task)
    }
    if (path.includes(task)) cycles.push(path.slice(path.indexOf(task)).reverse())
  }
  return cycles
}
