import { failureOf, turnInput, type MemberJob } from '../../machines/messages.ts'
import { stateOf } from '../../machines/snapshot.ts'
import type { Fault } from '../../support/refusal.ts'
import type { EffectHandler } from '../ports/effect-handler.ts'
import { opensTasks, type Driver } from '../runtime/driver.ts'
import { takeMail } from '../runtime/job-session.ts'
import type { Ledger } from '../runtime/ledger.ts'
import type { Messenger } from '../runtime/messenger.ts'
import type { AgentResult } from '../runtime/run-facts.ts'
import { AgentSession, type RunServices } from './agent-session.ts'
import { firstMessage } from './assignment.ts'
import { concernOf, pauseAfter, verdictOf } from './milestones.ts'
import { taskSpecs } from './stages.ts'

function withinLimit({ tasks, runSpec }: Ledger, answer: AgentResult): AgentResult | Fault {
  const bytes = Buffer.byteLength(answer.text)
  const room = tasks.reduce(
    (left, task) => left - Buffer.byteLength(task.answer?.text ?? ''),
    runSpec.maxOutputBytes,
  )
  if (bytes <= room) return answer
  const what = `Its result has ${bytes} bytes, and maxOutputBytes leaves room for ${room}.`
  return { code: 'output_too_large', what, next: 'Resume the run to ask for a shorter one.' }
}

function hold(driver: Driver, reason: Fault | undefined): void {
  if (reason) driver.send({ to: 'run', event: { type: 'hold' } }, { type: 'held', reason })
}

async function work(services: RunServices, job: MemberJob, isNudge: boolean, signal: AbortSignal) {
  const { driver } = services
  const { ledger } = driver
  const { task } = job
  const session = new AgentSession(services, job)
  if (!session.isLive) return
  // The first message holds all steering so far.
  if (!isNudge) takeMail(session)
  const said = await session.ask(isNudge ? session.nudge : firstMessage(ledger, task), signal)
  if (signal.aborted) return
  const outcome = 'text' in said ? withinLimit(ledger, said) : said
  if ('code' in outcome) {
    // An agent outside the host has no conversation in which to be nudged.
    const isSilent = outcome.code === 'no_result' && session.role.native
    const input = isSilent ? turnInput(job, { type: 'silent' }) : failureOf(job)
    return void driver.send(input, { type: 'failed', task, failure: outcome })
  }
  const to = `attempt/${job.id}` as const
  const event = { type: 'submit', submission: to } as const
  if (driver.send({ to, event }, { type: 'answered', task, answer: outcome }).taken)
    hold(driver, concernOf(ledger.runSpec, outcome))
}

/** Reads the verifier's report of a milestone that has ended to the machine, which says what follows. */
function judge(driver: Driver): void {
  const { ledger, state } = driver
  if (!state.run || stateOf(state.run) !== 'judging') return
  const { milestone } = state.run.context
  const event = { type: 'advance', met: verdictOf(ledger, milestone).done } as const
  driver.send({ to: 'run', event }, (effects) =>
    opensTasks(effects) ? [{ type: 'tasks', tasks: taskSpecs(ledger.runSpec, milestone + 1) }] : [],
  )
  hold(driver, pauseAfter(ledger, milestone))
}

export const runEffects = (services: RunServices, messenger: Messenger): EffectHandler => ({
  checkSlots: Infinity,
  async perform(effect, signal) {
    if (effect.type === 'notify') return messenger.notify(signal)
    if (effect.type === 'run' || effect.type === 'nudge')
      await work(services, effect.job as MemberJob, effect.type === 'nudge', signal)
  },
  beforeCommit: () => judge(services.driver),
  dispose() {
    services.meter.dispose()
    messenger.dispose()
  },
})
