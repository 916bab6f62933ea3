// /agent-swarm: a goal to plan, or a word about the latest mission.
import { parseArgs } from 'node:util'
import { parse as parseWords } from 'shell-quote'
import { order, type MissionCommand } from '../actors/mission/commands.ts'
import { directPlan } from '../actors/mission/direct.ts'
import { startMission } from '../actors/mission/start.ts'
import type { Caller, CommandReply, Owners } from '../actors/ports/host.ts'
import { liveOf, waitingFor } from '../actors/view/live.ts'
import { missionView } from '../actors/view/mission.ts'
import { statusText } from '../actors/view/text.ts'
import { messageOf, refusal } from '../support/refusal.ts'
import { bullets, fenced, paragraphs } from '../support/text.ts'
import { missionFor, planningPrompt, type Primaries } from './primary.ts'

const decision = (action: string, reason = ''): MissionCommand => ({
  type: 'decide',
  control: { action, reason },
  by: 'user',
})

const applyFlags = {
  task: { type: 'string', multiple: true },
  include: { type: 'string', multiple: true },
  branch: { type: 'string' },
  result: { type: 'string' },
  check: { type: 'boolean' },
} as const

function applyOf(flags: string): MissionCommand {
  try {
    const args = parseWords(flags, (name) => `$${name}`).map((word) =>
      typeof word === 'string' ? word : JSON.stringify(word),
    )
    const {
      task: tasks,
      include,
      branch: name,
      result,
      check,
    } = parseArgs({ args, options: applyFlags, allowNegative: true }).values
    const request = { tasks, check, result: result === undefined ? result : Number(result) }
    return name === undefined ? { type: 'apply', ...request } : { type: 'branch', name, include, ...request }
  } catch (error) {
    throw refusal(
      'usage',
      `${messageOf(error)}.`,
      'apply takes --task, --branch, --include, --result and --no-check.',
    )
  }
}

/** Undefined for a goal that only begins with such a word. */
function commandOf(word: string, rest: string): MissionCommand | undefined {
  if (['pause', 'resume', 'stop', 'launch', 'sync'].includes(word) && !rest) return decision(word)
  if (word === 'steer' || word === 'revise') return decision(word, rest)
  if (word === 'undo' && !rest) return { type: 'undo' }
  if (word === 'apply' && (!rest || rest.startsWith('--'))) return applyOf(rest)
  if (word === 'try' && /^(--(\s|$)|$)/.test(rest)) return { type: 'try', line: rest.slice(2).trim() }
  return undefined
}

export function offerCommand(primaries: Primaries, owners: Owners): void {
  const { missions, services, usage, approvals } = primaries

  /** The conversation owns the mission like one that it has planned, so its agent answers the notices. */
  async function startDirectly(task: string, { conversation, directory }: Caller): Promise<CommandReply> {
    const root = await services.repositories.rootOf(directory)
    const plan = directPlan(task, await services.projectFile(root))
    const id = await startMission(missions, services, { root, owner: conversation, plan, direct: true })
    const text = `Mission ${id} is running.\n\nThe user has given its team this task:\n${fenced(task)}`
    // The mission does not depend on the note, and the conversation may be in the middle of a long turn.
    owners.inform(conversation, text).catch(() => {})
    return { text: 'The task goes straight to the team.' }
  }

  async function plan(goal: string, caller: Caller, isDraft = false): Promise<CommandReply> {
    if (!goal) throw refusal('usage', 'There is no goal.', 'Say what should change.')
    const prompt = await planningPrompt(primaries, goal, caller)
    usage.planning(caller.conversation)
    approvals.require(caller.conversation, isDraft)
    return { text: 'Planning the mission.', prompt }
  }

  async function status(id: string | undefined, isLive: boolean): Promise<CommandReply> {
    if (!id) return { text: 'There is no mission yet. Start one: /agent-swarm <goal>' }
    const now =
      isLive && bullets('Right now:', waitingFor(await liveOf(missions, id), Date.now()).slice(0, 20))
    return { text: paragraphs(statusText(missionView(missions.stateOf(id))), now) }
  }

  owners.command(
    {
      name: 'agent-swarm',
      description: 'Have a team of agents reach a goal, with checked and reviewed work',
      hint: '[--draft] a goal; --direct a task; steer or revise TEXT; try -- COMMAND; watch, launch, sync, apply, undo, pause, resume, stop',
    },
    async (input, caller) => {
      const [word = ''] = input.split(/\s/, 1)
      const rest = input.slice(word.length).trim()
      if (word === '--direct') return startDirectly(rest, caller)
      if (word === '--draft' || word === '--') return plan(rest, caller, word === '--draft')
      const latest = () => missionFor(primaries, caller).catch(() => undefined)
      if (['', 'status', 'watch'].includes(input)) return status(await latest(), input === 'watch')
      const command = commandOf(word, rest)
      const isWish = word === 'steer' || word === 'revise'
      if (!command || (isWish && rest && !(await latest()))) return plan(input, caller)
      const id = await missionFor(primaries, caller)
      const at = await services.repositories.rootOf(caller.directory).catch(() => undefined)
      const { text } = await order(missions, id, { ...command, at })
      return { text: isWish ? `Mission ${id}: ${text}` : text }
    },
  )
}
