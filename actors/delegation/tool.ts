// The delegation tool: from a model's arguments to a run, and back to a reply.
import { compile, type Compiled } from '../../specialists/compile.ts'
import type { LoadedConfig } from '../../schemas/config.ts'
import { refusal } from '../../support/refusal.ts'
import { paragraphs } from '../../support/text.ts'
import type { DelegationTool, Delegator } from '../ports/delegation.ts'
import type { Account, ToolReply } from '../ports/host.ts'
import type { RunView } from '../view/runs.ts'
import { delegationSpec, strategySpec } from './run-spec.ts'
import { parseCall, type ControlCall, type DelegationCall } from './call.ts'
import { reportText } from './report.ts'
import { runKind, type RunSpec } from '../runtime/run-facts.ts'
import type { Parent, Runs } from './runs.ts'
import { toolSpec } from './tool-spec.ts'

/** One call of the tool. */
interface ToolCall {
  runs: Runs
  compiled: Compiled
  caller: Delegator
  signal: AbortSignal
  sponsor?: Account
}

const access = ['read-only', 'workspace-write', 'danger-full-access']

const replyOf = (view: RunView): ToolReply => ({
  text: paragraphs(
    reportText(view),
    view.state === 'running' && 'Its result will come as a message. Go on with other work, or end your turn.',
  ),
  refused: view.state === 'failed',
})

/** The signal to wait under, or undefined for a call that returns at once. */
function waitFor({ compiled, signal, sponsor }: ToolCall, asked: boolean | undefined, specialist?: string) {
  const status = specialist === undefined ? undefined : compiled.specialists[specialist]
  if (sponsor || !(asked ?? status?.defaultMode === 'background')) return signal
  if (status ? status.modes.includes('background') : compiled.config.enableRunInBackground) return undefined
  throw refusal(
    'background_unsupported',
    'This cannot run in the background.',
    'Leave run_in_background out.',
  )
}

/** A delegate may delegate in turn, as far as `maxDepth` and its own tool filter allow. */
const nestedTool =
  ({ runs, compiled }: ToolCall): Parent['nested'] =>
  (caller, { policy: { allow, deny } }) => {
    const spec = toolSpec(compiled, caller.inherited.depth)
    if (!spec || deny?.includes(spec.name) || allow?.includes(spec.name) === false) return undefined
    return {
      spec,
      call: (args, sponsor, signal) => answer({ runs, compiled, caller, signal, sponsor }, args),
    }
  }

async function delegate(toolCall: ToolCall, call: DelegationCall, more?: Partial<RunSpec>): Promise<RunView> {
  const { runs, compiled, caller, sponsor } = toolCall
  const spec = { ...(await delegationSpec(call, { compiled, caller, host: runs.host })), ...more }
  const signal = waitFor(toolCall, call.run_in_background, spec.stages[0]?.specialist)
  return runs.start(spec, compiled.config.settings, caller, { sponsor, nested: nestedTool(toolCall) }, signal)
}

function runOf({ runs: { missions }, caller }: ToolCall, id: string | undefined): string {
  const { store } = missions
  const row =
    id === undefined
      ? store.missions({ kind: runKind, owner: caller.conversation, limit: 1 })[0]
      : store.mission(id)
  if (row?.kind === runKind && row.root === caller.directory) return row.id
  const known = store.missions({ kind: runKind, root: caller.directory, limit: 5 })
  throw refusal(
    'unknown_run',
    id === undefined ? 'This conversation has started no run.' : `There is no run "${id}" in this directory.`,
    known.length > 0
      ? `The latest here: ${known.map((run) => `${run.id} (${run.goal})`).join(', ')}.`
      : 'Start one.',
  )
}

async function control(toolCall: ToolCall, call: ControlCall): Promise<ToolReply> {
  const { runs, caller } = toolCall
  const { action, prompt: message } = call
  const id = runOf(toolCall, call.run)
  if (action === 'inspect') return { text: reportText(runs.view(id)) }
  if (action === 'cancel') return { text: reportText(await runs.command(id, { action })) }

  const spec = runs.missions.stateOf(id).ledger.runSpec
  if (access.indexOf(caller.inherited.sandbox) < access.indexOf(spec.inherited.sandbox))
    throw refusal('limit_widening', `Run ${id} has more access than this conversation.`, 'Start a new one.')
  if (action === 'resume')
    return replyOf(await runs.command(id, { action, message }, waitFor(toolCall, call.run_in_background)))

  if (message === undefined)
    throw refusal('missing_field', 'prompt is missing.', 'Add it: what to tell the run.')
  const { state, owner, receipts } = runs.view(id)
  const [{ specialist, conversation } = {}] = receipts
  if (spec.strategy === null && !spec.roles[specialist!]?.native)
    throw refusal(
      'steer_unsupported',
      `${specialist} runs outside the host and takes no messages.`,
      'Start a new run.',
    )
  if (state === 'completed' && spec.strategy === null && conversation && owner === caller.conversation) {
    const { description = spec.title, run_in_background } = call
    const followUp = { specialist, description, prompt: message, budget: {}, run_in_background }
    return replyOf(await delegate(toolCall, followUp, { conversation }))
  }
  const { resumable } = await runs.command(id, { action, message })
  return { text: `Run ${id} has the message.${resumable ? ' It goes on when you resume it.' : ''}` }
}

async function answer(toolCall: ToolCall, args: unknown): Promise<ToolReply> {
  const { runs, compiled, caller, sponsor } = toolCall
  const call = parseCall(args)
  if (!('action' in call) && !('strategy' in call)) return replyOf(await delegate(toolCall, call))
  if (sponsor)
    throw refusal('too_deep', 'A delegate can only ask a specialist.', 'Give a specialist and a prompt.')
  if ('action' in call) return control(toolCall, call)
  const spec = await strategySpec(call, { compiled, caller, host: runs.host })
  const signal = waitFor(toolCall, call.run_in_background)
  // Its agents get no delegation tool, or maxAgents would mean nothing.
  return replyOf(await runs.start(spec, compiled.config.settings, caller, {}, signal))
}

/** Each call meets the config and the host as they are then, whatever its conversation was shown. */
export function delegationTool(runs: Runs, config: () => LoadedConfig): DelegationTool {
  const compiled = () => compile(config(), runs.host.backends.registered())
  return {
    name: () => config().toolName,
    spec: () => toolSpec(compiled(), 1),
    call: (args, caller, signal) => answer({ runs, compiled: compiled(), caller, signal }, args),
  }
}
