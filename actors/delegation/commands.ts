// What can be done to a run from outside. None of it needs a host.
import { refusal } from '../../support/refusal.ts'
import type { Settings } from '../../schemas/settings.ts'
import type { Driver } from '../runtime/driver.ts'
import type { Controller } from '../runtime/missions.ts'
import { viewRun } from '../view/runs.ts'
import { steerer } from './assignment.ts'
import { taskSpecs } from './stages.ts'
import type { Fact } from '../runtime/facts.ts'
import { launchOf, type RunSpec } from '../runtime/run-facts.ts'

export type RunCommand =
  | { action: 'pause' | 'cancel' }
  | { action: 'steer'; message: string }
  | { action: 'resume'; message?: string | undefined }

/** A run has `maxConcurrent` members, who are all alike. Each agent's own policy comes from its stage. */
export function launchRun(driver: Driver, spec: RunSpec, settings: Settings): void {
  const policy = { routes: [], failover: false, readOnly: true }
  const members = Array.from({ length: spec.maxConcurrent }, (_, seat) => ({
    name: `seat-${seat + 1}`,
    policy,
  }))
  const { title: goal, budget } = spec
  driver.send(
    { to: 'run', event: launchOf(spec) },
    {
      type: 'launched',
      spec: { goal, criteria: [], checks: [], budget, settings, policies: {}, base: null },
    },
    { type: 'run_spec', spec },
    { type: 'members', members },
    { type: 'tasks', tasks: taskSpecs(spec, 1) },
  )
}

export function execute(driver: Driver, command: RunCommand): void {
  const { ledger, state } = driver
  if (state.run?.status !== 'active')
    throw refusal('run_over', `Run ${driver.id} is ${viewRun(state).state}.`, 'Start a new one.')
  const text = 'message' in command ? command.message : undefined
  if (text !== undefined)
    driver.record(
      { type: 'steered', text },
      ...state.live.map(({ id, member }): Fact => ({
        type: 'mail',
        from: steerer,
        to: member!,
        job: id,
        text,
      })),
    )
  if (command.action === 'steer') return
  const ended = ledger.tasks.length - state.run.context.agents.filter((agent) => agent === 'open').length
  const facts: Fact[] = command.action === 'resume' ? [{ type: 'resumed', ended }] : []
  driver.send({ to: 'run', event: { type: command.action } }, ...facts)
}

/** For a process with no host. It starts no agent, and leaves notices to one that can deliver them. */
export const hostlessRuns: Controller = {
  handler: () => ({
    checkSlots: 0,
    async perform({ type }) {
      if (type === 'notify') throw new Error('Only a host can reach a conversation')
    },
  }),
  execute: async (driver, command) => execute(driver, command as RunCommand),
}
