import { refusal } from '../../support/refusal.ts'
import type { Settings } from '../../schemas/settings.ts'
import type { Account } from '../ports/host.ts'
import { totalOf } from '../runtime/usage.ts'

/** A shorter reply cannot hold a plan. */
const leastOutput = 256

/** Holds one turn of the terminal's planner to its budget. A planner has no mission yet whose journal could. */
export function plannerAccount({ tokens, steps }: Settings['plannerBudget']): Account {
  /** What each request has cost, or else the most that it can. */
  const costs: number[] = []
  return {
    async reserve({ inputBound, maxOutput, flexible }) {
      const spent = costs.reduce((sum, cost) => sum + cost, 0)
      const output = Math.min(maxOutput, tokens - spent - inputBound)
      const made = costs.filter((cost) => cost > 0).length
      if (made < steps && output >= (flexible ? Math.min(leastOutput, maxOutput) : maxOutput))
        return { id: costs.push(inputBound + output) - 1, maxOutput: output }
      throw refusal(
        'planner_budget_exhausted',
        `The planner has used ${made} of ${steps} requests and ${spent} of ${tokens} tokens, and the next request does not fit.`,
        'Give a narrower goal, or raise plannerBudget in the config.',
      )
    },
    async settle(grant, used) {
      if (used) costs[grant] = totalOf(used)
    },
  }
}
