// A trace is a list of inputs, as the runtime would get them. It can be read, saved and replayed.
import { invariants, type InvariantName } from '../machines/invariants/index.ts'
import { isOrder, isRoot, kindOf, type Address, type Input, type Order } from '../machines/messages.ts'
import { stateOf } from '../machines/snapshot.ts'
import type { Advance } from '../machines/step.ts'
import { jobNamedBy, type Cell, type World } from '../machines/invariants/witness.ts'
import { checkedStep, type Checked } from './checked-step.ts'

export interface Violation {
  invariant: InvariantName
  scenario: string
  trace: Input[]
  /** For an endless loop: how many of the last inputs repeat. */
  loop?: number
}

/** One mission, played input by input with every invariant checked. */
export class Replay {
  readonly cells = new Map<Address, Cell>()
  readonly world: World = (address) => this.cells.get(address)
  readonly #advance: Advance | undefined

  constructor(advance?: Advance) {
    this.#advance = advance
  }

  send(input: Input): Checked | undefined {
    const checked = checkedStep(this.world, input, this.#advance)
    for (const [address, cell] of checked?.cells ?? []) this.cells.set(address, cell)
    return checked
  }
}

/** Gives each dispatched job an id of its own, as the runtime does. */
export function renamer(): (input: Input) => Input {
  const ids = new Map<number, number>()
  let last = 0
  return (input) => {
    const { to, event } = input
    if (event.type === 'dispatch') {
      ids.set(event.job.id, ++last)
      return { to, event: { ...event, job: { ...event.job, id: last } } } as Input
    }
    const job = ids.get(jobNamedBy(input) ?? NaN)
    if (job === undefined) return input
    return (isRoot(to) ? { to, event: { ...event, job } } : { to: `${kindOf(to)}/${job}`, event }) as Input
  }
}

export const withFreshIds = (trace: Input[]): Input[] => trace.map(renamer())

function words(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(words).join(', ')}]`
  if (typeof value !== 'object' || value === null) return String(value)
  return Object.entries(value)
    .map(([key, field]) => [key, words(field)] as const)
    .filter(([, text]) => !['null', '[]', ''].includes(text))
    .map(([key, text]) => (['type', 'result', 'decision'].includes(key) ? text : `${key} ${text}`))
    .join(' ')
}

export const describeInput = ({ to, event }: Input): string =>
  event.type === 'dispatch' ? `dispatch ${words(event.job)}` : `${isRoot(to) ? '' : `${to} `}${words(event)}`

const describeEffect = (effect: Order): string =>
  'job' in effect ? `${effect.type} job ${effect.job.id}` : words(effect)

/** Each input, with the states that it changed and its effects. */
export function transcript(trace: Input[], advance?: Advance): string[] {
  const replay = new Replay(advance)
  const states = new Map<Address, string>()
  return trace.map((input) => {
    const checked = replay.send(input)
    const news = []
    for (const [address, { snapshot }] of checked?.cells ?? []) {
      if (states.get(address) !== stateOf(snapshot)) news.push(`${address} ${stateOf(snapshot)}`)
      states.set(address, stateOf(snapshot))
    }
    const outcome = checked
      ? [...news, ...checked.effects.filter(isOrder).map(describeEffect)].join(', ')
      : 'not taken'
    return `${describeInput(input)} → ${outcome || 'taken'}`
  })
}

export function describeViolation(
  { invariant, scenario, trace, loop }: Violation,
  advance?: Advance,
): string {
  return [
    `Violated in "${scenario}": ${invariant}. ${invariants[invariant].statement}`,
    ...transcript(trace, advance).map((line, index) => `${String(index + 1).padStart(4)}. ${line}`),
    ...(loop === undefined ? [] : [`The last ${loop} steps can repeat for ever.`]),
  ].join('\n')
}
