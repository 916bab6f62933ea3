import type { Budget } from '../../schemas/budget.ts'
import { turnInput, type Job, type MemberJob } from '../../machines/messages.ts'
import type { Driver } from './driver.ts'
import type { Ledger } from './ledger.ts'
import type { Grant, ModelRequest, Tokens } from '../ports/host.ts'
import { costOf, routeName, totalOf } from './usage.ts'

/** A reply gets at least `usual` tokens while the budget allows, and is not worth asking for below `least`. */
const output = { usual: 8192, least: 256 }
const tickMs = 200
const usable = 0.7

const promptKey = ({ route, prompt }: ModelRequest) => `${routeName(route)} ${prompt?.hash}`

type Amounts = Record<keyof Budget, number>

/** What a task, or with null the mission, has spent in each unit of its budget. */
export function spentBy(ledger: Ledger, task: number | null, now = ledger.at): Amounts {
  const { usage, ms } = task === null ? ledger : ledger.task(task)
  const jobs = [...ledger.jobs.values()]
  const own = jobs.find((job) => job.task === task && job.member !== null)
  const since = task === null ? (jobs.length > 0 ? ledger.at : now) : (own?.startedAt ?? now)
  return {
    tokens: usage.tokens,
    steps: usage.requests,
    usd: usage.usd ?? 0,
    minutes: (ms + now - since) / 60_000,
  }
}

export const budgetOf = (ledger: Ledger, task: number | null): Budget =>
  task === null ? ledger.missionSpec.budget : ledger.task(task).spec.budget

export const amount = (unit: keyof Budget, value: number): string =>
  unit === 'usd' ? `$${Number(value.toFixed(4))}` : `${Number(value.toFixed(2))} ${unit}`

/** The most output that a budget leaves for a request, and the unit that sets it. */
interface Room {
  task: number | null
  unit: keyof Budget
  output: number
}

/** Holds budgets hard: a request is sent only once the most that it can cost is set aside on disk. */
export class Meter {
  readonly #driver: Driver
  readonly #timer: NodeJS.Timeout
  /** Members whose latest reply was cut at its cap. Their next one is not held to a share. */
  readonly #cut = new Set<number | null>()
  /** By route and prompt: the least input reported for a request that held it, which bounds its size. */
  readonly #prompts = new Map<string, number>()
  readonly #promptOf = new Map<number, string>()
  /** Jobs whose next request is too large for what the mission has left. */
  readonly #stalled = new Set<number>()
  #settled = Promise.withResolvers<void>()

  constructor(driver: Driver) {
    this.#driver = driver
    this.#timer = setInterval(() => this.#watchClock(), tickMs).unref()
  }

  /** Null: the job is over, or a budget is spent and the machines have been told. */
  async reserve(job: MemberJob, asked: ModelRequest): Promise<Grant | null> {
    const { ledger, state } = this.#driver
    const least = asked.flexible ? Math.min(output.least, asked.maxOutput) : asked.maxOutput
    while (state.isLive(job.id)) {
      const request = this.#tightened(asked)
      const whole = this.#room(job, request, false)
      const free = this.#room(job, request, true)
      // One member must not set aside so much that the others wait.
      const fair = Math.max(output.usual, Math.floor(whole.output / ledger.members.length / 2))
      const share = this.#cut.has(job.member) ? Infinity : fair
      const wanted = request.flexible ? Math.min(request.maxOutput, share, whole.output) : least
      if (wanted >= least && free.output >= wanted) return this.#grant(job, request, wanted)
      const held = [...ledger.reservations.values()].some(
        ({ task }) => free.task === null || task === free.task,
      )
      if (!held) this.#stalled.add(job.id)
      if (held || this.#othersMayFit(whole)) await this.#settled.promise
      else this.#exhaust(job, whole.task, whole.unit, request)
    }
    return null
  }

  settle(grant: number, used: Tokens | null): void {
    const held = this.#driver.ledger.reservations.get(grant)
    if (!held) return
    if (used && used.output >= held.most.output) this.#cut.add(held.member)
    else this.#cut.delete(held.member)
    const prompt = this.#promptOf.get(grant)
    const input = used ? used.input + used.cached : 0
    if (prompt && input > 0) this.#prompts.set(prompt, Math.min(input, this.#prompts.get(prompt) ?? Infinity))
    this.#promptOf.delete(grant)
    const isFree = used !== null && totalOf(used) === 0
    this.#driver.record(isFree ? { type: 'released', grant } : { type: 'settled', grant, used })
    this.#warn(null)
    this.#warn(held.task)
    this.#wake()
  }

  /** Call it when a job's turn is over: a request that never reported back counts as spent. */
  writeOff(job: Job): void {
    for (const [grant, { member }] of this.#driver.ledger.reservations)
      if (member === job.member) this.settle(grant, null)
  }

  dispose(): void {
    clearInterval(this.#timer)
  }

  #wake(): void {
    this.#settled.resolve()
    this.#settled = Promise.withResolvers()
  }

  /** A bound from bytes is about four times too high, which would leave much of a small budget unused. */
  #tightened(request: ModelRequest): ModelRequest {
    const known = this.#prompts.get(promptKey(request)) ?? Infinity
    return {
      ...request,
      inputBound: Math.min(request.inputBound, known + (request.prompt?.restBound ?? Infinity)),
    }
  }

  /** One large request must not end a mission while much is left that smaller ones could use. */
  #othersMayFit({ task, unit }: Room): boolean {
    const { ledger } = this.#driver
    const isAble = ({ id, member }: Job) => member !== null && !this.#stalled.has(id)
    return (
      task === null &&
      spentBy(ledger, null, this.#driver.now())[unit] < usable * budgetOf(ledger, null)[unit]! &&
      [...ledger.jobs.values()].some(isAble)
    )
  }

  #room(job: Job, { route, inputBound }: ModelRequest, lessReserved: boolean): Room {
    const { ledger } = this.#driver
    const { prices } = ledger.missionSpec.settings
    const rooms = [null, job.task].flatMap((task): Room[] => {
      const {
        tokens = Infinity,
        steps = Infinity,
        usd = Infinity,
        minutes = Infinity,
      } = budgetOf(ledger, task)
      const used = spentBy(ledger, task, this.#driver.now())
      for (const held of lessReserved ? ledger.reservations.values() : []) {
        if (task !== null && held.task !== task) continue
        used.tokens += totalOf(held.most)
        used.steps += 1
        used.usd += costOf(prices, held.route, held.most) ?? 0
      }
      const input = costOf(prices, route, { input: inputBound, cached: 0, output: 0 }) ?? Infinity
      const perToken = costOf(prices, route, { input: 0, cached: 0, output: 1 }) ?? 0
      const money = usd - used.usd - input
      return [
        { task, unit: 'tokens', output: tokens - used.tokens - inputBound },
        { task, unit: 'steps', output: used.steps < steps ? Infinity : 0 },
        { task, unit: 'minutes', output: used.minutes < minutes ? Infinity : 0 },
        { task, unit: 'usd', output: usd === Infinity ? usd : money > 0 ? Math.floor(money / perToken) : 0 },
      ]
    })
    return rooms.reduce((least, room) => (room.output < least.output ? room : least))
  }

  async #grant(job: MemberJob, request: ModelRequest, maxOutput: number): Promise<Grant> {
    const { route, inputBound } = request
    this.#stalled.delete(job.id)
    const id = this.#driver.ledger.seq + 1
    if (request.prompt) this.#promptOf.set(id, promptKey(request))
    const most = { input: inputBound, cached: 0, output: maxOutput }
    const reservation = { task: job.task, member: job.member, route, most }
    this.#driver.record({ type: 'reserved', grant: id, reservation })
    await this.#driver.stored()
    return { id, maxOutput }
  }

  #exhaust(job: Job, task: number | null, unit: keyof Budget, request?: ModelRequest): void {
    const { ledger } = this.#driver
    this.#warn(task)
    const unpriced =
      unit === 'usd' &&
      request &&
      costOf(ledger.missionSpec.settings.prices, request.route, ledger.usage) === null
    const used = `${amount(unit, spentBy(ledger, task, this.#driver.now())[unit])} of ${amount(unit, budgetOf(ledger, task)[unit]!)}`
    const next =
      request && (unit === 'tokens' || unit === 'usd')
        ? `, and the next request, with up to ${request.inputBound} tokens of input, does not fit`
        : ''
    const text = unpriced
      ? `The config has no price for ${routeName(request.route)}, so the usd limit cannot be held.`
      : `It has used ${used}${next}.`
    this.#driver.send(
      task === null
        ? { to: this.#driver.state.rootAddress, event: { type: 'exhaust' } }
        : turnInput(job, { type: 'raise', cause: 'task_budget_exhausted' }),
      { type: 'trouble', task, text, reached: unit },
    )
  }

  #warn(task: number | null): void {
    const { ledger } = this.#driver
    const used = spentBy(ledger, task, this.#driver.now())
    const subject = task === null ? 'The mission' : `Task "${ledger.task(task).spec.id}"`
    for (const [unit, limit] of Object.entries(budgetOf(ledger, task)) as [keyof Budget, number][])
      for (const percent of [70, 90]) {
        if (used[unit] * 100 < limit * percent) continue
        const message = `${subject} has used ${percent}% of its ${amount(unit, limit)}.`
        if (!ledger.warned.has(message))
          this.#driver.record({ type: 'warning', key: message, code: 'budget_warning', message })
      }
  }

  #watchClock(): void {
    const { ledger } = this.#driver
    if (!this.#driver.running || ledger.jobs.size === 0) return
    this.#wake() // What a stalled job waits for may have ended without a request.
    for (const job of ledger.jobs.values())
      for (const task of job.member === null ? [null] : [null, job.task]) {
        this.#warn(task)
        const { minutes = Infinity } = budgetOf(ledger, task)
        if (spentBy(ledger, task, this.#driver.now()).minutes >= minutes) this.#exhaust(job, task, 'minutes')
      }
  }
}
