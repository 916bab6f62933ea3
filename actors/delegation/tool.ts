// The delegation tool: from a model's arguments to a run, and back to a reply.
import { compile, type Compiled } from '../../specialists/compile.ts'
import type { LoadedConfig } from '../../schemas/config.ts'
import { refusal } from '../../support/refusal.ts'
import { paragraphs } from '../../support/text.ts'
import type { DelegationTool, Delegator } from '../ports/delegation.ts'
import type { ToolReply } from '../ports/host.ts'
import type { RunView } from '../view/runs.ts'
import { delegationBrief, strategyBrief } from './run-spec.ts'
import { parseCall, type ControlCall, type DelegationCall } from './call.ts'
import { reportText } from './report.ts'
import { briefOf, runKind, type Brief } from './journal.ts'
import type { Loan, Runs } from './runs.ts'
import { toolSpec } from './tool-spec.ts'
import type { Purse } from './work.ts'

/** One call of the tool. */
interface Occasion {
  runs: Runs
  compiled: Compiled
  caller: Delegator
  signal: AbortSignal
  sponsor?: Purse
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
function waitFor({ compiled, signal, sponsor }: Occasion, asked: boolean | undefined, specialist?: string) {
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
  ({ runs, compiled }: Occasion): Loan['nested'] =>
  (caller, { policy: { allow, deny } }) => {
    const spec = toolSpec(compiled, caller.heritage.depth)
    if (!spec || deny?.includes(spec.name) || allow?.includes(spec.name) === false) return undefined
    return {
      spec,
      call: (args, sponsor, signal) => answer({ runs, compiled, caller, signal, sponsor }, args),
    }
  }

async function delegate(occasion: Occasion, call: DelegationCall, more?: Partial<Brief>): Promise<RunView> {
  const { runs, compiled, caller, sponsor } = occasion
  const brief = { ...(await delegationBrief(call, { compiled, caller, host: runs.host })), ...more }
  const signal = waitFor(occasion, call.run_in_background, brief.stages[0]?.specialist)
  return runs.start(
    brief,
    compiled.config.settings,
    caller,
    { sponsor, nested: nestedTool(occasion) },
    signal,
  )
}

function runOf({ runs: { missions }, caller }: Occasion, id: string | undefined): string {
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

async function control(occasion: Occasion, call: ControlCall): Promise<ToolReply> {
  const { runs, caller } = occasion
  const { action, prompt: message } = call
  const id = runOf(occasion, call.run)
  if (action === 'inspect') return { text: reportText(runs.view(id)) }
  if (action === 'cancel') return { text: reportText(await runs.command(id, { action })) }

  const brief = briefOf(runs.missions.stateOf(id).ledger)
  if (access.indexOf(caller.heritage.sandbox) < access.indexOf(brief.heritage.sandbox))
    throw refusal('limit_widening', `Run ${id} has more access than this conversation.`, 'Start a new one.')
  if (action === 'resume')
    return replyOf(await runs.command(id, { action, message }, waitFor(occasion, call.run_in_background)))

  if (message === undefined)
    throw refusal('missing_field', 'prompt is missing.', 'Add it: what to tell the run.')
  const { state, owner, receipts } = runs.view(id)
  const [{ specialist, conversation } = {}] = receipts
  if (brief.strategy === null && !brief.roles[specialist!]?.native)
    throw refusal(
      'steer_unsupported',
      `${specialist} runs outside the host and takes no messages.`,
      'Start a new run.',
    )
  if (state === 'completed' && brief.strategy === null && conversation && owner === caller.conversation) {
    const { description = brief.title, run_in_background } = call
    const followUp = { specialist, description, prompt: message, budget: {}, run_in_background }
    return replyOf(await delegate(occasion, followUp, { conversation }))
  }
  const { resumable } = await runs.command(id, { action, message })
  return { text: `Run ${id} has the message.${resumable ? ' It goes on when you resume it.' : ''}` }
}

async function answer(occasion: Occasion, args: unknown): Promise<ToolReply> {
  const { runs, compiled, caller, sponsor } = occasion
  const call = parseCall(args)
  if (!('action' in call) && !('strategy' in call)) return replyOf(await delegate(occasion, call))
  if (sponsor)
    throw refusal('too_deep', 'A delegate can only ask a specialist.', 'Give a specialist and a prompt.')
  if ('action' in call) return control(occasion, call)
  const brief = await strategyBrief(call, { compiled, caller, host: runs.host })
  const signal = waitFor(occasion, call.run_in_background)
  // Its agents get no delegation tool, or maxAgents would mean nothing.
  return replyOf(await runs.start(brief, compiled.config.settings, caller, {}, signal))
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
