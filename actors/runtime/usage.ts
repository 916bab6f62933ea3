import type { Budget } from '../../schemas/budget.ts'
import type { Fault } from '../../support/refusal.ts'
import type { Prices } from '../../schemas/settings.ts'
import { firstLine } from '../../support/text.ts'
import type { Outage, Route, Tokens } from '../ports/host.ts'

/** `input`, `cached` and `output` are as the provider reported them. */
export interface Usage extends Tokens {
  /** What counts against a budget: input, cached, output and reserved together. */
  tokens: number
  requests: number
  /** Requests whose usage never arrived. */
  unknown: number
  /** The most tokens that those can have used. */
  reserved: number
  /** The price of `tokens`. Null once a request had none. */
  usd: number | null
  /** The part of `usd` that is the price of `reserved`. */
  reservedUsd: number
}

export const noUsage = (): Usage => ({
  tokens: 0,
  requests: 0,
  input: 0,
  cached: 0,
  output: 0,
  unknown: 0,
  reserved: 0,
  usd: 0,
  reservedUsd: 0,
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
  if (known) {
    usage.input += used.input
    usage.cached += used.cached
    usage.output += used.output
  } else {
    usage.unknown += 1
    usage.reserved += totalOf(used)
    usage.reservedUsd += usd ?? 0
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
