// Gives the user's conversations the primary's three tools.
import { realpath } from 'node:fs/promises'
import { resolve } from 'node:path'
import * as z from 'zod'
import { order } from '../actors/mission/commands.ts'
import { checkedPlan } from '../actors/mission/launch.ts'
import { planningMessage } from '../actors/mission/planning.ts'
import {
  controlArguments,
  controlTool,
  launchTool,
  observeArguments,
  observeTool,
} from '../actors/mission/primary-tools.ts'
import { taskNamed } from '../actors/mission/specs.ts'
import { startMission } from '../actors/mission/start.ts'
import { belongsTo, latestOf } from '../actors/mission/location.ts'
import type { Caller, Owners } from '../actors/ports/host.ts'
import { noticeViews } from '../actors/view/notices.ts'
import { overview, statusText, taskReport } from '../actors/view/text.ts'
import { missionView } from '../actors/view/mission.ts'
import { limits } from '../schemas/limits.ts'
import { planSchema } from '../schemas/plan.ts'
import { isOrIsIn } from '../support/paths.ts'
import { asReply, refusal, Refusal } from '../support/refusal.ts'
import { lines, paragraphs, someOf } from '../support/text.ts'
import { meantArguments, toolArguments } from '../schemas/tool-schema.ts'
import { validate } from '../schemas/validate.ts'
import type { Approvals } from './approvals.ts'
import type { PrimaryUsage } from './primary-usage.ts'
import type { Runtime } from './runtime.ts'

export interface Primaries extends Runtime {
  usage: PrimaryUsage
  approvals: Approvals
}

/** Refuses what would refuse the launch, before the primary spends tokens on a plan. */
export async function planningPrompt(
  { services }: Runtime,
  goal: string,
  { conversation, directory }: Caller,
) {
  if (goal.length > limits.textChars)
    throw refusal(
      'invalid_field',
      `The goal is longer than ${limits.textChars} characters.`,
      'Put the details in a file.',
    )
  const { repositories, host } = services
  const { settings } = services.config(conversation)
  const root = await repositories.rootOf(directory).catch((error: unknown) => {
    if (settings.authorizedWorkspaces.length === 0) throw error
  })
  const project = root ? await services.projectFile(root) : undefined
  const [unfit, unconfined] = await Promise.all([
    host?.releaseFault(),
    settings.allowUnconfined || settings.remote ? undefined : host?.shell.confinementFault(),
    host?.agents.defaultRoute(conversation),
    root && repositories.repository(root, 'planning').snapshot(),
  ])
  const fault = unfit ?? unconfined
  if (fault) throw new Refusal([fault])
  return planningMessage(goal, services.config(conversation, project).specialists, project)
}

/** Only the user can widen where missions run: by where they open a conversation, or in the config. */
async function rootFor({ services }: Runtime, { directory }: Caller, workspace: unknown): Promise<string> {
  const { repositories } = services
  if (typeof workspace !== 'string') return repositories.rootOf(directory)
  const root = await repositories.rootOf(resolve(directory, workspace))
  const granted = [directory, ...services.config().settings.authorizedWorkspaces]
  const roots = await Promise.all(granted.map((path) => realpath(path).catch(() => undefined)))
  const isGranted = roots.some((path) => path !== undefined && isOrIsIn(root, path))
  if (isGranted || root === (await repositories.rootOf(directory).catch(() => undefined))) return root
  throw refusal(
    'workspace_not_authorized',
    `${root} is outside this conversation's directory and every root in authorizedWorkspaces.`,
    'Ask the user to open a conversation there, or to add it to the config.',
  )
}

/** The conversation's own missions come first, then the others of its repository. */
export async function missionFor(
  { missions, services: { repositories } }: Runtime,
  caller: Caller,
  id?: string,
): Promise<string> {
  const { store } = missions
  const [own] =
    id === undefined
      ? store.missions({ kind: 'mission', owner: caller.conversation, limit: 1 })
      : [store.mission(id)]
  if (own?.kind === 'mission' && own.owner === caller.conversation) return own.id
  const root = await repositories.rootOf(caller.directory)
  const near = id === undefined ? await latestOf(store, repositories, root) : own
  if (
    near?.kind === 'mission' &&
    (id === undefined || (await belongsTo(repositories, missions.stateOf(id), root)))
  )
    return near.id
  throw refusal(
    'unknown_mission',
    `This project has no mission${id === undefined ? ' yet' : ` "${id}"`}.`,
    'Start one with /agent-swarm and a goal.',
  )
}

export function offerTools(runtime: Primaries, owners: Owners): void {
  const { missions, services, usage, approvals } = runtime
  const tool: Owners['tool'] = (spec, handle) =>
    owners.tool(spec, (...call) => handle(...call).catch(asReply))

  tool(launchTool, async (args, caller) => {
    const plan = validate(z.looseObject({}), meantArguments(planSchema, args))
    const root = await rootFor(runtime, caller, plan.workspace)
    const owner = caller.conversation
    const needsApproval = approvals.isRequired(owner)
    // The user is shown only a plan that could start.
    if (needsApproval) await checkedPlan(services, root, plan)
    if (needsApproval) plan.draft = true
    const id = await startMission(missions, services, { root, owner, plan, held: needsApproval }).finally(
      () => {
        // A launch that fails may leave a draft too.
        const [latest] = missions.store.missions({ kind: 'mission', owner, limit: 1 })
        if (latest?.state === 'draft' && latest.root === root) usage.drafted(owner, latest.id)
      },
    )
    if (needsApproval) {
      approvals.drafted(owner, id)
      const note = paragraphs(
        `The plan ${id} waits for you. Start it with /agent-swarm launch`,
        statusText(missionView(missions.stateOf(id))),
      )
      owners.inform(owner, note).catch(() => {}) // It is delivered once this turn has ended.
      return { text: `Saved as the draft ${id}. The user reads it and launches it.`, endsTurn: true }
    }
    if (plan.draft === true)
      return {
        text: `${overview(missions.stateOf(id))}\nThe user can edit it in the panel. swarm_control launch starts it.`,
      }
    usage.launched(owner, id)
    return {
      text: `Mission ${id} is running. You will be woken if you are needed.`,
      endsTurn: true,
    }
  })

  tool(controlTool, async (args, caller) => {
    const { mission, ...control } = toolArguments(controlArguments, args)
    const id = await missionFor(runtime, caller, mission)
    const { text } = await order(missions, id, {
      type: 'decide',
      control,
      by: 'primary',
      at: await services.repositories.rootOf(caller.directory).catch(() => undefined),
    })
    const { state, attention } = missions.store.mission(id)!
    if (state === 'running' && attention === 0)
      return { text: `${text} You will be woken when you are needed.`, endsTurn: true }
    // Each notice reaches the primary once, in a message of its own, so this only names them.
    const due = noticeViews(missions.stateOf(id))
      .filter(({ actions }) => actions.length > 0)
      .map(({ task, code }) => `${task ?? 'the mission'} (${code})`)
    return { text: lines(text, due.length > 0 && `Still waiting for a decision: ${someOf(due)}.`) }
  })

  tool(observeTool, async (args, caller) => {
    const { task, mission, run: line } = toolArguments(observeArguments, args)
    const id = await missionFor(runtime, caller, mission)
    if (line)
      return { text: (await order(missions, id, { type: 'try', line, tasks: task ? [task] : [] })).text }
    const state = missions.stateOf(id)
    return { text: task === undefined ? overview(state) : taskReport(state, taskNamed(state.ledger, task)) }
  })
}
