// Delegations and strategies as a tool, a terminal or a page shows them. Plain JSON; null is "unknown".
import { stateOf } from '../../machines/snapshot.ts'
import { conversationOf, placeOf, resultOf } from '../delegation/graph.ts'
import { briefOf, progressOf, read, runKind, type Switch } from '../delegation/journal.ts'
import type { Route } from '../ports/host.ts'
import type { MissionFilter, Store } from '../ports/store.ts'
import { loadState, type State } from '../runtime/state.ts'
import type { Usage } from '../runtime/usage.ts'

export type RunState = 'running' | 'paused' | 'completed' | 'failed' | 'cancelled'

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
  state: RunState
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

function receiptOf(state: State, task: number, runState: RunState, now: number): Receipt {
  const { ledger } = state
  const brief = briefOf(ledger)
  const { member, specialist } = placeOf(brief, task).stage
  const { backend, native } = brief.roles[specialist]!
  const { begun, route = null, switches = [], failure } = progressOf(ledger, task)
  const { spec, usage, ms } = ledger.task(task)
  const output = read(ledger, `output ${task}`)?.text ?? null
  const job = ledger.jobs.values().find((each) => each.task === task && each.kind === 'work')

  const outcome = (): Receipt['outcome'] => {
    if (output !== null) return 'completed'
    if (failure) return 'failed'
    if (stateOf(state.task(task)) === 'working') return 'running'
    if (runState === 'running') return 'waiting'
    return begun ? 'interrupted' : 'not started'
  }
  return {
    task: spec.id,
    member,
    specialist,
    backend,
    conversation: begun && native ? conversationOf(state.row.id, brief, task) : null,
    route,
    switches,
    ms: begun ? ms + (job ? now - job.startedAt : 0) : null,
    usage: begun && native ? { ...usage } : null,
    outcome: outcome(),
    reason: failure ? { code: failure.code, message: failure.what } : null,
    output,
  }
}

export function viewRun(state: State, now = Date.now()): RunView {
  const { ledger, row, missionState } = state
  const brief = briefOf(ledger)
  const halt = read(ledger, 'halt')
  const runState = ((): RunState => {
    if (halt) return halt.code === 'cancelled' ? 'cancelled' : halt.paused ? 'paused' : 'failed'
    return missionState === 'completed' ? 'completed' : 'running'
  })()
  const receipts = ledger.tasks.map(({ index }) => receiptOf(state, index, runState, now))
  const { milestone } = placeOf(brief, ledger.accepted.length)
  return {
    id: row.id,
    title: brief.title,
    strategy: brief.strategy,
    owner: row.owner,
    directory: row.root,
    state: runState,
    reason: halt ? { code: halt.code, message: `${halt.what} ${halt.next}` } : null,
    resumable: missionState === 'paused',
    startedAt: row.createdAt,
    ms: ledger.ms + (ledger.jobs.size > 0 ? now - ledger.at : 0),
    usage: receipts.some(({ ms, usage }) => ms !== null && !usage) ? null : { ...ledger.usage },
    result: (milestone > 1 && resultOf(ledger, brief, milestone - 1)) || null,
    receipts,
  }
}

/** The stored runs, newest first. */
export const viewRuns = (store: Store, filter: Omit<MissionFilter, 'kind'>): RunView[] =>
  store.missions({ limit: 20, ...filter, kind: runKind }).map(({ id }) => viewRun(loadState(store, id).state))
