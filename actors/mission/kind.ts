import { controlSchema } from '../../catalog/control.ts'
import { planFaults } from '../../catalog/plan-check.ts'
import { refusal } from '../../catalog/refusal.ts'
import { toolArguments } from '../../catalog/tool-schema.ts'
import type { Driver } from '../driver.ts'
import type { Fact } from '../facts.ts'
import type { Kind, Missions } from '../missions.ts'
import { decide } from './decisions.ts'
import { apply, branch, undo, type Outcome } from './delivery.ts'
import { MissionPerformer } from './performer.ts'
import { depotOf, type Services } from './services.ts'

/** All that can be asked of a mission. The primary's tools, the CLI and the panel send the same commands. */
export type Command =
  /** `control` is validated here, so it may come straight from a model or a page. */
  | { type: 'decide'; control: unknown; by: 'primary' | 'user' }
  /** With `revision`, the save is refused if the draft has changed since. */
  | { type: 'save'; plan: unknown; revision?: number }
  | { type: 'apply' }
  | { type: 'branch'; name: string }
  | { type: 'undo' }
  | Extract<Fact, { type: 'primary' }>

export const order = (missions: Missions, id: string, command: Command): Promise<Outcome> =>
  missions.command(id, command) as Promise<Outcome>

export function saveDraft(driver: Driver, plan: unknown, revision?: number): Outcome {
  const { ledger, state, id } = driver
  if (state.missionState !== 'draft')
    throw refusal('not_a_draft', `Mission ${id} is ${state.row.state}.`, 'Start a new one.')
  if (revision !== undefined && revision !== ledger.draft?.revision)
    throw refusal(
      'draft_outdated',
      `The draft has changed since revision ${revision}.`,
      'Load it again, and repeat your edit.',
    )
  driver.record({ type: 'draft', plan, faults: planFaults(plan) })
  return { text: `Saved the draft ${id}, revision ${ledger.draft?.revision}.` }
}

export const missionKind = (services: Services): Kind => ({
  performer: (driver) => new MissionPerformer(driver, services),
  async obey(driver, given): Promise<Outcome> {
    const command = given as Command
    const depot = depotOf(services.repositories, driver.state)
    switch (command.type) {
      case 'decide':
        return {
          text: await decide(driver, services, toolArguments(controlSchema, command.control), command.by),
        }
      case 'save':
        return saveDraft(driver, command.plan, command.revision)
      case 'apply':
        return apply(driver, depot)
      case 'branch':
        return branch(driver, depot, command.name)
      case 'undo':
        return undo(driver, depot)
      case 'primary':
        driver.record(command)
        return { text: '' }
    }
  },
})
