// Gives the user's conversations the /agent-swarm command and the primary's three tools.
import { realpath } from 'node:fs/promises'
import { resolve } from 'node:path'
import * as z from 'zod'
import { order, type MissionCommand } from '../actors/mission/commands.ts'
import { directPlan } from '../actors/mission/direct.ts'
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
import type { Caller, Owners } from '../actors/ports/host.ts'
import { noticeViews } from '../actors/view/notices.ts'
import { overview, statusText, taskReport } from '../actors/view/text.ts'
import { missionView } from '../actors/view/mission.ts'
import { limits } from '../schemas/limits.ts'
import { planSchema } from '../schemas/plan.ts'
import { isOrIsIn } from '../support/paths.ts'
import { asReply, refusal, Refusal } from '../support/refusal.ts'
import { fenced, lines, someOf } from '../support/text.ts'
import { meantArguments, toolArguments } from '../schemas/tool-schema.ts'
import { validate } from '../schemas/validate.ts'
import type { PrimaryUsage } from './primary-usage.ts'
import type { Runtime } from './runtime.ts'

const decision = (action: string): MissionCommand => ({ type: 'decide', control: { action }, by: 'user' })

/** After /agent-swarm, these words are commands and not goals. */
const shortcuts = new Map<string, MissionCommand>([
  ['apply', { type: 'apply' }],
  ['undo', { type: 'undo' }],
  ...['pause', 'resume', 'stop'].map((action) => [action, decision(action)] as const),
])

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
async function missionFor(
  { missions: { store }, services }: Runtime,
  caller: Caller,
  id?: string,
): Promise<string> {
  const [own] =
    id === undefined
      ? store.missions({ kind: 'mission', owner: caller.conversation, limit: 1 })
      : [store.mission(id)]
  if (own?.kind === 'mission' && own.owner === caller.conversation) return own.id
  const root = await services.repositories.rootOf(caller.directory)
  const [near] = id === undefined ? store.missions({ kind: 'mission', root, limit: 1 }) : [own]
  if (near?.kind === 'mission' && near.root === root) return near.id
  throw refusal(
    'unknown_mission',
    `This project has no mission${id === undefined ? ' yet' : ` "${id}"`}.`,
    'Start one with /agent-swarm and a goal.',
  )
}

export function offerToOwners(runtime: Runtime, owners: Owners, usage: PrimaryUsage): void {
  const { missions, services } = runtime
  const tool: Owners['tool'] = (spec, handle) =>
    owners.tool(spec, (...call) => handle(...call).catch(asReply))

  /** The conversation owns the mission like one that it has planned, so its agent answers the notices. */
  async function startDirectly(task: string, { conversation, directory }: Caller): Promise<string> {
    const root = await services.repositories.rootOf(directory)
    const plan = directPlan(task, await services.projectFile(root))
    const id = await startMission(missions, services, { root, owner: conversation, plan, direct: true })
    const text = `Mission ${id} is running.\n\nThe user has given its team this task:\n${fenced(task)}`
    // The mission does not depend on the note, and the conversation may be in the middle of a long turn.
    owners.inform(conversation, text).catch(() => {})
    return 'The task goes straight to the team.'
  }

  owners.command(
    {
      name: 'agent-swarm',
      description: 'Have a team of agents reach a goal, with checked and reviewed work',
      hint: 'a goal; --direct and one task; apply, undo, pause, resume, stop; or nothing, for the status',
    },
    async (input, caller) => {
      const shortcut = shortcuts.get(input)
      if (shortcut) return { text: (await order(missions, await missionFor(runtime, caller), shortcut)).text }
      const [word = ''] = input.split(/\s/, 1)
      if (word === '--direct') return { text: await startDirectly(input.slice(word.length).trim(), caller) }
      if (input !== '' && input !== 'status') {
        const prompt = await planningPrompt(runtime, input, caller)
        usage.planning(caller.conversation)
        return { text: 'Planning the mission.', prompt }
      }
      const id = await missionFor(runtime, caller).catch(() => undefined)
      return {
        text: id
          ? statusText(missionView(missions.stateOf(id)))
          : 'There is no mission yet. Start one: /agent-swarm <goal>',
      }
    },
  )

  tool(launchTool, async (args, caller) => {
    const plan = validate(z.looseObject({}), meantArguments(planSchema, args))
    const root = await rootFor(runtime, caller, plan.workspace)
    const owner = caller.conversation
    const id = await startMission(missions, services, { root, owner, plan }).finally(() => {
      // A launch that fails may leave a draft too.
      const [latest] = missions.store.missions({ kind: 'mission', owner, limit: 1 })
      if (latest?.state === 'draft' && latest.root === root) usage.drafted(owner, latest.id)
    })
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
    const { text } = await order(missions, id, { type: 'decide', control, by: 'primary' })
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
    const { task, mission } = toolArguments(observeArguments, args)
    const state = missions.stateOf(await missionFor(runtime, caller, mission))
    return { text: task === undefined ? overview(state) : taskReport(state, taskNamed(state.ledger, task)) }
  })
}
