import { firstLine } from '../../support/text.ts'
import { stateOf, type RunState } from '../../machines/snapshot.ts'
import type { Phase, Summary } from '../ports/store.ts'
import type { State } from './state.ts'

const runPhases: Partial<Record<RunState, Phase>> = {
  paused: 'paused',
  blocked: 'paused',
  completed: 'completed',
  failed: 'stopped',
  cancelled: 'stopped',
}

/** `waiting` says that some task waits only for its turn. */
export function phaseOf({ missionState, run, live }: State, waiting = false): Phase {
  if (run) return runPhases[stateOf(run)] ?? 'running'
  if (missionState === 'working') return waiting || live.length > 0 ? 'running' : 'blocked'
  if (missionState === 'settled' || missionState === 'verifying') return 'running'
  return missionState === 'outOfBudget' ? 'blocked' : missionState
}

export function goalOf({ ledger }: State): string {
  if (ledger.launched) return ledger.missionSpec.goal
  const goal: unknown = Reflect.get(Object(ledger.draft?.plan), 'goal')
  return typeof goal === 'string' ? goal : ''
}

export function summaryOf(state: State, waiting: boolean, blockedTasks: number): Summary {
  const { ledger, mission } = state
  const failedLaunch = Boolean(ledger.draft?.faults.length)
  return {
    goal: firstLine(goalOf(state).slice(0, 400), 200),
    state: phaseOf(state, waiting),
    tasks: ledger.tasks.length,
    accepted: ledger.accepted.length,
    attention:
      mission?.status === 'done' ? 0 : blockedTasks + Number(failedLaunch || !!mission?.context.cause),
    updatedAt: ledger.at,
  }
}
