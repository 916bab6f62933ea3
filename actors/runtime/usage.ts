import type { Budget } from '../../schemas/budget.ts'
import type { Fault } from '../../support/refusal.ts'
import type { Prices } from '../../schemas/settings.ts'
import type { Route, Tokens } from '../ports/host.ts'

export interface Usage extends Tokens {
  /** Input, cached and output together. */
  tokens: number
  requests: number
  /** Requests whose usage never arrived. Each counts as the most that it could have cost. */
  unknown: number
  /** Null once a request had no price. */
  usd: number | null
}

export const noUsage = (): Usage => ({
  tokens: 0,
  requests: 0,
  input: 0,
  cached: 0,
  output: 0,
  unknown: 0,
  usd: 0,
})

export const totalOf = ({ input, cached, output }: Tokens): number => input + cached + output

export const routeName = ({ provider, model }: Route): string => `${provider}/${model}`

/** In US dollars, or null when the config has no price for the route. */
export function costOf(prices: Prices, route: Route, { input, cached, output }: Tokens): number | null {
  const key = [routeName(route), route.model].find((each) => Object.hasOwn(prices, each))
  const price = key === undefined ? undefined : prices[key]
  if (!price) return null
  return (input * price.input + cached * (price.cached ?? price.input) + output * price.output) / 1e6
}

export function spend(usage: Usage, used: Tokens, usd: number | null, known = true): void {
  usage.tokens += totalOf(used)
  usage.requests += 1
  usage.input += used.input
  usage.cached += used.cached
  usage.output += used.output
  usage.unknown += known ? 0 : 1
  usage.usd = usage.usd === null || usd === null ? null : usage.usd + usd
}

export function priceFaults(budgets: readonly Budget[], routes: readonly Route[], prices: Prices): Fault[] {
  if (budgets.every(({ usd }) => usd === undefined)) return []
  const unpriced = routes.filter((route) => costOf(prices, route, noUsage()) === null).map(routeName)
  return [...new Set(unpriced)].map((route) => ({
    code: 'price_missing',
    what: `A budget in usd cannot be held, as the config has no price for ${route}.`,
    next: 'Add it under prices in the config, or leave usd out.',
  }))
}
