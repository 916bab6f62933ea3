// Delegations and strategies as a tool, a terminal or a page shows them. Plain JSON; null is "unknown".
import { stateOf } from '../../machines/snapshot.ts'
import { agentConversation, placeOf, runResult } from '../delegation/stages.ts'
import { agentFailure, reasonOf } from '../delegation/reasons.ts'
import { runKind, type Switch } from '../runtime/run-facts.ts'
import type { Outage, Route } from '../ports/host.ts'
import type { MissionFilter, Store } from '../ports/store.ts'
import { loadState, type State } from '../runtime/state.ts'
import type { Usage } from '../runtime/usage.ts'

const shownStates = {
  new: 'running',
  working: 'running',
  judging: 'running',
  paused: 'paused',
  blocked: 'failed',
  completed: 'completed',
  failed: 'failed',
  cancelled: 'cancelled',
} as const

type RunPhase = (typeof shownStates)[keyof typeof shownStates]

export interface Reason {
  code: string
  message: string
}

/** One agent's part in a run. */
export interface Receipt {
  task: string
  member: string
  specialist: string
  backend: string
  /** Its subagent conversation. Null before it starts, and outside the host. */
  conversation: string | null
  /** The route of its latest request. */
  route: Route | null
  switches: Switch[]
  /** Set while its provider fails or pushes back. */
  waiting: Outage | null
  ms: number | null
  usage: Usage | null
  outcome: 'waiting' | 'running' | 'completed' | 'failed' | 'interrupted' | 'not started'
  reason: Reason | null
  /** What it returned. */
  output: string | null
}

export interface RunView {
  id: string
  title: string
  /** Null for a lone delegation. */
  strategy: string | null
  /** The conversation that called for it. */
  owner: string | null
  directory: string
  state: RunPhase
  reason: Reason | null
  resumable: boolean
  startedAt: number
  /** The time for which it has worked. */
  ms: number
  /** Null once an agent has run whose usage is unknown. */
  usage: Usage | null
  /** The result of its latest whole pass through its stages. */
  result: string | null
  receipts: Receipt[]
}

function receiptOf(state: State, task: number, runState: RunPhase, now: number): Receipt {
  const { ledger } = state
  const { runSpec } = ledger
  const { member, specialist } = placeOf(runSpec, task).stage
  const { backend, native } = runSpec.roles[specialist]!
  const { spec, usage, ms, route, switches, answer } = ledger.task(task)
  const begun = route !== undefined
  const output = answer?.text ?? null
  const job = ledger.jobs.values().find((each) => each.task === task)
  const failure = job ? undefined : agentFailure(ledger, task)

  const outcome = (): Receipt['outcome'] => {
    if (output !== null) return 'completed'
    if (failure) return 'failed'
    if (job) return 'running'
    if (runState === 'running') return 'waiting'
    return begun ? 'interrupted' : 'not started'
  }
  return {
    task: spec.id,
    member,
    specialist,
    backend,
    conversation: begun && native ? agentConversation(state.row.id, runSpec, task) : null,
    route: route ?? null,
    switches: [...switches],
    waiting: job?.waiting ?? null,
    ms: begun ? ms + (job ? now - job.startedAt : 0) : null,
    usage: begun && native ? { ...usage } : null,
    outcome: outcome(),
    reason: failure ? { code: failure.code, message: failure.what } : null,
    output,
  }
}

export function viewRun(state: State, now = Date.now()): RunView {
  const { ledger, row } = state
  const spec = ledger.runSpec
  const run = state.run!
  const reason = reasonOf(state)
  const runState = shownStates[stateOf(run)]
  const receipts = ledger.tasks.map(({ index }) => receiptOf(state, index, runState, now))
  const passes = run.context.milestone - Number(run.context.agents.includes('open'))
  return {
    id: row.id,
    title: spec.title,
    strategy: spec.strategy,
    owner: row.owner,
    directory: row.root,
    state: runState,
    reason: reason && { code: reason.code, message: `${reason.what} ${reason.next}` },
    resumable: run.status === 'active' && runState !== 'running',
    startedAt: row.createdAt,
    ms: ledger.ms + (ledger.jobs.size > 0 ? now - ledger.at : 0),
    usage: receipts.some(({ ms, usage }) => ms !== null && !usage) ? null : { ...ledger.usage },
    result: (passes > 0 && runResult(ledger, spec, passes)) || null,
    receipts,
  }
}

/** The stored runs, newest first. */
export const viewRuns = (store: Store, filter: Omit<MissionFilter, 'kind'>): RunView[] =>
  store.missions({ limit: 20, ...filter, kind: runKind }).map(({ id }) => viewRun(loadState(store, id).state))
