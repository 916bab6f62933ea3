import { failureOf, type MemberJob } from '../../machines/messages.ts'
import { afterAwake } from '../../support/clock.ts'
import { clip } from '../../support/text.ts'
import type {
  Activity,
  FinishedCall,
  ModelRequest,
  Outage,
  Tokens,
  ToolReply,
  TurnSession,
} from '../ports/host.ts'
import type { Driver } from './driver.ts'
import type { Fact } from './facts.ts'
import type { Meter } from './meter.ts'
import type { Presence } from './presence.ts'
import { Repeats } from './repeats.ts'

const inCircles =
  'You only repeat calls that you have made before. Try another way, or say what holds you up. If this goes on, you are stopped.'

export interface SessionServices {
  driver: Driver
  meter: Meter
  presence: Presence
}

export const mailText = ({ from, text }: { from: string | null; text: string }): string =>
  from === null ? text : `Message from ${from}: ${text}`

export function takeMail({ driver, job }: { driver: Driver; job: MemberJob }): string[] {
  const { mail } = driver.ledger.member(job.member)
  if (mail.length > 0) driver.record({ type: 'read', member: job.member })
  return mail.map(mailText)
}

/** What the turns of a mission's members and of a run's agents share: the budget, the mail and the watch for stalls. */
export abstract class BaseSession implements TurnSession {
  readonly driver: Driver
  readonly job: MemberJob
  signal = AbortSignal.abort()
  /** Whether its latest turn called a tool. */
  worked = false
  readonly #repeats = new Repeats()
  readonly #meter: Meter
  readonly #presence: Presence
  #stopWatchdog = (): void => {}

  constructor({ driver, meter, presence }: SessionServices, job: MemberJob) {
    this.driver = driver
    this.job = job
    this.#meter = meter
    this.#presence = presence
  }

  abstract call(tool: string, args: unknown): Promise<ToolReply>

  /** The fact that tells why the job was given up. */
  protected abstract givenUp(code: 'SILENT' | 'RUNAWAY', text: string): Fact

  get isLive(): boolean {
    return this.driver.running && this.driver.state.isLive(this.job.id)
  }

  /** Runs one turn. The watchdog starts with its first request, as checkouts and queues have their own limits. */
  async during<Value>(signal: AbortSignal, turn: () => Promise<Value>): Promise<Value> {
    this.signal = signal
    this.worked = false
    this.#show('starting')
    try {
      return await turn()
    } finally {
      this.#stopWatchdog()
      this.#presence.show(this.driver.id, this.job.id, undefined)
      this.#meter.writeOff(this.job)
    }
  }

  reserve(request: ModelRequest) {
    this.seen('thinking')
    return this.#meter.reserve(this.job, request)
  }

  async settle(grant: number, used: Tokens | null): Promise<void> {
    this.#meter.settle(grant, used)
  }

  async mail(): Promise<string[]> {
    return this.isLive ? takeMail(this) : []
  }

  observe(activity: Activity): void {
    if (!this.isLive) return
    if (activity.type === 'called') return this.#count(activity)
    if (activity.type === 'waiting') return this.#wait(activity.outage)
    if (activity.type === 'streaming') this.#wait(null)
    this.seen(activity.type === 'tool.started' ? clip(`${activity.tool} ${activity.input}`, 200) : 'thinking')
    if (activity.type !== 'route.switched') return
    const { from, to, code } = activity
    this.driver.record({ type: 'switched', task: this.job.task, member: this.job.member, from, to, code })
  }

  /** Notes a sign of life, which restarts the watchdog. */
  protected seen(operation: string): void {
    this.#show(operation)
    const { silenceMinutes } = this.driver.ledger.missionSpec.settings
    const text = `It showed no activity for ${silenceMinutes} minutes, during: ${operation}`
    this.#stopWatchdog()
    this.#stopWatchdog = afterAwake(silenceMinutes * 60_000, () => this.#giveUp('SILENT', text))
  }

  /** Stops the watchdog until the next sign of life, for a wait that has a limit of its own. */
  protected excuse(): void {
    this.#stopWatchdog()
  }

  #giveUp(code: 'SILENT' | 'RUNAWAY', text: string): void {
    if (this.isLive) this.driver.send(failureOf(this.job), this.givenUp(code, text))
  }

  #count(call: FinishedCall): void {
    this.worked = true
    const verdict = this.#repeats.add(call)
    const { member: to, id: job } = this.job
    if (verdict === 'warn') this.driver.record({ type: 'mail', from: null, to, job, text: inCircles })
    if (verdict === 'end')
      this.#giveUp('RUNAWAY', `It made the same calls again and again, also after a warning: ${call.tool}`)
  }

  #wait(outage: Outage | null): void {
    if (outage) this.excuse()
    const known = this.driver.ledger.jobs.get(this.job.id)?.waiting
    if (known?.code !== outage?.code || known?.route.model !== outage?.route.model)
      this.driver.record({ type: 'waiting', job: this.job.id, outage })
  }

  #show(operation: string): void {
    const now = Date.now()
    const last = this.#presence.of(this.driver.id, this.job.id)
    const since = last?.operation === operation ? last.since : now
    this.#presence.show(this.driver.id, this.job.id, { operation, since, seenAt: now })
  }
}
