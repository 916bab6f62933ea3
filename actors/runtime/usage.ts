import type { Budget } from '../../schemas/budget.ts'
import type { Fault } from '../../support/refusal.ts'
import type { Prices } from '../../schemas/settings.ts'
import { firstLine } from '../../support/text.ts'
import type { Outage, Route, Tokens } from '../ports/host.ts'

/** What counts against a budget. `reserved` is the part of it that was never measured. */
export interface Usage extends Tokens {
  /** Input, cached and output together. */
  tokens: number
  requests: number
  /** Requests whose usage never arrived. Each counts as the most that it could have cost. */
  unknown: number
  /** Null once a request had no price. */
  usd: number | null
  reserved: Readonly<{ input: number; output: number; usd: number }>
}

export const noUsage = (): Usage => ({
  tokens: 0,
  requests: 0,
  input: 0,
  cached: 0,
  output: 0,
  unknown: 0,
  usd: 0,
  reserved: { input: 0, output: 0, usd: 0 },
})

export const totalOf = ({ input, cached, output }: Tokens): number => input + cached + output

export const routeName = ({ provider, model }: Route): string => `${provider}/${model}`

export const outageText = ({ route, code, message }: Outage): string =>
  `${routeName(route)} fails with ${code} (${firstLine(message, 200)})`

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
  usage.usd = usage.usd === null || usd === null ? null : usage.usd + usd
  usage.input += used.input
  usage.cached += used.cached
  usage.output += used.output
  if (known) return
  const { reserved } = usage
  usage.unknown += 1
  usage.reserved = {
    input: reserved.input + used.input,
    output: reserved.output + used.output,
    usd: reserved.usd + (usd ?? 0),
  }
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
