import type { Fault } from '../../support/refusal.ts'
import type { Effect, Job, MissionEvent, Result } from '../../machines/messages.ts'
import { stateOf } from '../../machines/snapshot.ts'
import type { Driver } from '../runtime/driver.ts'
import type { Fact } from '../runtime/facts.ts'
import { budgetOf } from '../runtime/meter.ts'
import { newTasks } from '../mission/new-task.ts'
import type { EffectHandler } from '../ports/effect-handler.ts'
import { concernOf, pauseAfter, verdictOf } from './milestones.ts'
import { placeOf, taskSpecs, tasksOf } from './graph.ts'
import { briefOf, note, progressed, progressOf, read } from './journal.ts'
import { Work, type Workshop } from './work.ts'

type Notice = Extract<Effect, { type: 'notify' }>

const toMission = (driver: Driver, event: MissionEvent, ...facts: Fact[]) =>
  driver.send({ to: 'mission', event }, ...facts)

const finish = (driver: Driver, job: Job, result: Result, ...facts: Fact[]) =>
  toMission(driver, { type: 'finish', job: job.id, result }, ...facts)

async function work(shop: Workshop, job: Job, signal: AbortSignal): Promise<void> {
  const { driver } = shop
  const { ledger } = driver
  const task = job.task!
  const to = `attempt/${job.id}` as const
  const submit = (...facts: Fact[]) =>
    driver.send({ to, event: { type: 'submit', submission: to } }, ...facts)
  const fail = (failure: Fault) =>
    driver.send(
      { to, event: { type: 'raise', cause: 'provider_failed' } },
      progressed(ledger, task, { failure }),
    )
  if (!ledger.jobs.has(job.id)) return
  if (progressOf(ledger, task).excused) return void submit()
  if (read(ledger, 'gate')) return void driver.send({ to, event: { type: 'raise', cause: 'question' } })

  const outcome = await new Work(shop, job, signal).run()
  if (!outcome) return
  if ('code' in outcome) return void fail(outcome)
  const { maxOutputBytes } = briefOf(ledger)
  const bytes = Buffer.byteLength(outcome.text)
  const room = ledger.tasks.reduce(
    (left, { index }) => left - Buffer.byteLength(read(ledger, `output ${index}`)?.text ?? ''),
    maxOutputBytes,
  )
  if (bytes <= room) return void submit(note(`output ${task}`, outcome))
  const what = `Its result has ${bytes} bytes, and maxOutputBytes leaves room for ${room}.`
  fail({ code: 'output_too_large', what, next: 'Resume the run to ask for a shorter one.' })
}

/** The next milestone is added first, so that the mission never sees its last task end too early. */
function merge(driver: Driver, job: Job): void {
  const { ledger } = driver
  const brief = briefOf(ledger)
  const { climb } = brief
  const task = job.task!
  const head = { commit: String(job.id), tree: '' }
  const facts: Fact[] = [{ type: 'merged', task, head }]
  if (climb) {
    const { milestone } = placeOf(brief, task)
    const last = ledger.accepted.length + 1 === ledger.tasks.length
    let gate = concernOf(ledger, climb, task)
    if (last && !verdictOf(ledger, brief, climb, milestone).done) {
      if (milestone < climb.maxMilestones) {
        const tasks = taskSpecs(brief, milestone + 1)
        toMission(
          driver,
          { type: 'add', tasks: newTasks(tasks, ledger, [], false) },
          { type: 'tasks', tasks },
        )
        gate ??= pauseAfter(ledger, brief, climb, milestone)
      } else {
        const what = `The objective is not met after ${milestone} milestones.`
        facts.push(
          note('halt', { code: 'milestones_exhausted', what, next: 'Start a new run.', paused: false }),
        )
      }
    }
    if (gate) facts.push(note('gate', gate))
  }
  finish(driver, job, { type: 'merged', head: head.commit }, ...facts)
}

function overspent({ ledger }: Driver, task: number | null): Fault {
  const { trouble, reached } = task === null ? ledger : ledger.task(task)
  const { minutes = 0 } = budgetOf(ledger, task)
  const [code, what] =
    reached === 'minutes'
      ? ['deadline_exceeded', `It did not end within ${Math.round(minutes * 60_000) / 1000} seconds.`]
      : ['budget_exhausted', trouble]
  return { code, what, next: 'Start a smaller run, or ask the user to raise the limit.' }
}

/** Decides what a blocked task or a spent budget means for the run. A repeat changes nothing. */
function react(driver: Driver, { task, cause }: Notice): void {
  const { ledger, state } = driver
  if (task === null) {
    if (state.missionState === 'outOfBudget')
      toMission(driver, { type: 'stop' }, note('halt', { ...overspent(driver, null), paused: false }))
    return
  }
  if (stateOf(state.task(task)) !== 'blocked') return
  if (cause === 'question')
    return void toMission(driver, { type: 'pause' }, note('halt', { ...read(ledger, 'gate')!, paused: true }))

  const brief = briefOf(ledger)
  const { stage, milestone } = placeOf(brief, task)
  const { spec, trouble } = ledger.task(task)
  const spent = cause === 'task_budget_exhausted'
  const failure = spent
    ? overspent(driver, task)
    : (progressOf(ledger, task).failure ?? {
        code: cause,
        what: trouble,
        next: 'Resume the run to try again.',
      })
  const excused = tasksOf(brief, stage.id, milestone).filter((each) => progressOf(ledger, each).excused)
  if (excused.length < stage.spare) {
    const retry: MissionEvent = { type: 'decide', task, decisions: [{ type: 'retry' }] }
    return void toMission(driver, retry, progressed(ledger, task, { failure, excused: true }))
  }
  toMission(
    driver,
    { type: spent ? 'stop' : 'pause' },
    progressed(ledger, task, { failure }),
    note('halt', { ...failure, what: `${spec.id} failed. ${failure.what}`, paused: false }),
  )
}

export const isResting = ({ missionState }: Driver['state']): boolean =>
  ['paused', 'completed', 'stopped'].includes(missionState)

export interface Telling {
  /** Lets the owner know that the run rests. Rejects if it could not. */
  tell(signal: AbortSignal): Promise<void>
  dispose(): void
}

/** Runs a delegation's effects. There is nothing to check or merge, so those jobs end at once. */
export function runEffects(shop: Workshop, owner: Telling): EffectHandler {
  const { driver, meter } = shop
  const untold = () => isResting(driver.state) && !read(driver.ledger, 'told')

  async function notify(notice: Notice, signal: AbortSignal): Promise<void> {
    react(driver, notice)
    await driver.stored()
    if (!untold()) return
    await owner.tell(signal)
    if (untold()) driver.record(note('told', true))
  }

  return {
    checkSlots: Infinity,
    async perform(effect, signal) {
      if (effect.type === 'notify') return notify(effect, signal)
      if (effect.type === 'run' && effect.job.kind === 'work') await work(shop, effect.job, signal)
    },
    dispatched(job) {
      if (job.kind === 'check') finish(driver, job, { type: 'green', checked: false })
      if (job.kind === 'merge') merge(driver, job)
      if (job.kind === 'verify')
        toMission(driver, { type: 'verified', job: job.id, head: driver.state.mission!.context.head! })
    },
    dispose() {
      meter.dispose()
      owner.dispose()
    },
  }
}
