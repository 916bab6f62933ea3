import { controlSchema } from '../../schemas/control.ts'
import { toolArguments } from '../../schemas/tool-schema.ts'
import type { Fact } from '../runtime/facts.ts'
import type { Controller, Missions } from '../runtime/missions.ts'
import { decide } from './decisions.ts'
import { applyResult, createBranch, undoApply, type CommandResult } from './delivery.ts'
import { saveDraft } from './drafts.ts'
import { MissionEffects } from './effect-handler.ts'
import { repositoryOf, type Services } from './services.ts'

/** All that can be asked of a mission. The primary's tools, the CLI and the panel send the same commands. */
export type MissionCommand =
  /** `control` is validated here, so it may come straight from a model or a page. */
  | { type: 'decide'; control: unknown; by: 'primary' | 'user' }
  /** With `revision`, the save is refused if the draft has changed since. */
  | { type: 'save'; plan: unknown; revision?: number }
  | { type: 'apply' }
  | { type: 'branch'; name: string }
  | { type: 'undo' }
  | Extract<Fact, { type: 'primary' }>

export const order = (missions: Missions, id: string, command: MissionCommand): Promise<CommandResult> =>
  missions.command(id, command) as Promise<CommandResult>

export const missionKind = (services: Services): Controller => ({
  handler: (driver) => new MissionEffects(driver, services),
  async execute(driver, given): Promise<CommandResult> {
    const command = given as MissionCommand
    const repository = repositoryOf(services.repositories, driver.state)
    switch (command.type) {
      case 'decide':
        return {
          text: await decide(driver, services, toolArguments(controlSchema, command.control), command.by),
        }
      case 'save':
        return { text: await saveDraft(driver, services, command.plan, command.revision) }
      case 'apply':
        return applyResult(driver, repository)
      case 'branch':
        return createBranch(driver, repository, command.name)
      case 'undo':
        return undoApply(driver, repository)
      case 'primary':
        driver.record(command)
        return { text: '' }
    }
  },
})
