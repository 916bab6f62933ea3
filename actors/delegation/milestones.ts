// Stair-step advancement: what follows from the reports of a milestone's planner and verifier.
import type { Fault } from '../../support/refusal.ts'
import type { Ledger } from '../runtime/ledger.ts'
import { answersOf, tasksPerMilestone } from './stages.ts'
import type { AgentResult, RunSpec } from '../runtime/run-facts.ts'

const askUser = (code: string, what: string): Fault => ({
  code: code.replaceAll('-', '_'),
  what,
  next: 'Ask the user, then resume it or cancel it.',
})

export function verdictOf(ledger: Ledger, milestone: number) {
  const milestones = ledger.runSpec.milestones!
  const reports = answersOf(ledger, ledger.runSpec, milestones.verifier, milestone).map(
    (output) => output.milestone ?? {},
  )
  const verified = reports.every(
    ({ verified: passed, artifacts = [] }) =>
      passed && (artifacts.length > 0 || !milestones.requireVisibleArtifact),
  )
  return {
    verified,
    done: verified && reports.every(({ done }) => done),
    progress: reports.some(({ progress }) => progress),
  }
}

/** A planner's concern stops the run before the plan is carried out. */
export function concernOf({ milestones }: RunSpec, { text, milestone }: AgentResult): Fault | undefined {
  const concern = milestone?.concerns?.find((each) => milestones?.pauseOn.includes(each))
  return concern && askUser(concern, `The planner warns of ${concern} in this plan:\n${text}\n`)
}

/** Why the next milestone must wait, if it must. */
export function pauseAfter(ledger: Ledger, milestone: number): Fault | undefined {
  const milestones = ledger.runSpec.milestones!
  const verdict = (number: number) => verdictOf(ledger, number)
  if (!verdict(milestone).verified && milestones.pauseOn.includes('verification-failure'))
    return askUser('verification-failure', `Milestone ${milestone} did not pass verification.`)
  let stalled = 0
  while (stalled < milestone && !verdict(milestone - stalled).progress) stalled += 1
  if (stalled >= milestones.maxNoProgressMilestones && milestones.pauseOn.includes('no-progress'))
    return askUser('no-progress', `The last ${stalled} milestones made no progress.`)

  const starts = (milestone + 1) * tasksPerMilestone(ledger.runSpec) - ledger.endedAtResume
  const next = 'Resume it to go on.'
  if (milestones.advancement === 'checkpoint')
    return { code: 'checkpoint', what: `Milestone ${milestone} has ended.`, next }
  if (starts <= milestones.maxStarts) return undefined
  return {
    code: 'activation_limit',
    what: `Milestone ${milestone + 1} would pass ${milestones.maxStarts} agents in one go.`,
    next,
  }
}
