import type * as z from 'zod'
import type { Control } from '../../schemas/control.ts'
import { refusal, Refusal, type Fault } from '../../support/refusal.ts'
import { someOf } from '../../support/text.ts'
import { toolArguments } from '../../schemas/tool-schema.ts'
import { shortlist } from '../../schemas/validate.ts'
import type { Decision, MissionEvent } from '../../machines/messages.ts'
import { inputsOf, taskRemedies } from '../../machines/remedies.ts'
import { stateOf } from '../../machines/snapshot.ts'
import type { Driver } from '../runtime/driver.ts'
import type { Fact } from '../runtime/facts.ts'
import type { TaskRecord } from '../runtime/records.ts'
import type { Services } from './services.ts'
import { taskNamed } from './specs.ts'

export function refuseAny(faults: Iterable<Fault>): void {
  const all = shortlist([...faults])
  if (all.length > 0) throw new Refusal(all)
}

export const droppedLine = (dropped: readonly string[]): string =>
  dropped.length > 0 ? `These checks are dropped, and the report says so: ${someOf(dropped)}.` : ''

/** One decision on its way to the machines, which say whether it is allowed. */
export class DecisionContext {
  readonly driver: Driver
  readonly services: Services
  readonly control: Control
  readonly by: string
  readonly subject: TaskRecord | undefined
  /** The decision and its reason. It is recorded with the first thing that it changes. */
  readonly unrecorded: Fact[]

  constructor(driver: Driver, services: Services, control: Control, by: string) {
    this.driver = driver
    this.services = services
    this.control = control
    this.by = by
    this.subject = control.task === undefined ? undefined : taskNamed(driver.ledger, control.task)
    const { action, reason } = control
    this.unrecorded = [{ type: 'decision', action, task: this.subject?.index ?? null, reason, by }]
  }

  get task(): TaskRecord {
    if (this.subject) return this.subject
    throw refusal('missing_field', `${this.control.action} is about one task.`, 'Name it in task.')
  }

  changes<Schema extends z.ZodType>(schema: Schema): z.output<Schema> {
    return toolArguments(schema, this.control.changes)
  }

  someChanges<Schema extends z.ZodType<object>>(schema: Schema): z.output<Schema> {
    const changes = this.changes(schema)
    if (Object.keys(changes).length > 0) return changes
    throw refusal(
      'missing_field',
      `${this.control.action} was given no changes.`,
      'Put the new values in changes.',
    )
  }

  stateOf({ index }: TaskRecord) {
    return stateOf(this.driver.state.task(index))
  }

  /** The reason reaches whoever works on the task next. */
  note(task = this.task.index): Fact[] {
    const { reason } = this.control
    return reason ? [{ type: 'note', task, text: `The owner says: ${reason}` }] : []
  }

  record(...facts: Fact[]): void {
    this.driver.record(...this.unrecorded.splice(0), ...facts)
  }

  attempt(event: MissionEvent, ...facts: Fact[]): boolean {
    const { taken } = this.driver.send({ to: 'mission', event }, ...this.unrecorded, ...facts)
    if (taken) this.unrecorded.length = 0
    return taken
  }

  send(event: MissionEvent, ...facts: Fact[]): void {
    if (!this.attempt(event, ...facts)) this.refuse()
  }

  decide(decision: Decision, ...facts: Fact[]): void {
    this.send({ type: 'decide', task: this.task.index, decision }, ...facts)
  }

  /** Offers a decision to the mission and to each blocked task, and says whether any of them took it. */
  offer(decision: MissionEvent, ...facts: Fact[]): boolean {
    return inputsOf(decision, this.driver.blockedTasks)
      .map((event, place) => this.attempt(event, ...(place === 0 ? facts : [])))
      .includes(true)
  }

  /** For a decision that changes only the ledger, which no machine would refuse. */
  needActive(): void {
    if (!this.driver.state.isUnderWay) this.refuse()
  }

  refuse(): never {
    const { state } = this.driver
    const task = state.isUnderWay ? this.subject : undefined
    const cause = task && state.task(task.index).context.cause
    const subject = task
      ? `the task "${task.spec.id}" is ${this.stateOf(task)}`
      : `the mission is ${state.row.state}`
    throw refusal(
      'decision_refused',
      `${this.control.action} does not apply, as ${subject}${cause ? ` (${cause})` : ''}.`,
      cause
        ? `Choose from: ${taskRemedies[cause].offered.join(', ')}.`
        : 'See its status for what it waits on.',
    )
  }
}
