// Stair-step advancement: what follows from the reports of a milestone's planner and verifier.
import type { Fault } from '../../support/refusal.ts'
import type { Ledger } from '../runtime/ledger.ts'
import { outputsOf, tasksPerMilestone } from './graph.ts'
import { read, type Brief } from './journal.ts'

type Climb = NonNullable<Brief['climb']>

const gate = (code: string, what: string): Fault => ({
  code: code.replaceAll('-', '_'),
  what,
  next: 'Ask the user, then resume it or cancel it.',
})

export function verdictOf(ledger: Ledger, brief: Brief, climb: Climb, milestone: number) {
  const reports = outputsOf(ledger, brief, climb.verifier, milestone).map((output) => output.milestone ?? {})
  const verified = reports.every(
    ({ verified: passed, artifacts = [] }) =>
      passed && (artifacts.length > 0 || !climb.requireVisibleArtifact),
  )
  return {
    verified,
    done: verified && reports.every(({ done }) => done),
    progress: reports.some(({ progress }) => progress),
  }
}

/** A planner's concern stops the run before the plan is carried out. */
export function concernOf(ledger: Ledger, climb: Climb, task: number): Fault | undefined {
  const { text, milestone } = read(ledger, `output ${task}`) ?? {}
  const concern = milestone?.concerns?.find((each) => climb.pauseOn.includes(each))
  return concern && gate(concern, `The planner warns of ${concern} in this plan:\n${text}\n`)
}

/** Why the next milestone must wait, if it must. */
export function pauseAfter(ledger: Ledger, brief: Brief, climb: Climb, milestone: number): Fault | undefined {
  const verdict = (number: number) => verdictOf(ledger, brief, climb, number)
  if (!verdict(milestone).verified && climb.pauseOn.includes('verification-failure'))
    return gate('verification-failure', `Milestone ${milestone} did not pass verification.`)
  let stalled = 0
  while (stalled < milestone && !verdict(milestone - stalled).progress) stalled += 1
  if (stalled >= climb.maxNoProgressMilestones && climb.pauseOn.includes('no-progress'))
    return gate('no-progress', `The last ${stalled} milestones made no progress.`)

  const starts = (milestone + 1) * tasksPerMilestone(brief) - (read(ledger, 'resumedAt') ?? 0)
  const next = 'Resume it to go on.'
  if (climb.advancement === 'checkpoint')
    return { code: 'checkpoint', what: `Milestone ${milestone} has ended.`, next }
  if (starts <= climb.maxStarts) return undefined
  return {
    code: 'activation_limit',
    what: `Milestone ${milestone + 1} would pass ${climb.maxStarts} agents in one go.`,
    next,
  }
}
