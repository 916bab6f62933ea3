// A run in words, for the tool's reply, the owner's notice and the terminal.
import { bullets, clip, counted, lines, paragraphs } from '../../support/text.ts'
import type { Route } from '../ports/host.ts'
import { outageText, routeName, type Usage } from '../runtime/usage.ts'
import type { Receipt, RunView } from '../view/runs.ts'

/** A reply lists the latest receipts only. */
const listed = 32
const salvagedChars = 2000

const seconds = (ms: number) => `${(ms / 1000).toFixed(1)} s`

function usageText(usage: Usage | null): string {
  if (!usage) return 'usage unknown'
  const bound = usage.unknown > 0 ? 'at most ' : ''
  const cost = usage.usd === null ? 'cost unknown' : `${bound}$${usage.usd.toFixed(4)}`
  return `${bound}${counted(usage.tokens, 'token')}, ${cost}`
}

const routeText = (route: Route) =>
  routeName(route) + (route.reasoningEffort ? ` (${route.reasoningEffort})` : '')

function receiptText(receipt: Receipt): string {
  const { task, specialist, route, switches, waiting, ms, usage, outcome, reason } = receipt
  const who = task === specialist ? task : `${task} (${specialist})`
  if (ms === null) return `${who}: ${outcome}`
  const facts = [
    reason ? `${outcome} [${reason.code}]` : outcome,
    route ? routeText(route) : 'model unknown',
    ...switches.map(({ from, code }) => `left ${routeText(from)} on ${code}`),
    ...(waiting ? [`waits, as ${outageText(waiting)}`] : []),
    seconds(ms),
    usageText(usage),
  ]
  return `${who}: ${facts.join(', ')}`
}

export function receiptsText({ id, state, strategy, ms, usage, receipts }: RunView, most = listed): string {
  const total = strategy === null ? '' : ` (${strategy}, ${seconds(ms)}, ${usageText(usage)})`
  return lines(
    bullets(`Run ${id}: ${state}${total}`, receipts.slice(-most).map(receiptText)),
    receipts.length > most && `"muster runs ${id}" lists the ${receipts.length - most} earlier agents.`,
  )
}

/** A run that cannot go on still hands over what its stages made. */
function salvage({ state, resumable, receipts }: RunView): string[] {
  if (state === 'running' || resumable) return []
  return receipts.flatMap(({ task, output }) =>
    output === null ? [] : `${task} returned:\n${clip(output, salvagedChars)}`,
  )
}

export const reportText = (view: RunView, most?: number): string =>
  paragraphs(
    view.reason && `[${view.reason.code}] ${view.reason.message}`,
    view.result !== null && (view.state === 'completed' ? view.result : `The latest result:\n${view.result}`),
    ...(view.result === null ? salvage(view) : []),
    receiptsText(view, most),
  )
