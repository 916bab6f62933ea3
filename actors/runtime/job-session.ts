import { failureOf, type MemberJob } from '../../machines/messages.ts'
import { clip } from '../../support/text.ts'
import type { Activity, ModelRequest, Tokens, ToolReply, TurnSession } from '../ports/host.ts'
import type { Driver } from './driver.ts'
import type { Fact } from './facts.ts'
import type { Meter } from './meter.ts'
import type { Presence } from './presence.ts'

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

/** What the turns of a mission's members and of a run's agents share: the budget, the mail and the watchdog. */
export abstract class BaseSession implements TurnSession {
  readonly driver: Driver
  readonly job: MemberJob
  signal = AbortSignal.abort()
  readonly #meter: Meter
  readonly #presence: Presence
  #watchdog: NodeJS.Timeout | undefined

  constructor({ driver, meter, presence }: SessionServices, job: MemberJob) {
    this.driver = driver
    this.job = job
    this.#meter = meter
    this.#presence = presence
  }

  abstract call(tool: string, args: unknown): Promise<ToolReply>

  /** The fact that tells why the watchdog ended the job. */
  protected abstract silence(minutes: number, operation: string): Fact

  get isLive(): boolean {
    return this.driver.running && this.driver.state.isLive(this.job.id)
  }

  /** Runs one turn. The watchdog starts with its first request, as checkouts and queues have their own limits. */
  async during<Value>(signal: AbortSignal, turn: () => Promise<Value>): Promise<Value> {
    this.signal = signal
    this.#show('starting')
    try {
      return await turn()
    } finally {
      clearTimeout(this.#watchdog)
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
    this.seen(activity.type === 'tool.started' ? clip(`${activity.tool} ${activity.input}`, 200) : 'thinking')
    if (activity.type !== 'route.switched') return
    const { from, to, code } = activity
    this.driver.record({ type: 'switched', task: this.job.task, member: this.job.member, from, to, code })
  }

  /** Notes a sign of life, which restarts the watchdog. */
  protected seen(operation: string): void {
    this.#show(operation)
    const { silenceMinutes } = this.driver.ledger.missionSpec.settings
    const giveUp = () =>
      this.isLive && this.driver.send(failureOf(this.job), this.silence(silenceMinutes, operation))
    clearTimeout(this.#watchdog)
    this.#watchdog = setTimeout(giveUp, silenceMinutes * 60_000)
  }

  #show(operation: string): void {
    const now = Date.now()
    const last = this.#presence.of(this.driver.id, this.job.id)
    const since = last?.operation === operation ? last.since : now
    this.#presence.show(this.driver.id, this.job.id, { operation, since, seenAt: now })
  }
}
