import { controlSchema } from '../../schemas/control.ts'
import { toolArguments } from '../../schemas/tool-schema.ts'
import { applyResult, undoApply, type ApplyRequest } from '../delivery/apply.ts'
import { deliverBranch, type BranchRequest } from '../delivery/branch.ts'
import type { ResultChoice } from '../delivery/selection.ts'
import { tryLine } from '../delivery/try.ts'
import type { Fact } from '../runtime/facts.ts'
import type { Controller, Missions } from '../runtime/missions.ts'
import { answerLive, type LiveQuestion } from '../view/live.ts'
import type { CommandResult } from './command-result.ts'
import { decide } from './decisions.ts'
import { saveDraft } from './drafts.ts'
import { MissionEffects } from './effect-handler.ts'
import { follow } from './location.ts'
import type { Services } from './services.ts'

/** All that can be asked of a mission. The primary's tools, the CLI and the panel send the same commands. */
export type MissionCommand = {
  /** The repository that the user is in. If it is a working tree of the mission's, the command acts on it. */
  at?: string | undefined
} &
  /** `control` is validated here, so it may come straight from a model or a page. */
  (
    | { type: 'decide'; control: unknown; by: 'primary' | 'user' }
    /** With `revision`, the save is refused if the draft has changed since. */
    | { type: 'save'; plan: unknown; revision?: number | undefined; by?: 'primary'; held?: boolean }
    | ({ type: 'apply' } & ApplyRequest)
    | ({ type: 'branch' } & BranchRequest)
    | { type: 'undo' }
    | ({ type: 'try'; line: string } & ResultChoice)
    | Extract<Fact, { type: 'primary' }>
  )

export const order = (missions: Missions, id: string, command: MissionCommand): Promise<CommandResult> =>
  missions.command(id, command) as Promise<CommandResult>

export const missionKind = (services: Services): Controller => ({
  handler: (driver) => new MissionEffects(driver, services),
  async execute(driver, given, signal) {
    const command = given as MissionCommand | LiveQuestion
    if (command.type === 'live' || command.type === 'work')
      return answerLive(driver.state, services.presence, command)
    const isSync = command.type === 'decide' && Reflect.get(Object(command.control), 'action') === 'sync'
    const repository = await follow(driver, services.repositories, command.at, isSync)
    const context = { driver, services, signal, repository }
    switch (command.type) {
      case 'decide':
        return {
          text: await decide(driver, services, toolArguments(controlSchema, command.control), command.by),
        }
      case 'save':
        return { text: await saveDraft(driver, services, command) }
      case 'apply':
        return applyResult(context, command)
      case 'branch':
        return deliverBranch(context, command)
      case 'undo':
        return undoApply(context)
      case 'try':
        return tryLine(context, command.line, command)
      case 'primary':
        driver.record(command)
        return { text: '' }
    }
  },
})
