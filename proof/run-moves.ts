// The world around a run: every input that may arrive in a state.
import { runIn } from '../machines/invariants/run.ts'
import type { World } from '../machines/invariants/witness.ts'
import type { Input, RunEvent, AgentGroup } from '../machines/messages.ts'
import { collect, offerTurn, range, staleId, type Feature, type Move, type NextId } from './moves.ts'

export interface RunScenario {
  name: string
  team: number
  stages: AgentGroup[]
  milestones: number | null
  features: readonly Feature[]
}

export const ofRun = (event: RunEvent): Input => ({ to: 'run', event })

export const tasksIn = ({ stages, milestones }: RunScenario): number =>
  stages.reduce((sum, { count }) => sum + count, 0) * (milestones ?? 1)

export function runMoves(scenario: RunScenario, world: World, nextId: NextId): Move[] {
  const { team, stages, milestones } = scenario
  const running = runIn(world)?.record.running
  return collect(scenario.features, (offer) => {
    offer(ofRun({ type: 'launch', team, stages, milestones }))
    if (!running) return
    for (const task of range(tasksIn(scenario)))
      for (const member of range(team + 1))
        offer(ofRun({ type: 'dispatch', job: { id: nextId(task, running), kind: 'delegate', task, member } }))
    for (const id of [...running.map((job) => job.id), staleId]) {
      offer({ to: `attempt/${id}`, event: { type: 'submit', submission: '' } })
      offerTurn(offer, `attempt/${id}`)
    }
    for (const met of [true, false]) offer(ofRun({ type: 'advance', met }))
    for (const type of ['hold', 'restart', 'pause', 'exhaust'] as const) offer(ofRun({ type }), type)
    offer(ofRun({ type: 'cancel' }), 'stop')
    offer(ofRun({ type: 'resume' }))
  })
}
