// Why an agent failed, and why a run rests without a result.
import { taskAt } from '../../machines/rules.ts'
import { stateOf } from '../../machines/snapshot.ts'
import type { Fault } from '../../support/refusal.ts'
import type { Ledger } from '../runtime/ledger.ts'
import { budgetOf } from '../runtime/meter.ts'
import type { State } from '../runtime/state.ts'

export const retryable = (code: string, what: string): Fault => ({
  code,
  what,
  next: 'Resume the run to try again.',
})

function overspent(ledger: Ledger, task: number | null): Fault {
  const { trouble, reached } = task === null ? ledger : ledger.task(task)
  const { minutes = 0 } = budgetOf(ledger, task)
  const [code, what] =
    reached === 'minutes'
      ? ['deadline_exceeded', `It did not end within ${Math.round(minutes * 60_000) / 1000} seconds.`]
      : ['budget_exhausted', trouble]
  return { code, what, next: 'Start a smaller run, or ask the user to raise the limit.' }
}

/** Why the task's latest job came to nothing, if it did. */
export function agentFailure(ledger: Ledger, task: number): Fault | undefined {
  const { failed, failure, reached, trouble } = ledger.task(task)
  if (!failed) return undefined
  return failure ?? (reached ? overspent(ledger, task) : retryable('member_failed', trouble))
}

export function reasonOf({ run, ledger }: State): Fault | null {
  const { cause, failed, milestone } = run!.context
  if (cause === 'held') return ledger.hold
  if (cause === 'budget_exhausted') return overspent(ledger, null)
  if (cause === 'milestones_exhausted')
    return {
      code: cause,
      what: `The objective is not met after ${milestone} milestones.`,
      next: 'Start a new run.',
    }
  if (cause === 'agent_failed') {
    const task = taskAt(run!.context, failed!)
    const failure = agentFailure(ledger, task)!
    return { ...failure, what: `${ledger.task(task).spec.id} failed. ${failure.what}` }
  }
  const code = stateOf(run!)
  if (code === 'paused') return { code, what: 'It was paused.', next: 'Resume it to go on.' }
  return code === 'cancelled'
    ? { code, what: 'It was cancelled.', next: 'Its changes to files are kept.' }
    : null
}
