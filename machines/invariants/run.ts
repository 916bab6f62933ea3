// What must hold of a delegation or a strategy, and the onlooker's record that it is held to.
import type { Effect, Input, AgentGroup } from '../messages.ts'
import { stageOf } from '../rules.ts'
import { stateOf, type RunContext } from '../snapshot.ts'
import type { Invariant, Seen } from './common.ts'
import { jobNamedBy, runningAfter, type Cell, type WitnessedRoot, type World } from './witness.ts'

export interface WitnessedRun
  extends WitnessedRoot, Pick<RunContext, 'stages' | 'milestones' | 'milestone' | 'agents' | 'held'> {}

export const runIn = (world: World) => world('run') as Cell<RunContext, WitnessedRun> | undefined

const agentsOf = (stages: readonly AgentGroup[]) =>
  stages.flatMap(({ count }) => Array<'open'>(count).fill('open'))
const newsIn = (effects: readonly Effect[]) => effects.find((effect) => effect.type === 'notify')?.cause

/** The record after one taken input and its effects. */
export function witnessRun(world: World, input: Input, effects: Effect[]): WitnessedRun {
  const { event } = input
  if (event.type === 'launch' && 'stages' in event) {
    const { team, stages, milestones } = event
    return {
      team,
      stages,
      milestones,
      milestone: 1,
      agents: agentsOf(stages),
      running: [],
      held: false,
      heldBy: null,
    }
  }
  const was = runIn(world)!.record
  const run = { ...was, running: runningAfter(was.running, input, effects) }
  const news = newsIn(effects)
  const ended = was.running.find((job) => job.id === jobNamedBy(input) && !run.running.includes(job))
  if (ended && (event.type === 'submit' || news !== 'agent_failed'))
    run.agents = run.agents.with(
      ended.task! % run.agents.length,
      event.type === 'submit' ? 'done' : 'excused',
    )
  if (event.type === 'advance' && (news === undefined || news === 'held'))
    Object.assign(run, { milestone: run.milestone + 1, agents: agentsOf(run.stages) })
  if (event.type === 'resume') run.heldBy = null
  if (event.type === 'pause' || event.type === 'cancel' || event.type === 'exhaust') run.heldBy = event.type
  run.held = (run.held || event.type === 'hold') && news !== 'held'
  run.heldBy ??= news ?? null
  return run
}

export interface RunStep extends Seen {
  run: Cell<RunContext, WitnessedRun>
}

const agentsIn = ({ agents, stages }: WitnessedRun, stage: number) =>
  agents.filter((_, place) => stageOf(stages, place).index === stage)

export const runInvariants = {
  'run-completes-whole': {
    statement:
      'A run completes only when every agent of its last pass has ended, and one with milestones when, and only when, its objective is met.',
    holds({ input: { event }, run: { snapshot, record } }) {
      const isMet = event.type === 'advance' && event.met
      if (event.type === 'advance' && record.milestones === null) return false
      if (stateOf(snapshot) !== 'completed') return !isMet
      return !record.agents.includes('open') && (record.milestones === null || isMet)
    },
  },
  'stages-in-order': {
    statement:
      'An agent starts only in its own pass, after the stages that it needs, and never again once it has ended. A pass ends before the next begins.',
    holds: ({ input: { event }, before, effects, run: { record } }) =>
      (event.type !== 'advance' || !runIn(before)!.record.agents.includes('open')) &&
      effects.every((effect) => {
        if (effect.type !== 'run') return true
        const place = effect.job.task! - (record.milestone - 1) * record.agents.length
        return (
          record.agents[place] === 'open' &&
          effect.job.member! < record.team &&
          stageOf(record.stages, place).needs.every((need) => !agentsIn(record, need).includes('open'))
        )
      }),
  },
  'run-is-bounded': {
    statement:
      'No stage loses more agents than it can spare, no run passes its milestones, and a run can be resumed after a failure unless a budget is spent.',
    holds({ input: { event }, effects, run: { snapshot, record } }) {
      const isSpent = event.type === 'raise' && event.cause === 'task_budget_exhausted'
      return (
        record.milestone <= (record.milestones ?? 1) &&
        record.stages.every(
          ({ spare }, stage) =>
            agentsIn(record, stage).filter((agent) => agent === 'excused').length <= spare,
        ) &&
        (newsIn(effects) !== 'agent_failed' || stateOf(snapshot) === (isSpent ? 'failed' : 'blocked'))
      )
    },
  },
  'hold-is-heard': {
    statement:
      'After a warning or a checkpoint no agent starts until the owner has resumed the run, and a run is held only when one would start.',
    holds({ input, before, effects, run: { record } }) {
      if (newsIn(effects) !== 'held') return !record.held || !effects.some(({ type }) => type === 'run')
      // The input itself may end jobs first, and so free agents that would start.
      const halted = effects.filter(
        (effect) =>
          effect.type === 'halt' && input.event.type !== 'restart' && effect.job.id !== jobNamedBy(input),
      )
      const idle = record.agents.filter((agent) => agent === 'open').length - halted.length
      return idle > 0 && (runIn(before)?.record.held || input.event.type === 'hold')
    },
  },
  'run-tells-its-owner': {
    statement: 'A run that comes to rest by itself tells its owner why, once.',
    holds({ input: { event }, effects, run: { snapshot, record } }) {
      const isResting = !['working', 'judging'].includes(stateOf(snapshot))
      const isAsked = event.type === 'pause' || event.type === 'cancel'
      const news = effects.flatMap((effect) => (effect.type === 'notify' ? effect.cause : []))
      return (
        isResting === (record.heldBy !== null) &&
        news.join() === (isResting && !isAsked ? (snapshot.context.cause ?? 'completed') : '')
      )
    },
  },
} satisfies Record<string, Invariant<RunStep>>
